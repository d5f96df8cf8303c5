import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from mien.errors import DataError, PictureError
from mien.images import Picture
from mien.images.sidecars import sidecar_paths
from mien.storage.xmp import read_regions, write_regions


def sidecar_path(photo):
    return sidecar_paths(photo)[0]


needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
BOX, OTHER = (9.5, 9.5, 30, 20), (60, 40, 20, 20)
STORED_MARK = np.s_[16:32, 8:40]  # of 120 × 80
PREFIXES = (
    'xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/" '
    'xmlns:a="http://ns.adobe.com/xmp/sType/Area#" xmlns:dc="http://purl.org/dc/elements/1.1/"'
)


def marked(path, orientation=1, **options):
    """A dark photo with a bright mark, and the mark's upright box."""
    pixels = np.zeros((80, 120), np.uint8)
    pixels[STORED_MARK] = 255
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(pixels).convert("RGB").save(path, exif=exif.tobytes(), **options)
    y, x = np.nonzero(Picture(path).view(0).pixels > 128)
    return x.min() - 0.5, y.min() - 0.5, np.ptp(x) + 1, np.ptp(y) + 1


def exiftool(*args):
    done = subprocess.run(["exiftool", *map(str, args)], capture_output=True, check=True)
    return done.stdout


def tags(*paths):
    return json.loads(exiftool("-json", "-struct", "-n", "-XMP:all", *paths))


def packet(body):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF '
        'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="" '
        f'xmlns:my="http://example.com/my/">{body}</rdf:Description></rdf:RDF></x:xmpmeta>'
    )


@pytest.fixture
def photo(tmp_path):
    marked(tmp_path / "фото [1].jpg")
    return tmp_path / "фото [1].jpg"


@needs_exiftool
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic"])
def test_exiftool_finds_the_region_on_the_stored_pixels_in_every_orientation(tmp_path, suffix):
    sidecars = []
    for orientation in range(1, 9):
        path = tmp_path / f"{orientation}.{suffix}"
        box = marked(path, orientation)
        sidecars.append(write_regions(path, [("Ada", box)]))
        assert read_regions(path) == [("Ada", pytest.approx(box, abs=0.01))]
    for found in tags(*sidecars):
        info = found["RegionInfo"]
        assert info["AppliedToDimensions"] == {"W": 120, "H": 80, "Unit": "pixel"}
        (region,) = info["RegionList"]
        assert (region["Name"], region["Type"]) == ("Ada", "Face")
        area = [region["Area"][field] for field in "XYWH"]
        assert area == pytest.approx([24 / 120, 24 / 80, 32 / 120, 16 / 80], abs=1e-5)
        assert found["Subject"] == found["PersonInImage"] == ["Ada"]
        assert found["HierarchicalSubject"] == ["People|Ada"]


@needs_exiftool
def test_regions_that_exiftool_embedded_are_read_upright(tmp_path):
    boxes = {tmp_path / f"{n}.jpg": marked(tmp_path / f"{n}.jpg", n) for n in range(1, 9)}
    area = f"{{X=0.2,Y=0.3,W={32 / 120},H=0.2,Unit=normalized}}"
    regions = f"[{{Name=Ada,Type=Face,Area={area}}},{{Name=Rex,Type=Pet,Area={area}}}]"
    exiftool("-overwrite_original", f"-RegionInfo={{RegionList={regions}}}", *boxes)
    for path, box in boxes.items():
        assert read_regions(path) == [("Ada", pytest.approx(box, abs=0.01))]


@needs_exiftool
@pytest.mark.parametrize("embedded", [False, True])
def test_what_is_there_is_kept(photo, embedded):
    sidecar = sidecar_path(photo)
    regions = (
        "[{Name=Rex,Type=Pet,Area={X=0.9,Y=0.1,W=0.1,H=0.1}},"
        "{Type=Face,Area={X=0.21,Y=0.25,W=0.25,H=0.25}}]"
    )
    exiftool(
        *("-XMP:Rating=4", "-XMP:Subject=sea, sun", "-XMP:Title=Day", "-XMP:Title-de=Tag"),
        *("-XMP:DateTimeOriginal=2020:01:02 03:04:05+01:00", "-XMP:GPSLatitude=1.5"),
        *("-XMP:History={Action=saved}", f"-RegionInfo={{RegionList={regions}}}"),
        photo if embedded else sidecar,
    )
    (before,), content = tags(photo if embedded else sidecar), photo.read_bytes()
    write_regions(photo, [("Ada", BOX), ("Bo", OTHER)])
    (after,) = tags(sidecar)
    for tag in before.keys() - {"SourceFile", "XMPToolkit", "Subject", "RegionInfo"}:
        assert after[tag] == before[tag]
    assert after["Subject"] == ["sea, sun", "Ada", "Bo"]
    pet, face = before["RegionInfo"]["RegionList"]
    assert after["RegionInfo"]["RegionList"][:2] == [pet, face | {"Name": "Ada"}]
    assert len(after["RegionInfo"]["RegionList"]) == 3
    assert photo.read_bytes() == content


@pytest.mark.parametrize("name", ["=1+1", 'O\'Neil "Jr" <b>&', "a/b|c, d", "李 عمر 🙂"])
def test_names_stay_text(photo, name):
    write_regions(photo, [(name, BOX)])
    write_regions(photo, [("Bo", OTHER)])
    assert [found for found, _ in read_regions(photo)] == [name, "Bo"]


def test_a_named_face_keeps_its_name_and_nothing_new_writes_nothing(photo):
    assert write_regions(photo, []) is None
    assert not sidecar_path(photo).exists()
    content = write_regions(photo, [("Ada", BOX)]).read_bytes()
    assert write_regions(photo, [("Eve", (11, 11, 28, 22))]) is None
    assert sidecar_path(photo).read_bytes() == content


def test_a_sidecar_keeps_unknown_properties_and_its_permissions(photo):
    sidecar = sidecar_path(photo)
    sidecar.write_text(packet("<my:note>keep me</my:note>"))
    sidecar.chmod(0o640)
    write_regions(photo, [("Ada", BOX)])
    assert "keep me" in sidecar.read_text()
    assert sidecar.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "content",
    [
        "<x:xmpmeta",
        "notes",
        "<notes/>",
        '<!DOCTYPE x [<!ENTITY name "Eve">]>' + packet("<my:a>&name;</my:a>"),
        packet(f"<r:Regions {PREFIXES}>some text</r:Regions>"),
        packet(f"<dc:subject {PREFIXES} rdf:parseType='Resource'><my:a>b</my:a></dc:subject>"),
    ],
)
def test_a_sidecar_that_is_not_valid_is_left_alone(photo, content):
    sidecar_path(photo).write_text(content)
    assert read_regions(photo) == []
    with pytest.raises(DataError, match="left as it is"):
        write_regions(photo, [("Ada", BOX)])
    assert sidecar_path(photo).read_text() == content


def test_adobes_sidecar_is_used_unless_it_may_be_another_files(photo):
    photo.with_suffix(".xmp").write_text(packet(""))
    assert write_regions(photo, [("Ada", BOX)]) == photo.with_suffix(".xmp")
    photo.with_suffix(".png").touch()
    assert sidecar_path(photo).name == f"{photo.name}.xmp"
    assert read_regions(photo) == []


def test_a_missing_photo_is_an_error(tmp_path):
    with pytest.raises(PictureError, match="no such file"):
        read_regions(tmp_path / "none.jpg")


AREA_ATTRIBUTES = 'a:x="0.2" a:y="0.25" a:w="0.25" a:h="0.25"'
AREA_ELEMENTS = "<a:x>0.2</a:x><a:y>0.25</a:y><a:w>0.25</a:w><a:h>0.25</a:h>"
AREA_BOX = (8.5, 9.5, 30, 20)
ITEMS = {
    "attributes": '<rdf:li><rdf:Description r:Name="{name}" r:Type="Face">'
    f"<r:Area {AREA_ATTRIBUTES}/></rdf:Description></rdf:li>",
    "resources": '<rdf:li rdf:parseType="Resource"><r:Name>{name}</r:Name><!-- note -->'
    f'<r:Area rdf:parseType="Resource">{AREA_ELEMENTS}</r:Area></rdf:li>',
    "descriptions": "<rdf:li><rdf:Description><r:Name>{name}</r:Name>"
    f"<r:Area><rdf:Description>{AREA_ELEMENTS}</rdf:Description></r:Area>"
    "</rdf:Description></rdf:li>",
}


def with_region(item):
    """Unusual prefixes, and the regions and a lone keyword in a second description."""
    return packet(
        "<my:note>type=Bag é</my:note></rdf:Description>"
        f'<rdf:Description rdf:about="" {PREFIXES} dc:subject="sea">'
        '<r:Regions rdf:parseType="Resource">'
        f"<r:RegionList><rdf:Seq>{item}</rdf:Seq></r:RegionList></r:Regions>"
    )


@needs_exiftool
@pytest.mark.parametrize("old_name", ["Zoë", ""])
@pytest.mark.parametrize("form", ITEMS)
def test_each_form_of_rdf_is_read_and_added_to(photo, form, old_name):
    sidecar = sidecar_path(photo)
    sidecar.write_text(with_region(ITEMS[form].format(name=old_name)), "utf-8")
    assert read_regions(photo) == ([(old_name, AREA_BOX)] if old_name else [])
    write_regions(photo, [("Ada", BOX), ("Bo", OTHER)])
    names = [old_name or "Ada", "Bo"]
    assert [name for name, _ in read_regions(photo)] == names
    (found,) = tags(sidecar)
    first, second = found["RegionInfo"]["RegionList"]
    assert [first["Name"], second["Name"]] == names
    assert first["Area"] == {"X": 0.2, "Y": 0.25, "W": 0.25, "H": 0.25}
    assert found["Subject"] == (["sea", "Bo"] if old_name else ["sea", "Ada", "Bo"])
    assert found["Note"] == "type=Bag é"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_wrapped_and_padded_packet_is_read_in_each_encoding(photo, encoding):
    body = with_region(ITEMS["attributes"].format(name="Zoë"))
    wrapped = f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{body} <?xpacket end="w"?>'
    sidecar_path(photo).write_text(f"{wrapped}\n\0", encoding)
    assert read_regions(photo) == [("Zoë", AREA_BOX)]
    assert write_regions(photo, [("Bo", OTHER)]).read_text("utf-8").count("<?xpacket") == 2
    assert [name for name, _ in read_regions(photo)] == ["Zoë", "Bo"]


def test_a_name_is_read_without_its_qualifiers(photo):
    item = ITEMS["resources"].replace("<r:Name>", '<r:Name rdf:parseType="Resource">')
    name = "<dc:source>guess</dc:source><rdf:value>Ada</rdf:value>"
    sidecar_path(photo).write_text(with_region(item.format(name=name)), "utf-8")
    assert read_regions(photo) == [("Ada", AREA_BOX)]


def test_damaged_embedded_metadata_does_not_keep_a_sidecar_from_being_written(tmp_path):
    marked(tmp_path / "a.jpg", xmp=b"<x:xmpmeta")
    write_regions(tmp_path / "a.jpg", [("Ada", BOX)])
    assert read_regions(tmp_path / "a.jpg") == [("Ada", pytest.approx(BOX, abs=0.01))]


def region_list(items, size=(120, 80)):
    return packet(
        f'<r:Regions {PREFIXES} xmlns:d="http://ns.adobe.com/xap/1.0/sType/Dimensions#" '
        f'rdf:parseType="Resource"><r:AppliedToDimensions d:w="{size[0]}" d:h="{size[1]}"/>'
        f"<r:RegionList><rdf:Bag>{items}</rdf:Bag></r:RegionList></r:Regions>"
    )


def item(area, name="Ada"):
    return ITEMS["attributes"].replace(AREA_ATTRIBUTES, area).format(name=name)


@pytest.mark.parametrize(
    "content",
    [
        region_list(item('a:x="48" a:y="40" a:w="40" a:h="40" a:unit="pixel"'), (240, 160)),
        region_list(item('a:x="0.2" a:y="0.25" a:d="0.25"')),
        packet(
            '<m:RegionInfo xmlns:m="http://ns.microsoft.com/photo/1.2/" rdf:parseType="Resource" '
            'xmlns:i="http://ns.microsoft.com/photo/1.2/t/RegionInfo#" '
            'xmlns:g="http://ns.microsoft.com/photo/1.2/t/Region#"><i:Regions><rdf:Bag>'
            '<rdf:li g:PersonDisplayName="Ada" g:Rectangle="0.116667, 0.125, 0.166667, 0.25"/>'
            "</rdf:Bag></i:Regions></m:RegionInfo>"
        ),
    ],
    ids=["pixels", "circle", "Microsoft"],
)
def test_every_kind_of_area_is_read(photo, content):
    sidecar_path(photo).write_text(f'<?xml version="1.0" encoding="UTF-16"?>{content}', "utf-16")
    assert read_regions(photo) == [("Ada", (13.5, 9.5, 20, 20))]


def test_the_size_that_regions_were_drawn_on_is_heeded(tmp_path):
    marked(photo := tmp_path / "a.jpg", 6)
    sidecar_path(photo).write_text(region_list(item(AREA_ATTRIBUTES), (80, 120)))
    write_regions(photo, [("Bo", (40, 80, 20, 20))])
    assert read_regions(photo) == [("Ada", (5.5, 14.5, 20, 30)), ("Bo", (40, 80, 20, 20))]
    sidecar_path(photo).write_text(region_list(item(AREA_ATTRIBUTES), (500, 100)))
    assert read_regions(photo) == []


@needs_exiftool
@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_heics_own_turn_counts_without_exif(tmp_path, orientation):
    box = marked(photo := tmp_path / "a.heic", orientation)
    photo.write_bytes(photo.read_bytes().replace(b"Exif", b"Skip"))
    area = tags(write_regions(photo, [("Ada", box)]))[0]["RegionInfo"]["RegionList"][0]["Area"]
    assert (area["X"], area["Y"]) == pytest.approx((0.2, 0.3))


@needs_exiftool
@pytest.mark.parametrize("has_sidecar", [False, True])
def test_a_sidecar_hides_nothing_that_is_embedded(photo, has_sidecar):
    regions = "[{Area={X=0.9,Y=0.1,W=0.1,H=0.1}},{Name=Cy,Area={X=0.9,Y=0.9,W=0.1,H=0.1}}]"
    long = "-XMP:Description=" + "word " * 15_000  # which goes into extended XMP
    exiftool(
        "-overwrite_original",
        "-IPTC:Keywords=sea",
        long,
        f"-RegionInfo={{RegionList={regions}}}",
        photo,
    )
    if has_sidecar:
        sidecar_path(photo).write_text(packet(""))
    (found,) = tags(write_regions(photo, [("Ada", BOX)]))
    assert found["Subject"] == ["sea", "Ada"]
    assert [one.get("Name") for one in found["RegionInfo"]["RegionList"]][:2] == ["Cy", "Ada"]
    assert has_sidecar or len(found["Description"]) > 70_000


def test_one_shots_other_files_are_no_rivals_for_its_sidecar(photo, tmp_path):
    for suffix in (".MOV", ".AAE", ".CR2"):
        photo.with_suffix(suffix).touch()
    assert (
        sidecar_paths(photo.with_suffix(".CR2"))
        == sidecar_paths(photo, adobe=True)
        == [photo.with_suffix(".xmp")]
    )
    photo.with_suffix(".xmp").write_text(packet(""))
    assert write_regions(photo, [("Ada", BOX)]) == photo.with_suffix(".xmp")


def test_a_sidecar_is_as_private_as_its_photo_and_a_read_only_one_stays(photo):
    photo.chmod(0o600)
    sidecar = write_regions(photo, [("Ada", BOX)])
    assert sidecar.stat().st_mode & 0o777 == 0o600
    sidecar.chmod(0o400)
    with pytest.raises(DataError, match="read-only"):
        write_regions(photo, [("Bo", OTHER)])
    assert "Bo" not in sidecar.read_text()


@needs_exiftool
def test_our_marks_give_exiftool_no_second_name(photo):
    sidecar = write_regions(photo, [("Ada", BOX)], guessed=True)
    assert exiftool("-s3", "-RegionName", sidecar).strip() == b"Ada"

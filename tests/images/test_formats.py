"""Files as cameras, scanners and editors really write them give the clean file's pixels."""

import io
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

import mien
from mien.errors import PictureError
from mien.images import Picture, pixels
from mien.images.decoding import open_file
from mien.storage.xmp import read_regions, write_regions

TRAILERS = {
    "none": b"",
    "zeros": bytes(300),
    "text": b"\0\0\x01\x0aImage_UTC_Data1500000000SEFHk\0\0\0SEFT",
    "any bytes": np.random.default_rng(0).bytes(5000),
    "a preview": b"\xff\xd8\xff\xdb" + bytes(99) + b"\xff\xd9",
}
KINDS_OF_JPEG = [{}, {"progressive": True}, {"restart_marker_blocks": 2}]


@pytest.fixture(scope="module")
def small(collins):
    return collins.crop((140, 40, 300, 232))


@pytest.fixture(scope="module")
def rgb(small):
    return np.asarray(small)


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def tiff(*pages):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for samples, options in pages:
            writer.write(samples, metadata=None, **options)
    return file.getvalue()


def grey(source):
    return Picture(source).view(0).pixels.astype(int)


def error(source, expected):
    found, wanted = grey(source), grey(expected)
    assert found.shape == wanted.shape
    return np.abs(found - wanted).mean()


def turn(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


@pytest.mark.parametrize("options", KINDS_OF_JPEG, ids=str)
@pytest.mark.parametrize("trailer", TRAILERS)
def test_a_jpeg_needs_no_end_marker(small, options, trailer):
    data = encoded(small, "JPEG", **options)
    assert error(data[:-2] + TRAILERS[trailer], data) == 0


@pytest.mark.parametrize("options", KINDS_OF_JPEG, ids=str)
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9", TRAILERS["a preview"]], ids=len)
@pytest.mark.parametrize("share", [0.3, 0.62, 0.95])
def test_a_jpeg_that_lacks_pixels_is_an_error_however_it_ends(small, options, ending, share):
    if options.get("progressive") and ending:
        ending = b"\xff"  # with an end, every pixel is there, in lower quality
    data = encoded(small, "JPEG", **options)
    with pytest.raises(PictureError, match="cut off"):
        Picture(data[: int(share * len(data))] + ending)


def test_a_jpeg_may_end_in_mid_grey():
    assert (grey(encoded(Image.new("L", (50, 50), 128), "JPEG")) == 128).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@given(
    st.lists(st.tuples(st.integers(6, 93), st.integers(0, 255)), max_size=6), st.integers(7, 130)
)
def test_malformed_exif_costs_no_pixel(small, kind, changes, length):
    exif = Image.Exif()
    exif.update({0x010F: "A camera", 0x011A: 72.0, 0x011B: 72.0, 0x0128: 2})
    damaged = bytearray(exif.tobytes().ljust(94))
    for place, value in changes:
        damaged[place] = value
    assert error(encoded(small, kind, exif=bytes(damaged[:length])), encoded(small, kind)) == 0


def test_a_photo_is_turned_by_exif_that_is_malformed_elsewhere(small):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x011A: 72.0, 0x0128: 2})
    resolution = b"\x01\x1a\0\5"  # a fraction, here made one byte
    damaged = exif.tobytes().replace(resolution + b"\0\0\0\1", b"\x01\x1a\0\7\0\0\0\1")
    assert error(encoded(small, "JPEG", exif=damaged), encoded(small, "JPEG", exif=turn(6))) == 0


@pytest.mark.parametrize("place", [33, -12])
@pytest.mark.parametrize(
    "extra",
    [
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(b" " * 3_000_000)),
        chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(b"no hex")),
        chunk(b"eXIf", b"MM\0*")[:-1] + b"?",
        chunk(b"iCCP", b"x\0\7nothing"),
    ],
    ids=["long XMP", "no EXIF", "wrong checksum", "no profile"],
)
def test_a_pngs_metadata_costs_no_pixel(small, place, extra):
    data, limit = encoded(small, "PNG"), PngImagePlugin.MAX_TEXT_CHUNK
    assert error(data[:place] + extra + data[place:], data) == 0
    assert limit == PngImagePlugin.MAX_TEXT_CHUNK


def deep(samples, *extras):
    planes = [np.full(samples.shape[:2], value) for value in extras]
    return np.dstack([samples.astype(int) * 257, *planes]).astype(np.uint16).squeeze()


TIFFS = {
    "float": lambda rgb, _: (np.float32(rgb / 255), {"photometric": "rgb"}),
    "half float": lambda rgb, _: (np.float16(rgb / 255), {"photometric": "rgb"}),
    "double to 255": lambda rgb, _: (np.float64(rgb), {"photometric": "rgb"}),
    "grey float": lambda _, one: (np.float32(one / 255), {"compression": "zlib", "predictor": 3}),
    "32 bits": lambda _, one: (np.uint32(one) << 24, {}),
    "alpha": lambda rgb, _: (deep(rgb, 65535), {"photometric": "rgb", "extrasamples": [2]}),
    "grey alpha": lambda _, one: (deep(one, 65535), {"photometric": 1, "extrasamples": [2]}),
    "masks": lambda rgb, _: (
        deep(rgb, 0, 9),
        {"photometric": "rgb", "extrasamples": [0, 0], "compression": "lzw"},
    ),
    "8-bit mask": lambda _, one: (
        np.dstack([one, 0 * one]),
        {"photometric": 1, "extrasamples": [0]},
    ),
    "planes": lambda rgb, _: (
        deep(rgb).transpose(2, 0, 1),
        {"photometric": "rgb", "planarconfig": "separate"},
    ),
    "white is zero": lambda _, one: (deep(255 - one), {"photometric": "miniswhite"}),
    "8-bit white is zero": lambda _, one: (255 - one, {"photometric": "miniswhite"}),
    "CMYK": lambda rgb, _: (deep(255 - rgb, 0), {"photometric": "separated"}),
}


@pytest.mark.parametrize("kind", TIFFS)
def test_a_tiff_of_any_depth_gives_the_same_pixels(small, rgb, kind):
    assert error(tiff(TIFFS[kind](rgb, np.asarray(small.convert("L")))), small) < 0.5


def test_a_highlight_or_a_hole_does_not_darken_a_file_of_floats(small, rgb):
    samples = np.float32(rgb / 255)
    samples[:3, :3], samples[9, 9] = 900, np.nan
    assert error(tiff((samples, {"photometric": "rgb"})), small) < 0.5


@pytest.mark.parametrize(
    "layout", [{"subfiletype": 1}, {}, {"subfiletype": 1, "subifds": 1}], ids=str
)
def test_a_thumbnail_before_the_picture_is_passed_over(small, rgb, layout):
    data = tiff((rgb[::8, ::8], layout), (rgb, {}))
    assert error(data, small) == 0
    assert Picture(data).unread_pages == 0


def dng(rgb, preview=None, orientation=1):
    """A thumbnail, then a Bayer mosaic of `rgb`, and perhaps a preview."""
    mosaic = np.empty(rgb.shape[:2], np.uint16)
    for (y, x), colour in zip(np.ndindex(2, 2), (0, 1, 1, 2), strict=True):
        mosaic[y::2, x::2] = 65535 * (rgb[y::2, x::2, colour] / 255) ** 2.2
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "A camera"), (274, "H", 1, orientation)]
    pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    pages = [(mosaic, {"photometric": "cfa", "extratags": pattern})]
    if preview is not None:
        jpeg = {"compression": "jpeg", "compressionargs": {"level": 95}, "rowsperstrip": 9999}
        pages.append((preview, {"subfiletype": 1, **jpeg}))
    return tiff(
        (rgb[::8, ::8], {"subfiletype": 1, "subifds": len(pages), "extratags": tags}), *pages
    )


def test_a_raw_files_large_preview_needs_no_extra(rgb, monkeypatch):
    monkeypatch.setitem(sys.modules, "rawpy", None)
    assert error(dng(rgb, rgb, orientation=6), np.rot90(rgb, -1)) < 2
    for data in (dng(rgb), dng(rgb, rgb[::4, ::4]), b"FUJIFILMCCD-RAW " + bytes(99)):
        with pytest.raises(PictureError, match="extra 'raw'"):
            Picture(data)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_raw_file_without_a_preview_is_developed(small, rgb, orientation):
    developed, expected = (
        grey(dng(rgb, None, orientation)),
        grey(encoded(small, "PNG", exif=turn(orientation))),
    )
    assert np.corrcoef(developed.ravel(), expected.ravel())[0, 1] > 0.97


def test_further_pages_are_never_passed_over_in_silence(cli, rgb, tmp_path):
    (path := tmp_path / "album.tif").write_bytes(tiff((rgb, {}), (rgb, {}), (rgb[:150], {})))
    run = cli("detect", path, "--json")
    assert run.records[0]["note"] == "only the first of 3 pages was read"
    assert "further pages 1" in run.err
    with pytest.warns(UserWarning, match="first of 3 pages"):
        assert len(mien.detect(path)) == 1


@pytest.mark.parametrize("container", [False, True])
@pytest.mark.parametrize("size", [(160, 192), (64, 48), (157, 191), (1500, 3)], ids=str)
def test_jpeg_xl_is_measured_before_it_is_decoded(small, size, container):
    image = small.resize(size)
    data = imagecodecs.jpegxl_encode(
        np.asarray(image), lossless=True, effort=1, usecontainer=container
    )
    with open_file(data) as reader:
        assert reader.size == size
    assert error(data, image) == 0
    with pytest.raises(PictureError, match="cut off"):
        Picture(data[: len(data) // 2])


@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_a_jpeg_keeps_its_turn_as_jpeg_xl(small, orientation):
    jpeg = encoded(small, "JPEG", exif=turn(orientation), quality=95)
    assert error(imagecodecs.jpegxl_encode_jpeg(jpeg), jpeg) < 1.5


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_heic_is_turned_by_its_exif_alone(small, orientation):
    data = encoded(small, "HEIF", exif=turn(1), quality=95)
    assert data.count(turn(1)) == 1
    expected = encoded(small, "PNG", exif=turn(orientation))
    assert error(data.replace(turn(1), turn(orientation)), expected) < 2


def packet(orientation):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
        "syntax-ns#\"><rdf:Description xmlns:tiff='http://ns.adobe.com/tiff/1.0/' "
        f"tiff:Orientation='{orientation}'/></rdf:RDF></x:xmpmeta>"
    )


@pytest.mark.parametrize("sidecar", ["a.{}.xmp", "a.XMP"])
@pytest.mark.parametrize("kind", ["jpeg", "tiff", "heif"])
def test_a_sidecar_turns_a_photo_that_claims_no_turn(small, rgb, tmp_path, kind, sidecar):
    small.save(photo := tmp_path / f"a.{kind}", **({"quality": 95} if kind != "tiff" else {}))
    (tmp_path / sidecar.format(kind)).write_text(packet(6), "utf-16")
    assert error(photo, np.rot90(rgb, -1)) < 2
    write_regions(photo, [("Ada", (170, 10, 20, 30))])
    assert read_regions(photo) == [("Ada", pytest.approx((170, 10, 20, 30), abs=0.01))]


def test_a_sidecar_that_repeats_a_stale_tag_turns_nothing(small, tmp_path):
    small.save(photo := tmp_path / "a.jpg", exif=turn(1), xmp=packet(6).encode())
    (tmp_path / "a.jpg.xmp").write_text(packet(6))
    assert Picture(photo).size == small.size


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_picture_is_converted_in_bands_to_the_same_pixels(small, mode, monkeypatch):
    image = small.copy()
    image.putalpha(small.getchannel(2))
    whole = pixels.shown(image, mode, 4).tobytes()
    monkeypatch.setattr(pixels, "_BAND", 7000)
    assert pixels.shown(image, mode, 4).tobytes() == whole


def test_a_picture_too_large_for_the_memory_fails_alone(cli, photos, monkeypatch):
    def exhausted(self):
        raise MemoryError

    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load", exhausted)
    run = cli("detect", photos, "--json")
    assert run.status == 3
    assert ["memory" in record.get("error", "") for record in run.records].count(True) == 1

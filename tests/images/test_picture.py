import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.ndimage import map_coordinates

from mien.errors import PictureError
from mien.images import Picture
from mien.images.formats.jpeg import JpegReader
from mien.images.sampling import block_means


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def grey(source, **options):
    return Picture(source, **options).view(0).pixels.astype(int)


def png(width, height, depth, colour, rows):
    def chunk(name, body):
        return (
            struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        )

    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)
    body = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + body


@pytest.fixture(scope="module")
def small(collins):
    return collins.crop((140, 40, 300, 230))


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "RGB", {"quality": 95, "progressive": True}),
        ("JPEG", "CMYK", {"quality": 95}),
        ("PNG", "RGBA", {}),
        ("PNG", "LA", {}),
        ("WEBP", "RGB", {"quality": 95}),
        ("HEIF", "RGB", {"quality": 90}),
        ("AVIF", "RGB", {"quality": 90}),
        ("TIFF", "RGB", {}),
        ("BMP", "RGB", {}),
        ("GIF", "L", {}),
        ("PPM", "L", {}),
    ],
)
def test_every_format_gives_the_same_pixels(small, tmp_path, kind, mode, options):
    path = tmp_path / "фото 写真"
    path.write_bytes(encoded(small.convert(mode), kind, **options))
    assert np.abs(grey(path) - np.asarray(small.convert("L"))).mean() < 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "HEIF"])
def test_exif_orientation_is_applied_as_pillow_does(small, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(small, kind, exif=exif.tobytes())
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("L")
    assert np.abs(grey(data) - np.asarray(expected)).mean() < 1


@pytest.mark.parametrize("gain", [16, 257])
def test_twelve_and_sixteen_bits_are_not_taken_for_dark(small, gain):
    deep = np.asarray(small).astype(np.uint16) * gain
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in deep)
    assert np.abs(grey(png(*small.size, 16, 2, rows)) - grey(small)).max() <= 1
    one = np.asarray(small.convert("L")).astype(np.uint16) * gain
    assert np.abs(grey(encoded(Image.fromarray(one), "PNG")) - grey(small)).max() <= 1


def test_arrays_of_every_accepted_kind_agree(small):
    rgb = np.asarray(small)
    for array in (rgb / 255, rgb.astype(np.float32), rgb.astype(np.uint16) * 257):
        assert np.abs(grey(array) - grey(rgb)).max() <= 1
    assert (grey(rgb[..., ::-1], bgr=True) == grey(rgb)).all()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"just some words", "not a picture"),
        ("no/such/file.jpg", "no such file"),
        (".", "folder"),
        (png(20_000, 20_000, 8, 0, b""), "250 megapixels"),
        (np.zeros((9, 9), np.int32), "int32"),
        (np.zeros((9, 9, 2), np.uint8), "shape"),
        (np.full((9, 9), np.nan), "0–255"),
        (42, "not int"),
    ],
    ids=range(9),
)
def test_bad_input_names_the_cause(source, cause):
    with pytest.raises(PictureError, match=cause):
        Picture(source)


@pytest.mark.parametrize(
    "kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM"]
)
def test_a_cut_off_file_is_an_error(small, kind):
    data = encoded(small, kind)
    with pytest.raises(PictureError, match="cut off"):
        Picture(data[: len(data) * 2 // 3])


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_big_photo_is_decoded_reduced_and_keeps_its_coordinates(orientation):
    pixels = np.zeros((2403, 3301), np.uint8)
    pixels[700:800, 2100:2200] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture = Picture(encoded(Image.fromarray(pixels), "JPEG", exif=exif))

    def centre(view):
        y, x = np.indices(view.pixels.shape)
        return view.origin + view.scale * np.average(x + 1j * y, weights=view.pixels)

    assert picture.working_level == 2
    assert abs(centre(picture.view(2)) - centre(picture.view(0))) < 0.3


def test_patches_are_bilinear_samples(small):
    picture, right = Picture(small), 0.8 + 0.3j
    patch = picture.patches(np.array([12.3 + 7.7j]), right, 1j * right, 31)
    y, x = np.indices((31, 31)) - 15
    places = 12.3 + 7.7j + right * (x + 1j * y)
    pixels = picture.view(0).pixels.astype(float)
    expected = map_coordinates(pixels, [places.imag, places.real], order=1, mode="nearest")
    np.testing.assert_allclose(patch, expected, atol=0.02)


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("first_use", [lambda p: p.view(0), Picture.colour, lambda p: p.view(1)])
def test_a_lazy_jpeg_is_decoded_once_for_its_first_use_and_the_working_size(
    collins, orientation, first_use, monkeypatch
):
    (exif := Image.Exif())[0x0112] = orientation
    data = encoded(collins.resize((1700, 1204)), "JPEG", exif=exif)
    plain, decode, calls = Picture(data).view(1), JpegReader.decode, []
    monkeypatch.setattr(JpegReader, "decode", lambda *args: calls.append(args) or decode(*args))
    first_use(picture := Picture(data, lazy=True))
    view = picture.view(1)
    assert len(calls) == 1
    assert view.origin == plain.origin
    assert abs(view.pixels.astype(int) - plain.pixels).mean() < 0.5
    assert (picture.plain().pixels == plain.pixels).all()


def test_a_lazy_jpeg_that_is_cut_off_is_an_error_once_it_is_used(small):
    data = encoded(small, "JPEG")
    picture = Picture(data[: len(data) * 2 // 3], lazy=True)
    for use in (picture.colour, picture.plain):
        with pytest.raises(PictureError, match="cut off"):
            use()


@pytest.mark.parametrize("right", [1.1, 0.6 + 0.5j, -1j])
def test_a_colour_warp_equals_pillows_also_beyond_the_edge(small, right):
    centre = 20.3 + 9.6j
    start = centre + (0.5 + 0.5j) - right * (50 + 40j) / 2
    matrix = right.real, -right.imag, start.real, right.imag, right.real, start.imag
    theirs = small.convert("RGB").transform(
        (50, 40), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
    )
    assert abs(Picture(small).warped(centre, right, 50, 40).astype(int) - theirs).max() <= 2


@pytest.mark.parametrize("side", [2, 4, 16])
def test_shrunk_colours_are_pillows_block_means(small, side):
    image = small.convert("RGB")
    theirs = image.crop((3, 5, *image.size)).reduce(side)
    ours = block_means(np.array(image), (5, 999), (3, 999), side)
    assert abs(ours.astype(int) - theirs).max() <= 1

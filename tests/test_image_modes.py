"""Every Pillow mode keeps its colours through the transforms, ImageFolder and preprocessing."""

import io
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from dezero import transforms as T
from dezero.datasets import ImageFolder
from dezero.models import VGG16, ResNet18

SIZE, ORANGE, WHITE = (16, 16), (200, 100, 50), (255, 255, 255)
DEEP = 100 * 256 + 7  # its two bytes differ, so a wrong byte order shows


def opened(data):
    return Image.open(io.BytesIO(data))


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def deep(mode, values=None):
    values = np.full(SIZE, DEEP) if values is None else np.array(values)
    data = values.astype(">u2" if mode == "I;16B" else "<u2").tobytes()
    return Image.frombytes(mode, values.shape[::-1], data)


def palette(*colours):
    image = Image.new("P", SIZE, 1)
    image.putpalette(np.ravel(colours).tolist())
    return image


def full_palette():
    image = Image.frombytes("P", SIZE, bytes(range(256)))
    image.putpalette(ORANGE * 256)
    return image


def grey_tiff(bits, photometric, data):
    """Pillow reads these variants, but does not write them."""
    tags = {256: 16, 257: 16, 258: bits, 262: photometric, 273: 128, 278: 16, 279: len(data)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return (b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries).ljust(128, b"\0") + data


FILES = {  # all are grey, 100 of 255
    "16-bit.pgm": b"P5 16 16 65535\n" + struct.pack(">H", DEEP) * 256,
    "10-bit.pgm": b"P2 16 16 1023\n" + b"402 " * 256,
    "12-bit.tif": grey_tiff(12, 1, b"\x64\x86\x48" * 128),
    "white is zero.tif": grey_tiff(16, 0, struct.pack("<H", 65535 - DEEP) * 256),
    "big-endian.tif": saved(deep("I;16B"), "TIFF"),
}
COLOUR_MODES = ["RGB", "RGBA", "RGBX", "CMYK", "HSV", "YCbCr", "LAB"]
IMAGES = {
    **{m: (lambda m=m: Image.new("RGB", SIZE, ORANGE).convert(m), ORANGE) for m in COLOUR_MODES},
    **{m: (lambda m=m: Image.new("L", SIZE, 100).convert(m), 100) for m in ("L", "LA", "I", "F")},
    **{m: (lambda m=m: deep(m), 100) for m in ("I;16", "I;16L", "I;16B")},
    **{name: (lambda name=name: opened(FILES[name]), 100) for name in FILES},
    "1": (lambda: Image.new("1", SIZE, 1), 255),
    "P": (lambda: palette(WHITE, ORANGE), ORANGE),
    "P with black": (lambda: palette(WHITE, ORANGE, (0, 0, 0)), ORANGE),
    "P with black transparent": (
        lambda: opened(saved(palette((0, 0, 0), ORANGE), "PNG", transparency=0)),
        ORANGE,
    ),
    "P full": (full_palette, ORANGE),
    "PA": (lambda: palette(WHITE, ORANGE).convert("PA"), ORANGE),
}
# Each gives (H, W, 3) in RGB, from 0 to 255.
READERS = {
    "Convert": lambda image: np.asarray(T.Convert()(image)),
    "BGR": lambda image: np.asarray(T.Convert("BGR")(image))[..., ::-1],
    "VGG16": lambda image: (
        VGG16.preprocess(image, None).transpose(1, 2, 0)[..., ::-1] + [123.68, 116.779, 103.939]
    ),
    "ResNet18": lambda image: (
        255
        * (
            ResNet18.preprocess(image, 30).transpose(1, 2, 0) * [0.229, 0.224, 0.225]
            + [0.485, 0.456, 0.406]
        )
    ),
}
STEPS = [T.Compose(), T.Resize(9), T.CenterCrop(9), T.RandomHorizontalFlip(1)]


def assert_colour(pixels, colour, atol=1.1):
    assert_allclose(pixels, np.broadcast_to(colour, np.shape(pixels)), atol=atol)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("name", IMAGES)
def test_the_colour_survives_each_transform(name, reader):
    make, colour = IMAGES[name]
    for step in [*STEPS, T.Compose(STEPS)]:
        assert_colour(READERS[reader](step(make())), colour)


@pytest.mark.parametrize("reader", ["Convert", "VGG16"])
@pytest.mark.parametrize("name", IMAGES)
def test_padding_is_black(name, reader):
    make, colour = IMAGES[name]
    image = make()
    padded = T.CenterCrop((10, 19))(image)
    if padded.mode in ("RGBA", "LA"):  # transparent black, which some readers would put on white
        assert not np.asarray(padded)[[0, 1, 18]].any()
        padded.putalpha(255)
    pixels = READERS[reader](padded)
    assert pixels.shape == (19, 10, 3)
    assert_colour(pixels[[0, 1, 18]], 0)
    assert_colour(pixels[2:18], colour)
    assert image.getpalette() == make().getpalette()


def test_padding_keeps_the_indices_of_a_palette():
    padded = T.CenterCrop(18)(palette((0, 0, 0), ORANGE))
    assert_array_equal(padded, np.pad(np.ones(SIZE), 1))
    assert_array_equal(T.CenterCrop(18)(Image.new("P", SIZE, 1)), padded)  # it has no colours


def test_resize_interpolates_colours_not_bytes_or_indices():
    assert_array_equal(T.Resize(1)(deep("I;16B", [[200, 400]])), [[300]])
    edge = np.asarray(T.Resize((40, 1), Image.BICUBIC)(deep("I;16", [[0, 0, 65535, 65535]])))
    assert (np.diff(edge.astype(int)) >= 0).all()
    image = Image.frombytes("PA", (2, 1), bytes([0, 255, 2, 255]))
    image.putpalette([0, 0, 0, *ORANGE, 80, 80, 80])
    assert T.ToArray()(T.Resize(1)(image)).ravel().tolist() == [40, 40, 40, 255]


@pytest.mark.parametrize(
    ("name", "values"),
    [("1", [255]), ("PA", [*ORANGE, 255]), ("16-bit.pgm", [DEEP]), ("I;16B", [DEEP])],
)
def test_to_array(name, values):
    assert T.ToArray()(IMAGES[name][0]())[:, 0, 0].tolist() == values


def test_to_array_does_not_wrap_around():
    assert T.ToArray()(Image.new("LAB", (1, 1), (9, 127, 129))).ravel().tolist() == [9, 127, 129]
    with pytest.raises(ValueError, match=f"{DEEP} in uint8"):
        T.ToArray(np.uint8)(deep("I;16"))
    assert T.ToArray(np.uint8)(deep("I;16", [[255]])).item() == 255


@pytest.mark.parametrize("target", ["I", "F", "I;16", "I;16B"])
@pytest.mark.parametrize("source", ["I", "F", "I;16", "I;16B"])
def test_wide_modes_keep_their_values(source, target):
    image = deep(source) if ";" in source else Image.new(source, SIZE, DEEP)
    assert_array_equal(T.Convert(target)(image), np.full(SIZE, DEEP))


@pytest.mark.parametrize(
    ("mode", "value", "target"),
    [
        ("I", 256, "L"),
        ("I", -1, "RGB"),
        ("F", 0.5, "BGR"),
        ("F", np.nan, "L"),
        ("I", 65536, "I;16"),
    ],
)
def test_values_of_unknown_range_are_not_lost_silently(mode, value, target):
    with pytest.warns(UserWarning, match="Scale it first") as caught:
        T.Convert(target)(Image.new(mode, SIZE, value))
    assert caught[0].filename == __file__


def folder_with(folder, name, data):
    (folder / "a").mkdir()
    (folder / "a" / name).write_bytes(data)
    return folder


TRANSPARENT = {
    "16-bit": saved(Image.new("I;16", SIZE, 0), "PNG", transparency=0),
    "16-bit grey": saved(deep("I;16"), "PNG", transparency=DEEP),
    "L": saved(Image.new("L", SIZE, 9), "PNG", transparency=9),
    "RGB": saved(Image.new("RGB", SIZE, ORANGE), "PNG", transparency=ORANGE),
    "P": saved(palette(WHITE, ORANGE), "PNG", transparency=bytes([9, 0])),
    "RGBA": saved(Image.new("RGBA", SIZE), "PNG"),
}


@pytest.mark.parametrize("name", TRANSPARENT)
def test_transparent_areas_are_white(tmp_path, name):
    data = TRANSPARENT[name]
    assert_colour(ImageFolder(folder_with(tmp_path, "1.png", data), None)[0][0], 255, atol=0)
    for step in STEPS:
        assert_colour(READERS["VGG16"](step(opened(data))), 255)
        assert_colour(READERS["ResNet18"](step(opened(data))), 255)


def test_only_the_exact_16_bit_value_is_transparent():
    image = opened(saved(deep("I;16", [[0, 1, DEEP]]), "PNG", transparency=0))
    assert_array_equal(T.Convert("LA")(image), [[[0, 0], [0, 255], [100, 255]]])


@pytest.mark.parametrize("name", FILES)
def test_a_folder_scales_wide_files(tmp_path, name):
    assert_colour(ImageFolder(folder_with(tmp_path, name, FILES[name]), None)[0][0], 100, atol=0)


@pytest.mark.parametrize(
    "suffix", ["tga", "pcx", "ico", "jp2", "pnm", "dib", "jpe", "mpo", "sgi", "apng"]
)
def test_a_folder_reads_each_type_that_pillow_reads(tmp_path, suffix):
    folder = folder_with(tmp_path, "features.h5", b"\x89HDF\r\n\x1a\n")
    (folder / "a" / "clip.mpg").touch()
    (folder / "a" / "paper.pdf").touch()
    Image.new("RGB", SIZE, ORANGE).save(folder / "a" / f"1.{suffix.upper()}")
    ((image, _),) = ImageFolder(folder, None)
    assert_colour(image, ORANGE)


@pytest.mark.parametrize("preprocess", [VGG16.preprocess, ResNet18.preprocess])
def test_preprocessing_gives_the_same_with_and_without_a_folder(tmp_path, preprocess):
    data = saved(Image.fromarray(np.random.randint(256, size=(9, 9, 4), dtype=np.uint8)), "PNG")
    dataset = ImageFolder(folder_with(tmp_path, "1.png", data), preprocess)
    assert_array_equal(dataset[0][0], preprocess(opened(data)))

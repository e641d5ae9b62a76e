import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dezero import transforms as T
from dezero.dataloaders import DataLoader
from dezero.datasets import ImageFolder

Image = pytest.importorskip("PIL.Image", reason="Pillow is not installed")


def save(path, image=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (image or Image.new("RGB", (4, 4))).save(path, **options)


def palette():
    image = Image.new("P", (4, 4), 1)
    image.putpalette([0, 0, 0, 10, 20, 30])
    return image


DEEP = Image.fromarray(np.full((4, 4), 257 * 100, np.uint16))
KINDS = {
    "rgb.JPG": (Image.new("RGB", (4, 4), (200, 100, 50)), {}, (200, 100, 50)),
    "grey.png": (Image.new("L", (4, 4), 77), {}, (77, 77, 77)),
    "bits.png": (Image.new("1", (4, 4), 1), {}, (255, 255, 255)),
    "opaque.png": (Image.new("RGBA", (4, 4), (1, 2, 3, 255)), {}, (1, 2, 3)),
    "clear.png": (Image.new("LA", (4, 4), (0, 51)), {}, (204, 204, 204)),
    "palette.gif": (palette(), {}, (10, 20, 30)),
    "clear palette.png": (palette(), {"transparency": bytes([128, 0])}, (255, 255, 255)),
    "cmyk.jpeg": (Image.new("CMYK", (4, 4), (255, 0, 0, 0)), {}, (0, 255, 255)),
    "deep.png": (DEEP, {}, (100, 100, 100)),
    "deep.tif": (DEEP, {}, (100, 100, 100)),
    "deep.pgm": (DEEP, {}, (100, 100, 100)),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_image_becomes_rgb_from_0_to_1(tmp_path, name):
    image, options, colour = KINDS[name]
    save(tmp_path / "a" / name, image, **options)
    x, _ = ImageFolder(tmp_path)[0]
    assert (x.shape, x.dtype) == ((3, 4, 4), np.float32)
    assert_allclose(x[:, 0, 0] * 255, colour, atol=1.5)


def test_a_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be viewed after a quarter turn clockwise
    pixels = np.random.randint(256, size=(2, 5, 3), dtype=np.uint8)
    save(tmp_path / "a" / "1.png", Image.fromarray(pixels), exif=exif)
    assert_array_equal(ImageFolder(tmp_path, None)[0][0], np.rot90(pixels, -1))


def test_clutter_is_skipped_and_classes_are_sorted(tmp_path):
    wanted = ["fig tree/1.png", "zebra/a b.PNG", "zebra/old/ü.jpg", "e\u0301clair/1.png"]
    clutter = [".cache/1.png", "__MACOSX/1.png", "zebra/.thumbs/1.png", "cover.png"]
    for name in reversed(wanted + clutter):
        save(tmp_path / name)
    for name in (".DS_Store", "zebra/Thumbs.db", "zebra/._a b.jpg", "zebra/notes.txt"):
        (tmp_path / name).write_bytes(b"clutter")
    (tmp_path / "goat").mkdir()
    dataset = ImageFolder(str(tmp_path))
    assert dataset.labels() == {0: "fig tree", 1: "goat", 2: "zebra", 3: "\xe9clair"}
    assert dataset.paths == [tmp_path / name for name in wanted]
    assert [t for _, t in dataset] == [0, 2, 2, 3]


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_links_are_followed_but_not_in_circles(tmp_path):
    save(tmp_path / "elsewhere" / "1.png")
    save(tmp_path / "root" / "a" / "2.png")
    (tmp_path / "root" / "a" / "more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "root" / "a" / "again").symlink_to(tmp_path / "root" / "a")
    assert len(ImageFolder(tmp_path / "root")) == 2


def test_given_classes_keep_their_numbers(tmp_path):
    save(tmp_path / "dog" / "1.png")
    assert ImageFolder(tmp_path, classes=["cat", "dog"])[0][1] == 1
    with pytest.raises(ValueError, match=r"folders \['dog'\]"):
        ImageFolder(tmp_path, classes=["cat"])


def test_images_of_several_sizes_need_a_resize(tmp_path):
    for side in (3, 5):
        save(tmp_path / "a" / f"{side}.png", Image.new("RGB", (side, side)))
    with pytest.raises(ValueError, match="Resize"):
        next(DataLoader(ImageFolder(tmp_path), 2))
    dataset = ImageFolder(tmp_path, T.Compose([T.Resize(4), T.ToArray()]))
    assert next(DataLoader(dataset, 2))[0].shape == (2, 3, 4, 4)


@pytest.mark.parametrize("kept", [0, 20, 2000])
def test_an_unreadable_image_is_named(tmp_path, kept):
    path = tmp_path / "a" / "cut.jpg"
    save(path, Image.fromarray(np.random.randint(256, size=(99, 99), dtype=np.uint8)))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"Cannot read the image .*cut\.jpg"):
        ImageFolder(tmp_path)[0]


def test_pixels_of_unknown_range_are_refused(tmp_path):
    save(tmp_path / "a" / "1.tif", Image.new("F", (2, 2), 0.5))
    with pytest.raises(ValueError, match=r"1\.tif: it has 32-bit pixels"):
        ImageFolder(tmp_path)[0]


def test_images_outside_class_folders_are_explained(tmp_path):
    save(tmp_path / "1.png")
    with pytest.raises(ValueError, match="Give each class a folder"):
        ImageFolder(tmp_path)

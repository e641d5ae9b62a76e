"""A dataset of image files, with one folder per class."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dezero.datasets.dataset import Dataset
from dezero.datasets.reading import existing_folder
from dezero.files import StrPath
from dezero.transforms.arrays import Compose, Normalize, Transform
from dezero.transforms.images import Convert, ToArray

if TYPE_CHECKING:
    from PIL.Image import Image

_FROM_0_TO_1 = Compose([ToArray(), Normalize(0, 255)])

# Pillow needs a plugin for HEIC, but an error for such a photo is better than skipping it.
_SUFFIXES = ".avif .bmp .gif .heic .heif .jfif .jpeg .jpg .pgm .png .ppm .tif .tiff .webp"
_IGNORED_PREFIXES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


class ImageFolder(Dataset):
    """The images under `folder`, labelled by the subfolder that each is in.

    An image is read when it is indexed, and reaches `transform` as an upright RGB Pillow image.
    The default transform gives (3, H, W) float32 from 0 to 1. Classes are numbered in the order
    of their names; pass `classes=train_set.classes` to number a test set in the same way.
    """

    def __init__(
        self,
        folder: StrPath,
        transform: Transform | None = _FROM_0_TO_1,
        target_transform: Transform | None = None,
        *,
        classes: Sequence[str] | None = None,
    ) -> None:
        self.folder = existing_folder(folder)
        found = [_normalized(path.name) for path in _entries(self.folder) if path.is_dir()]
        self.classes = found if classes is None else [_normalized(name) for name in classes]
        if unknown := [name for name in found if name not in self.classes]:
            raise ValueError(
                f"{self.folder} has the folders {unknown}, which are not among the classes "
                f"{self.classes}. Rename or move them, or add them to classes."
            )
        super().__init__(True, transform, target_transform)

    def prepare(self) -> None:
        self.paths: list[Path] = []
        labels = []
        for subfolder in filter(Path.is_dir, _entries(self.folder)):
            paths = list(_images_under(subfolder))
            self.paths += paths
            labels += [self.classes.index(_normalized(subfolder.name))] * len(paths)
        if not self.paths:
            raise ValueError(
                f"Found no images in the subfolders of {self.folder}. Give each class a "
                f"folder, as in {self.folder / 'cat' / 'tom.jpg'}. These count: {_SUFFIXES}"
            )
        self.data = _Images(self.paths)
        self.label = np.array(labels, dtype=np.int64)

    def labels(self) -> dict[int, str]:
        """Return the name of each class, by number."""
        return dict(enumerate(self.classes))


class _Images:
    """A sequence of images that stay on disk until they are indexed."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Image:
        path = self.paths[index]
        try:
            return _read_image(path)
        except Exception as error:  # Pillow's decoders raise many types of exception
            raise ValueError(
                f"Cannot read the image {path}: {error}. Repair, convert or remove the file."
            ) from error


def _read_image(path: Path) -> Image:
    """Return an image as a viewer would show it: upright, in RGB, and on white."""
    import PIL.Image
    import PIL.ImageOps

    with PIL.Image.open(path) as stored:
        image = PIL.ImageOps.exif_transpose(stored)
        if stored.format == "PPM" and stored.mode == "I":  # Pillow widens their 16 bits to 32
            image = PIL.Image.fromarray(np.asarray(image).astype(np.uint16))
    if image.mode in ("I", "F"):
        raise ValueError("it has 32-bit pixels, whose range is unknown")
    if not image.has_transparency_data:
        return Convert("RGB")(image)
    # Dropping the alpha channel would make a black drawing on a transparent background all black.
    white = PIL.Image.new("RGBA", image.size, "white")
    return PIL.Image.alpha_composite(white, Convert("RGBA")(image)).convert("RGB")


def _images_under(folder: Path, parents: tuple[Path, ...] = ()) -> Iterator[Path]:
    if folder.resolve() in parents:  # a symbolic link that forms a cycle
        return
    for path in _entries(folder):
        if path.is_dir():
            yield from _images_under(path, (*parents, folder.resolve()))
        elif path.suffix.lower() in _SUFFIXES.split():
            yield path


def _entries(folder: Path) -> list[Path]:
    paths = [path for path in folder.iterdir() if not path.name.startswith(_IGNORED_PREFIXES)]
    return sorted(paths, key=lambda path: _normalized(path.name))


def _normalized(name: str) -> str:
    # macOS may store é as e and an accent, which sorts differently and would renumber classes.
    return unicodedata.normalize("NFC", name)

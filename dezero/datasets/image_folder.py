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
from dezero.transforms.images import ToArray
from dezero.transforms.pixels import is_wide, levels, on_white

if TYPE_CHECKING:
    from PIL.Image import Image

_FROM_0_TO_1 = Compose([ToArray(), Normalize(0, 255)])

# Pillow may need a plugin for these, but an error for such a photo is better than skipping it.
_PLUGIN_SUFFIXES = {".avif", ".heic", ".heif", ".jxl", ".webp"}
_NOT_IMAGES = {"BUFR", "GRIB", "HDF5", "MPEG", "PDF"}  # formats that Pillow lists but cannot decode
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
        labels, suffixes = [], _image_suffixes()
        for subfolder in filter(Path.is_dir, _entries(self.folder)):
            paths = [path for path in _files_under(subfolder) if path.suffix.lower() in suffixes]
            self.paths += paths
            labels += [self.classes.index(_normalized(subfolder.name))] * len(paths)
        if not self.paths:
            raise ValueError(
                f"Found no images in the subfolders of {self.folder}. Give each class a "
                f"folder, as in {self.folder / 'cat' / 'tom.jpg'}, in a format that Pillow reads."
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

    with PIL.Image.open(path) as image:
        PIL.ImageOps.exif_transpose(image, in_place=True)  # a copy would lose its `levels`
        if is_wide(image.mode) and levels(image) is None:
            raise ValueError("it has 32-bit pixels or signed ones, whose range is unknown")
        return on_white(image)


def _image_suffixes() -> set[str]:
    import PIL.Image

    formats = PIL.Image.registered_extensions()
    return _PLUGIN_SUFFIXES | {suffix for suffix in formats if formats[suffix] not in _NOT_IMAGES}


def _files_under(folder: Path, parents: tuple[Path, ...] = ()) -> Iterator[Path]:
    if folder.resolve() in parents:  # a symbolic link that forms a cycle
        return
    for path in _entries(folder):
        if path.is_dir():
            yield from _files_under(path, (*parents, folder.resolve()))
        else:
            yield path


def _entries(folder: Path) -> list[Path]:
    paths = [path for path in folder.iterdir() if not path.name.startswith(_IGNORED_PREFIXES)]
    return sorted(paths, key=lambda path: _normalized(path.name))


def _normalized(name: str) -> str:
    # macOS may store é as e and an accent, which sorts differently and would renumber classes.
    return unicodedata.normalize("NFC", name)

"""Helpers for reading data files: decompression, checks, and errors that name the file."""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dezero.backend import Array
from dezero.files import StrPath

_ARCHIVE_ERRORS = (gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile, zlib.error)


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Turn the errors of a corrupt file into a ValueError that names `path`."""
    try:
        yield
    except (ValueError, EOFError, *_ARCHIVE_ERRORS) as error:
        raise ValueError(
            f"Cannot read {path}: {str(error).rstrip('.')}. Replace it with an undamaged copy, or, "
            "if it is in the download cache, delete it to have it downloaded again."
        ) from error


def open_decompressed(path: Path) -> io.BufferedIOBase:
    """Open a file, with gzip if it is compressed. Browsers can leave a misleading suffix."""
    with open(path, "rb") as file:
        compressed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if compressed else open(path, "rb")


def existing_folder(folder: StrPath) -> Path:
    """Return the path of a folder that the user named, which must exist."""
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise FileNotFoundError(f"There is no folder {path}. Name the one that holds the data.")
    return path


def check_labels(labels: Array, images: int, classes: int) -> None:
    """Raise ValueError unless `labels` holds a class number for each of the images."""
    if labels.ndim != 1 or labels.dtype.kind not in "iu":
        raise ValueError("its labels are not a list of integers")
    if len(labels) != images:
        raise ValueError(f"it has {len(labels)} labels for {images} images")
    outside = labels[(labels < 0) | (labels >= classes)]
    if outside.size:
        raise ValueError(f"it has the label {outside[0]}, but the classes are 0 to {classes - 1}")

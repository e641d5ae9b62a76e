"""What the readers of data files share: unpacking, checks, and errors that name the file."""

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

_DAMAGE = (
    ValueError,
    EOFError,
    gzip.BadGzipFile,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report any sign of damage inside the block as a ValueError that names `path`."""
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(
            f"Cannot read {path}: {str(error).rstrip('.')}. Replace it with a sound copy, or, "
            "if it is in the download cache, delete it to have it fetched again."
        ) from error


def open_unpacked(path: Path) -> io.BufferedIOBase:
    """Open a file, through gzip if its content calls for that. Browsers leave names that lie."""
    with open(path, "rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if packed else open(path, "rb")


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

"""The file formats that CIFAR comes in."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from dezero.backend import Array
from dezero.datasets.inert_pickle import read_arrays
from dezero.datasets.reading import blaming, check_labels, open_unpacked

_SHAPE = (3, 32, 32)
_PIXELS = 3 * 32 * 32
_LARGEST_FILE = 2**28  # bytes; CIFAR-100's training batch has about 155 million


@dataclass
class Part:
    """Where the files keep one split, with one kind of label."""

    batches: list[str]  # file names, to which the binary version adds ".bin"
    label_key: str  # in a batch of the Python version, which is a pickled dict
    label_bytes: int  # before the pixels, in each record of the binary version
    label_column: int  # which of those bytes
    classes: int

    @staticmethod
    def file_in(folder: Path, batch: str) -> Path:
        """Return the path of a batch in an unpacked folder of either version."""
        binary = folder / f"{batch}.bin"
        return binary if binary.is_file() else folder / batch


def read_cifar(source: Path, part: Part) -> tuple[Array, Array]:
    """Return the images and labels of `part`, from an archive or an unpacked folder."""
    files = _folder_files(source, part) if source.is_dir() else _archive_files(source, part)
    with blaming(source):
        found = {name.removesuffix(".bin"): _decode(name, content, part) for name, content in files}
        if missing := [batch for batch in part.batches if batch not in found]:
            raise ValueError(f"it lacks {', '.join(missing)}")
    images, labels = zip(*[found[batch] for batch in part.batches])
    return np.concatenate(images), np.concatenate(labels).astype(np.int64)


def _folder_files(folder: Path, part: Part) -> Iterator[tuple[str, bytes]]:
    for batch in part.batches:
        if (path := part.file_in(folder, batch)).is_file():
            yield path.name, path.read_bytes()


def _archive_files(path: Path, part: Part) -> Iterator[tuple[str, bytes]]:
    # Read as a stream, in one pass. Nothing is extracted, so the names inside can do no harm.
    with open_unpacked(path) as file, tarfile.open(fileobj=file, mode="r|") as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            if member.size > _LARGEST_FILE:
                raise ValueError(f"{name} claims {member.size} bytes, more than CIFAR has")
            wanted = member.isfile() and name.removesuffix(".bin") in part.batches
            if wanted and (content := archive.extractfile(member)):
                yield name, content.read()
        file.seek(0, io.SEEK_END)  # gzip verifies its checksum only on reaching the end


def _decode(name: str, content: bytes, part: Part) -> tuple[Array, Array]:
    try:
        if name.endswith(".bin"):
            size = part.label_bytes + _PIXELS
            if not content or len(content) % size:
                raise ValueError(f"its {len(content)} bytes are not whole records of {size}")
            records = np.frombuffer(content, np.uint8).reshape(-1, size)
            pixels, labels = records[:, part.label_bytes :], records[:, part.label_column]
        else:
            pixels, labels = read_arrays(content, "data", part.label_key)
        if pixels.dtype != np.uint8 or pixels.shape[1:] != (_PIXELS,):
            raise ValueError(f"its images are {pixels.dtype} {pixels.shape}, not uint8 (N, 3072)")
        check_labels(labels, len(pixels), part.classes)
    except ValueError as error:
        raise ValueError(f"{name} is damaged: {error}") from error
    return np.ascontiguousarray(pixels).reshape(-1, *_SHAPE), labels


def read_book_cache(path: Path, part: Part) -> tuple[Array, Array] | None:
    """Read the `.npz` that the book's package leaves, or return None if its labels do not fit."""
    with blaming(path), zipfile.ZipFile(path) as archive:
        labels = _read_npy(archive, "label.npy")
        # The file does not say whether its labels are fine or coarse. Only their range tells.
        if not np.array_equal(np.unique(labels), np.arange(part.classes)):
            return None
        images = _read_npy(archive, "data.npy")
        if images.shape[1:] != _SHAPE or not 0 <= images.min() <= images.max() <= 255:
            raise ValueError(f"its images are not of shape {_SHAPE} with values from 0 to 255")
        check_labels(labels, len(images), part.classes)
    return images.astype(np.uint8, order="C"), labels.astype(np.int64)


def _read_npy(archive: zipfile.ZipFile, name: str) -> Array:
    if name not in archive.namelist():
        raise ValueError(f"it lacks {name}")
    # Not np.load, which allocates whatever the header claims before it reads anything.
    with archive.open(name) as file:
        np.lib.format.read_magic(file)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "iuf":
            raise ValueError(f"{name} holds {dtype}, not numbers")
        return np.frombuffer(file.read(), dtype).reshape(shape, order="F" if fortran else "C")

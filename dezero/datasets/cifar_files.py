"""Readers for the file formats of CIFAR."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from dezero.backend import Array
from dezero.datasets.pickle_parser import read_arrays
from dezero.datasets.reading import check_labels, errors_naming, open_decompressed

_SHAPE = (3, 32, 32)
_PIXELS = 3 * 32 * 32
_MAX_FILE_SIZE = 2**28  # bytes; CIFAR-100's training batch has about 155 million


@dataclass
class Split:
    """Where the files store the training or the test set, with one kind of label."""

    batches: list[str]  # file names, to which the binary version adds ".bin"
    label_key: str  # in a batch of the Python version, which is a pickled dict
    label_bytes: int  # before the pixels, in each record of the binary version
    label_column: int  # which of those bytes
    classes: int


def batch_path(folder: Path, batch: str) -> Path:
    """Return the path of a batch in an extracted folder of either version."""
    binary = folder / f"{batch}.bin"
    return binary if binary.is_file() else folder / batch


def read_cifar(source: Path, split: Split) -> tuple[Array, Array]:
    """Return the images and labels of `split`, from an archive or an extracted folder."""
    files = _folder_files(source, split) if source.is_dir() else _archive_files(source, split)
    with errors_naming(source):
        found = {
            name.removesuffix(".bin"): _decode(name, content, split) for name, content in files
        }
        if missing := [batch for batch in split.batches if batch not in found]:
            raise ValueError(f"it lacks {', '.join(missing)}")
    images, labels = zip(*[found[batch] for batch in split.batches])
    return np.concatenate(images), np.concatenate(labels).astype(np.int64)


def _folder_files(folder: Path, split: Split) -> Iterator[tuple[str, bytes]]:
    for batch in split.batches:
        if (path := batch_path(folder, batch)).is_file():
            yield path.name, path.read_bytes()


def _archive_files(path: Path, split: Split) -> Iterator[tuple[str, bytes]]:
    # Read as a stream, in one pass. Nothing is extracted, so unsafe member paths are harmless.
    with open_decompressed(path) as file, tarfile.open(fileobj=file, mode="r|") as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            if member.size > _MAX_FILE_SIZE:
                raise ValueError(f"{name} claims {member.size} bytes, more than CIFAR has")
            wanted = member.isfile() and name.removesuffix(".bin") in split.batches
            if wanted and (content := archive.extractfile(member)):
                yield name, content.read()
        file.seek(0, io.SEEK_END)  # gzip verifies its checksum only on reaching the end


def _decode(name: str, content: bytes, split: Split) -> tuple[Array, Array]:
    try:
        if name.endswith(".bin"):
            size = split.label_bytes + _PIXELS
            if not content or len(content) % size:
                raise ValueError(f"its {len(content)} bytes are not whole records of {size}")
            records = np.frombuffer(content, np.uint8).reshape(-1, size)
            pixels, labels = records[:, split.label_bytes :], records[:, split.label_column]
        else:
            pixels, labels = read_arrays(content, "data", split.label_key)
        if pixels.dtype != np.uint8 or pixels.shape[1:] != (_PIXELS,):
            raise ValueError(f"its images are {pixels.dtype} {pixels.shape}, not uint8 (N, 3072)")
        check_labels(labels, len(pixels), split.classes)
    except ValueError as error:
        raise ValueError(f"{name} is damaged: {error}") from error
    return np.ascontiguousarray(pixels).reshape(-1, *_SHAPE), labels


def read_book_cache(path: Path, split: Split) -> tuple[Array, Array] | None:
    """Read the `.npz` that the book's package caches. Return None if its labels do not fit."""
    with errors_naming(path), zipfile.ZipFile(path) as archive:
        labels = _read_npy(archive, "label.npy")
        # The file does not say whether its labels are fine or coarse. Only their range shows it.
        if not np.array_equal(np.unique(labels), np.arange(split.classes)):
            return None
        images = _read_npy(archive, "data.npy")
        if images.shape[1:] != _SHAPE or not 0 <= images.min() <= images.max() <= 255:
            raise ValueError(f"its images are not of shape {_SHAPE} with values from 0 to 255")
        check_labels(labels, len(images), split.classes)
    return images.astype(np.uint8, order="C"), labels.astype(np.int64)


def _read_npy(archive: zipfile.ZipFile, name: str) -> Array:
    if name not in archive.namelist():
        raise ValueError(f"it lacks {name}")
    # np.load would allocate the size that the header gives, before it reads any data.
    with archive.open(name) as file:
        np.lib.format.read_magic(file)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "iuf":
            raise ValueError(f"{name} holds {dtype}, not numbers")
        return np.frombuffer(file.read(), dtype).reshape(shape, order="F" if fortran else "C")

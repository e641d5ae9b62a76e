"""Reading and writing files of named arrays.

Files are untrusted input: nothing is unpickled, and sizes in headers are checked before use.
"""

import io
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from dezero.backend import Array, Shape, to_host
from dezero.files import StrPath, atomic_write

_SAFETENSORS_DTYPES = {
    "BOOL": "bool",
    "C64": "complex64",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
_NPY_HEADERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_MAX_COMPRESSION_RATIO = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}
# The exceptions that zipfile and NumPy raise for a corrupt file.
_READ_ERRORS = (
    *(ValueError, TypeError, EOFError, OSError, RuntimeError, OverflowError, SyntaxError),
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)


class LoadError(ValueError):
    """A file cannot be loaded. The message names the file and the cause."""


class MissingKeyError(LoadError, KeyError):
    """A file lacks an array. The book's programs expect a KeyError."""

    __str__ = Exception.__str__  # KeyError would quote the message, and escape its apostrophes


class Entry(NamedTuple):
    """The description of one array, from the file's header."""

    shape: Shape
    dtype: str  # NumPy's name, such as "float32", or the file's name for a dtype that NumPy lacks
    nbytes: int | None  # None if the dtype is not a numeric dtype of NumPy


class ArrayFile:
    """An open file. `entries` describes its arrays by name, and `read` loads one."""

    def __init__(
        self, path: Path | str, entries: dict[str, Entry], load: Callable[[str], Any]
    ) -> None:
        self.path, self.entries, self._load = path, entries, load
        size = path.stat().st_size if isinstance(path, Path) else math.inf
        self._bytes_allowed = max(64 << 20, 100 * size)

    @classmethod
    def in_memory(cls, arrays: Mapping[str, Any]) -> "ArrayFile":
        """Wrap the arrays of a state dict, so that they get the same checks as a file."""
        host = {name: to_host(array) for name, array in arrays.items()}
        entries = {
            name: Entry(a.shape, a.dtype.name, a.nbytes if a.dtype.kind in "biufc" else None)
            for name, a in host.items()
        }
        return cls("the state dict", entries, lambda name: host[name].copy())

    def error(self, cause: str) -> LoadError:
        """An error that names this file."""
        return LoadError(f"Cannot load {self.path}: {cause}")

    def entry(self, name: str) -> Entry:
        """The description of an array, which must exist and be numeric."""
        if name not in self.entries:
            raise self.missing([name])
        entry = self.entries[name]
        if entry.dtype == "object":
            raise self.error(
                f"{name} holds Python objects, and those are never unpickled. The book's DeZero "
                "writes one for a Parameter with no values: call the model, then save it again."
            )
        if entry.nbytes is None:
            raise self.error(
                f"{name} has dtype {entry.dtype}, which is not one of NumPy's numeric dtypes. "
                "Convert it to float32 with the program that wrote it."
            )
        return entry

    @contextmanager
    def parsing(self, part: str) -> Iterator[None]:
        """Turn any error that is raised while parsing `part` into a LoadError."""
        try:
            yield
        except LoadError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise self.error(
                f"its {part} is damaged ({error!r}). Replace it with an undamaged copy."
            ) from error

    def missing(self, names: Iterable[str], advice: str | None = None) -> MissingKeyError:
        """The error for arrays that the file lacks."""
        return MissingKeyError(
            f"Cannot load {self.path}: it lacks {some(names)}. It holds {some(self.entries)}. "
            + (advice or "Build the model as it was when saved, or load other weights.")
        )

    def read(self, name: str, *, expected: bool = False) -> Array:
        """Load an array as a new, writable one, in C order and in native byte order.

        Pass `expected=True` if you have checked its shape. Otherwise its size is limited by the
        file's size, because a few megabytes can decompress to gigabytes (a zip bomb).
        """
        entry = self.entry(name)
        if not expected:
            self._bytes_allowed -= entry.nbytes or 0
            if self._bytes_allowed < 0:
                raise self.error(
                    f"{name}, of shape {entry.shape}, would unpack to over 100 times the file's "
                    "size. If that shape is right, give the layer its input size, then load."
                )
        with _reading(self.path):
            stored = self._load(name)
        array: Array = np.require(stored, stored.dtype.newbyteorder("="), ["C", "W", "A"])
        return array


def some(names: Iterable[str]) -> str:
    """The first few names, for a message."""
    names = list(names)
    more = f" and {len(names) - 4} more" if len(names) > 4 else ""
    return (", ".join(names[:4]) or "nothing") + more


@contextmanager
def open_arrays(path: StrPath) -> Iterator[ArrayFile]:
    """Open a .npz or .safetensors file, detected by its content, and read only its headers."""
    path = Path(path)
    with open(path, "rb") as raw, ExitStack() as stack:
        start = raw.read(9)
        with _reading(path):
            if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                file = _open_npz(path, stack.enter_context(zipfile.ZipFile(raw)))
            elif start[8:] == b"{":
                file = _open_safetensors(path, stack)
            else:
                raise ValueError("it starts like neither a .npz nor a .safetensors file")
        yield file


@contextmanager
def _reading(path: Path | str) -> Iterator[None]:
    """Turn the errors of a corrupt file into a LoadError."""
    try:
        yield
    except _READ_ERRORS as error:
        raise LoadError(
            f"Cannot load {path}: it is truncated, damaged or of another format ({error}). "
            "Replace it with an undamaged copy."
        ) from error


def _open_npz(path: Path, archive: zipfile.ZipFile) -> ArrayFile:
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if sum(member.compress_size for member in members) > path.stat().st_size:
        raise ValueError("its directory claims more bytes than the file holds")
    entries = {m.filename.removesuffix(".npy"): _npy_entry(archive, m) for m in members}
    if len(entries) < len(members):
        raise ValueError("two of its arrays have the same name")

    def load(name: str) -> Any:
        with archive.open(f"{name}.npy") as stream:  # zipfile checks the CRC at the end
            return npy.read_array(stream, allow_pickle=False)

    return ArrayFile(path, entries, load)


def _npy_entry(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Entry:
    name = member.filename
    if member.compress_type not in _MAX_COMPRESSION_RATIO:
        raise ValueError(f"{name} is compressed by a method that NumPy does not write")
    if member.file_size > member.compress_size * _MAX_COMPRESSION_RATIO[member.compress_type]:
        raise ValueError(f"{name} claims {member.file_size} bytes, more than the file can hold")
    with archive.open(member) as stream:
        header = io.BytesIO(stream.read(4096))  # NumPy would trust the stored header length
    read_header = _NPY_HEADERS.get(npy.read_magic(header))
    if read_header is None:
        raise ValueError(f"{name} has an unknown version of the .npy format")
    shape, _, dtype = read_header(header)
    if dtype.kind not in "biufc":
        return Entry(shape, dtype.name, None)
    nbytes, held = math.prod(shape) * dtype.itemsize, member.file_size - header.tell()
    if nbytes != held or min(shape, default=0) < 0:
        raise ValueError(f"{name} claims shape {shape} of {dtype.name}, but holds {held} bytes")
    return Entry(shape, dtype.name, nbytes)


def _open_safetensors(path: Path, stack: ExitStack) -> ArrayFile:
    import safetensors

    library: Any = safetensors
    try:  # it checks every shape and offset against the size of the file
        tensors = stack.enter_context(library.safe_open(path, framework="np"))
    except library.SafetensorError as error:
        raise ValueError(str(error)) from error
    entries = {}
    for name in tensors.keys():  # noqa: SIM118  (it is not a dict)
        view = tensors.get_slice(name)
        shape, dtype = tuple(view.get_shape()), _SAFETENSORS_DTYPES.get(view.get_dtype())
        nbytes = None if dtype is None else math.prod(shape) * np.dtype(dtype).itemsize
        entries[name] = Entry(shape, dtype or view.get_dtype(), nbytes)
    return ArrayFile(path, entries, tensors.get_tensor)


def is_safetensors(path: StrPath) -> bool:
    """Whether a file of this name is written as .safetensors."""
    return os.fspath(path).lower().endswith(".safetensors")


def write_arrays(path: StrPath, arrays: Mapping[str, Array], *, compress: bool = True) -> None:
    """Write `path` atomically: as .safetensors if that is its suffix, and otherwise as .npz."""
    arrays = {name: to_host(array) for name, array in arrays.items()}
    with atomic_write(path) as file:
        if is_safetensors(path):
            file.write(_as_safetensors(path, arrays))
            return
        # np.savez would confuse an array named "file" with its own argument.
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        with zipfile.ZipFile(file, "w", method) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                    npy.write_array(stream, array, allow_pickle=False)


def _as_safetensors(path: StrPath, arrays: Mapping[str, Array]) -> bytes:
    from safetensors.numpy import save

    for name, array in arrays.items():
        if array.dtype.name not in _SAFETENSORS_DTYPES.values() or name == "__metadata__":
            raise ValueError(
                f"Cannot save {path}: that format cannot hold {name}, of dtype {array.dtype}. "
                "Save to a .npz file."
            )
    # safetensors copies raw memory, so it would silently reorder a transposed array.
    return save({name: np.asarray(array, order="C") for name, array in arrays.items()})

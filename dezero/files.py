"""Atomic file writes, and downloads into a cache folder."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]

cache_dir = os.path.join(os.path.expanduser("~"), ".dezero")


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` only once the `with` block has succeeded.

    After an error or an interrupt, the old file at `path` is unchanged.
    """
    target = Path(os.path.realpath(path))  # write through a symbolic link, as `open` does
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {target}: there is no folder {target.parent}. Create it first."
        )
    # A rename would silently replace a device or a read-only file.
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {target}: it is a folder or a device. Name a file.")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "Cannot replace a read-only file", str(target))
    # In the same folder, because a rename is atomic only within one file system.
    temporary = target.with_name(f".dezero-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a power failure could keep the rename but not the data
        os.replace(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(target)  # the error for a full disk has no file name
        raise
    finally:
        temporary.unlink(missing_ok=True)


def cache_path(name: str = "") -> Path:
    """Return the path of `name` in the download cache, without creating anything."""
    return Path(cache_dir, name)


def get_file(url: str, file_name: str | None = None, *, sha256: str | None = None) -> str:
    """Return the path of a file in `cache_dir`, downloading it from `url` if it is not there.

    `file_name` defaults to the last part of the URL. A download must match `sha256`, if given.
    A file that is already in the cache is not checked.
    """
    name = url.rpartition("/")[2] if file_name is None else file_name
    path = cache_path(name)
    if not name or path.is_dir():
        raise ValueError(f"Cannot save {url} as {path}, which is a folder. Pass a file_name.")
    if not path.exists():
        _download(url, path, sha256)
    return str(path)


def _download(url: str, path: Path, sha256: str | None) -> None:
    import pooch
    from tqdm import tqdm

    remedy = f"fetch the file some other way and save it as {path}"
    # pooch sets the real total. `disable=None` hides the bar if the output is not a terminal.
    bar = tqdm(desc=path.name, total=1, unit="B", unit_scale=True, leave=False, disable=None)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with bar, atomic_write(path) as file:
            pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16)(url, file, None)
            file.flush()
            if sha256 and (found := pooch.file_hash(file.name)) != sha256.lower():
                raise ValueError(
                    f"The download of {path.name} from {url} was discarded: its SHA-256 checksum "
                    f"is {found}, not {sha256}. Try again, or {remedy}."
                )
    except OSError as error:
        raise OSError(
            f"Could not download {path.name} from {url}. Check the network and try again, "
            f"or {remedy}. The cause: {error}"
        ) from error


def show_progress(block_num: int, block_size: int, total_size: int) -> None:
    """Redraw a progress bar on the current line: a `reporthook` for `urllib`'s `urlretrieve`."""
    received = block_num * block_size
    if total_size > 0:
        fraction = min(received / total_size, 1.0)
        line = f"[{'#' * int(30 * fraction):.<30}] {fraction:.2%}"
    else:  # the server did not report the size
        line = f"{received:,} bytes"
    sys.stdout.write(f"\r{line}")
    sys.stdout.flush()

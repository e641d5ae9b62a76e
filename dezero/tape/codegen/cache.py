"""The kernel cache: one file for each kernel. The folder can be deleted at any time.

A file holds a checksum and then machine code. Damaged code could crash or give wrong numbers, so
the checksum is verified on every read. It covers the key too, which detects a file that has the
name of another.
"""

import contextlib
import hashlib
from pathlib import Path

from dezero import files


def load(key: str) -> bytes | None:
    """The code that was stored under `key`, or None if it is missing or damaged."""
    try:
        content = _path(key).read_bytes()
    except OSError:
        return None
    checksum, _, code = content.partition(b"\n")
    return code if checksum == _checksum(key, code) else None


def store(key: str, code: bytes) -> None:
    """Write or replace an entry, atomically, because other processes may be reading it."""
    path = _path(key)
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        with files.atomic_write(path) as file:
            file.write(_checksum(key, code) + b"\n" + code)


def _path(key: str) -> Path:
    return files.cache_path("kernels") / f"{key}.kernel"


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).hexdigest().encode()

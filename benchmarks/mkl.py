"""PyTorch's MKL chooses slow kernels on processors that are not Intel's. This prevents that."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

SOURCE = "int mkl_serv_intel_cpu_true() { return 1; } int mkl_serv_intel_cpu() { return 1; }"


@contextmanager
def full_speed_mkl() -> Iterator[None]:
    """Processes that start inside this load a library that replaces MKL's check. It needs `cc`."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "libanycpu.so")
        command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
        subprocess.run(command, input=SOURCE, text=True, check=True)
        with mock.patch.dict(os.environ, LD_PRELOAD=str(library)):
            yield

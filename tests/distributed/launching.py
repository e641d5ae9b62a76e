"""Starting real MPI processes, whose traffic stays on this machine."""

import importlib.util
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
MPIEXEC = shutil.which("mpiexec.hydra", path=PATH)  # MPICH's, which understands the flags below
LOCAL_FLAGS = ["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]
LOCAL_VARIABLES = {"UCX_TLS": "self,sm", "UCX_NET_DEVICES": "lo", "FI_PROVIDER": "shm"}
PATIENCE = 60  # seconds, after which a job counts as hung

needs_mpi = pytest.mark.skipif(
    not (MPIEXEC and importlib.util.find_spec("mpi4py")),
    reason="needs mpi4py and MPICH's mpiexec: pip install mpi4py mpich",
)


def environment(**more):
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return {**os.environ, **LOCAL_VARIABLES, **threads, "PATH": PATH, "PYTHONPATH": paths, **more}


@contextmanager
def started(*args, cwd, ranks=2):
    command = [MPIEXEC, *LOCAL_FLAGS, "-n", ranks, sys.executable, "-W", "error", *args]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*map(str, command)], cwd=cwd, env=environment(), text=True, **pipes
    ) as job:
        try:
            yield job
        finally:
            job.terminate()  # mpiexec takes its ranks along


def launch(*args, cwd, ranks=2):
    """Run `python *args` on each rank, to its end."""
    with started(*args, cwd=cwd, ranks=ranks) as job:
        out, err = job.communicate(timeout=PATIENCE)
    return subprocess.CompletedProcess(job.args, job.returncode, out, err)

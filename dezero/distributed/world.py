"""The process group and its collective operations. Only this module uses MPI."""

import atexit
import functools
import os
import signal
import sys
import time
import traceback
from types import TracebackType
from typing import Any, TypeVar

from dezero.backend import Array

T = TypeVar("T")

# The environment variables in which launchers give the number of processes: MPICH and Intel MPI,
# Open MPI, MVAPICH, and Slurm's srun.
_SIZE_VARS = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_ABORT_DELAY = 0.2  # seconds; on an abort, the launcher drops output that it has not forwarded yet


def rank() -> int:
    """This process's number, from 0 to `size() - 1`."""
    group = process_group()
    return group.rank if group else 0


def size() -> int:
    """The number of processes in the job, which is 1 without a launcher."""
    group = process_group()
    return group.size if group else 1


class ProcessGroup:
    """Two or more processes. All of them must make the same calls, in the same order.

    Each collective operation starts with `all_gather`, which compares the `action` of all
    processes. If one has taken another branch, that raises an error where plain MPI would deadlock.
    """

    def __init__(self, mpi: Any) -> None:
        self._mpi = mpi
        self._comm = mpi.COMM_WORLD.Dup()  # a separate communicator from the user's
        self.rank: int = self._comm.Get_rank()
        self.size: int = self._comm.Get_size()
        self.shares_random_state = False  # whether all processes draw the same random numbers

    def all_gather(self, action: str, value: T) -> list[T]:
        """The values of all processes, in order of rank."""
        actions, values = zip(*self._comm.allgather((action, value)))
        for other, theirs in enumerate(actions):
            if theirs != actions[0]:
                raise RuntimeError(
                    f"The processes are not synchronized: rank 0 is {actions[0]}, but rank {other} "
                    f"is {theirs}. Train, evaluate and checkpoint in the same way on every rank, "
                    "not under `if rank() == 0`."
                )
        return list(values)

    def any(self, flag: bool) -> bool:
        """Whether any process gave True."""
        return any(self.all_gather("starting a step", flag))

    def broadcast(self, action: str, value: T, root: int = 0) -> T:
        """The value that process `root` gave."""
        self.all_gather(action, None)
        result: T = self._comm.bcast(value if self.rank == root else None, root)
        return result

    def gather(self, action: str, value: T) -> list[T]:
        """The values of all processes on rank 0, and an empty list on the other ranks."""
        self.all_gather(action, None)
        return self._comm.gather(value) or []

    def all_reduce(self, array: Array) -> None:
        """Sum a host array over the processes, in place. Call `all_gather` just before this."""
        self._comm.Allreduce(self._mpi.IN_PLACE, array)

    def on_exception(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        report = "".join(traceback.format_exception(kind, error, trace))
        status = 130 if issubclass(kind, KeyboardInterrupt) else 1
        self._abort(f"Rank {self.rank} of {self.size} ends the job:\n{report}", status)

    def on_exit(self) -> None:
        """Abort if other ranks are still running. An exit handler cannot see the exit status."""
        if not self._mpi.Is_finalized():
            try:
                self.all_gather("exiting", None)
            except RuntimeError:
                self._abort(f"Rank {self.rank} has exited while others were still running.\n", 1)

    def _abort(self, message: str, status: int) -> None:
        try:
            sys.stderr.write(message)  # one write, so that ranks' lines do not interleave
            sys.stderr.flush()
            sys.stdout.flush()
            time.sleep(_ABORT_DELAY)
        finally:
            self._mpi.COMM_WORLD.Abort(status)


@functools.cache
def process_group() -> ProcessGroup | None:
    """The group of this process, or None if it is the only one. The first call starts MPI."""
    launched = next((int(os.environ[name]) for name in _SIZE_VARS if name in os.environ), None)
    may_use_mpi = "PMIX_RANK" in os.environ or "mpi4py.MPI" in sys.modules
    if launched == 1 or (launched is None and not may_use_mpi):
        return None
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # RuntimeError: it found no MPI library
        raise ImportError(
            "This script was started by an MPI launcher, but mpi4py cannot be loaded, so each "
            'process would train alone. Run `pip install ".[mpi]"` in dezero\'s checkout, and '
            f"`pip install mpich` if the machine has no MPI. The cause: {error}"
        ) from error
    if MPI.COMM_WORLD.Get_size() == 1:
        if launched is None:
            return None
        raise RuntimeError(
            f"The launcher has started {launched} processes, but MPI sees only one, so each would "
            "train alone. Use the mpiexec of the MPI library that mpi4py loads, which "
            "`python -m mpi4py --mpi-lib-version` names."
        )
    group = ProcessGroup(MPI)
    sys.excepthook = group.on_exception
    atexit.register(group.on_exit)
    atexit.unregister(_terminate_after_error)
    return group


def _terminate_after_error() -> None:
    """Exit by a signal after an exception that was raised before the process group existed.

    MPICH's launcher ignores a nonzero exit status, so the other processes would wait forever.
    """
    if hasattr(sys, "last_value"):
        sys.stdout.flush()
        time.sleep(_ABORT_DELAY)
        signal.raise_signal(signal.SIGTERM)


if os.environ.get("PMI_SIZE", "1") != "1":
    atexit.register(_terminate_after_error)

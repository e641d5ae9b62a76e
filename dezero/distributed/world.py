"""The processes of a job, and the messages between them. Only this file knows MPI."""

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

# Where launchers say how many processes they have started: MPICH and Intel MPI, Open MPI,
# MVAPICH, and Slurm's srun.
_COUNTS = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_GRACE = 0.2  # seconds for the launcher to pass our message on: it drops the rest when the job dies


def rank() -> int:
    """This process's number, from 0 to `size() - 1`."""
    world = joined()
    return world.rank if world else 0


def size() -> int:
    """The number of processes in the job, which is 1 without a launcher."""
    world = joined()
    return world.size if world else 1


class World:
    """Two or more processes. All of them must make the same calls, in the same order.

    Each exchange starts with `gather`, which compares what the processes say they are doing. So
    one that has taken another path causes an error, where plain MPI would wait for ever.
    """

    def __init__(self, mpi: Any) -> None:
        self._mpi = mpi
        self._comm = mpi.COMM_WORLD.Dup()  # which keeps our messages apart from the user's
        self.rank: int = self._comm.Get_rank()
        self.size: int = self._comm.Get_size()
        self.in_unison = False  # whether the processes are sharing one stream of random numbers

    def gather(self, doing: str, value: T) -> list[T]:
        """Every process's value, by rank."""
        doings, values = zip(*self._comm.allgather((doing, value)))
        for other, theirs in enumerate(doings):
            if theirs != doings[0]:
                raise RuntimeError(
                    f"The processes are out of step: rank 0 is {doings[0]}, but rank {other} is "
                    f"{theirs}. Train, evaluate and checkpoint on every rank alike, not under "
                    "`if rank() == 0`."
                )
        return list(values)

    def broadcast(self, doing: str, value: T, root: int = 0) -> T:
        """The value that process `root` gave."""
        self.gather(doing, None)
        result: T = self._comm.bcast(value if self.rank == root else None, root)
        return result

    def collect(self, doing: str, value: T) -> list[T]:
        """Every process's value on rank 0, and nothing on the others."""
        self.gather(doing, None)
        return self._comm.gather(value) or []

    def add_up(self, array: Array) -> None:
        """Replace a host array by its sum over the processes. A `gather` must come just before."""
        self._comm.Allreduce(self._mpi.IN_PLACE, array)

    def on_exception(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        report = "".join(traceback.format_exception(kind, error, trace))
        status = 130 if issubclass(kind, KeyboardInterrupt) else 1
        self._abort(f"Rank {self.rank} of {self.size} ends the job:\n{report}", status)

    def on_exit(self) -> None:
        """Python does not tell us the exit status. But to leave before the rest is always wrong."""
        if not self._mpi.Is_finalized():
            try:
                self.gather("exiting", None)
            except RuntimeError:
                self._abort(f"Rank {self.rank} has exited while others were still at work.\n", 1)

    def _abort(self, message: str, status: int) -> None:
        try:
            sys.stderr.write(message)  # in one piece, or the ranks' lines would interleave
            sys.stderr.flush()
            sys.stdout.flush()
            time.sleep(_GRACE)
        finally:
            self._mpi.COMM_WORLD.Abort(status)


@functools.cache
def joined() -> World | None:
    """The job that this process is a part of, or None if it is alone."""
    launched = next((int(os.environ[name]) for name in _COUNTS if name in os.environ), None)
    uncounted = "PMIX_RANK" in os.environ or "mpi4py.MPI" in sys.modules
    if launched == 1 or (launched is None and not uncounted):
        return None
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # the second, if it finds no MPI library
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
    world = World(MPI)
    sys.excepthook = world.on_exception
    atexit.register(world.on_exit)
    atexit.unregister(_fail_loudly)
    return world


def _fail_loudly() -> None:
    """After an exception from before `joined`, die by a signal.

    MPICH's launcher overlooks a mere exit status, and the other processes would wait for ever.
    """
    if hasattr(sys, "last_value"):
        sys.stdout.flush()
        time.sleep(_GRACE)
        signal.raise_signal(signal.SIGTERM)


if os.environ.get("PMI_SIZE", "1") != "1":
    atexit.register(_fail_loudly)

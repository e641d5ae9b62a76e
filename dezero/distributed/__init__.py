"""Data-parallel training: one script on many processes, through MPI.

    world       the process group: starts MPI, communicates, and aborts the job after a failure
    sharding    gives each process its shard of every batch
    weights     gives all processes the same weights, and different random numbers
    averaging   the optimizer hook that averages the gradients with an all-reduce

Without a launcher such as `mpiexec` there is one process, and these functions change nothing.
"""

from dezero.distributed.averaging import parallelize
from dezero.distributed.sharding import shard
from dezero.distributed.world import rank, size

__all__ = ["parallelize", "rank", "shard", "size"]

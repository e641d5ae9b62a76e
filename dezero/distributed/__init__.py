"""Data-parallel training: one script on many processes, through MPI.

    world       starts MPI, carries the messages, and ends the job when one process fails
    sharding    deals each process its part of every batch
    weights     gives all processes the same weights, and different random numbers
    averaging   the optimizer hook, which averages the gradients

Without a launcher such as `mpiexec` there is one process, and these functions change nothing.
"""

from dezero.distributed.averaging import parallelize
from dezero.distributed.sharding import shard
from dezero.distributed.world import rank, size

__all__ = ["parallelize", "rank", "shard", "size"]

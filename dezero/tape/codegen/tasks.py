"""A kernel's work is divided into tasks, which the threads share.

The division depends only on the kernel. So results are the same with any number of threads.
"""

SCRATCH = 0  # the word of a thread's record that points to its own memory
SCRATCH_BYTES = 384 << 10
MIN_PARALLEL_COST = 6000  # nanoseconds; with less work, a second thread costs more than it saves
MAX_TASKS = 64
_TASK_COST = 4000


def power_of_two(n: float) -> int:
    """The largest power of two that is at most n, or else 1."""
    return 1 << max(int(n).bit_length() - 1, 0)


def count(cost: float) -> int:
    """Into how many tasks to divide so many nanoseconds of work."""
    if cost < MIN_PARALLEL_COST:
        return 1
    return min(max(power_of_two(cost / _TASK_COST), 2), MAX_TASKS)


def share(total: int, parts: int, multiple: int) -> int:
    """total / parts, rounded up to a multiple."""
    return -(-total // (parts * multiple)) * multiple

"""27a (implement): Work that nobody needs

A recorded program is a list of lines (output, operation, inputs), in the order in which they ran.
Each output has a new name:

    [("a", "mul", ["x", "w"]), ("b", "sin", ["a"]), ("c", "add", ["a", "x"]), ("d", "neg", ["b"])]

If only "c" is wanted, the lines for "b" and "d" can go. Write `prune`, which returns a new list of
just those lines that the `results`, a list of names, depend on, in their original order.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def prune(program, results):
    raise NotImplementedError

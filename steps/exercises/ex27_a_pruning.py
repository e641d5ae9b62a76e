"""27a (implement): Dead-code elimination

A recorded program is a list of lines (output, operation, inputs), in the order in which they ran.
Each output has a new name:

    [("a", "mul", ["x", "w"]), ("b", "sin", ["a"]), ("c", "add", ["a", "x"]), ("d", "neg", ["b"])]

If we need only "c", we can remove the lines for "b" and "d". Write `prune`. `results` is a list of
the names that we need. Return a new list with only the lines that they depend on, in the original
order.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def prune(program, results):
    raise NotImplementedError

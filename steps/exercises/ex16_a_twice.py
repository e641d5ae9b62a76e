"""16a (predict): Backward, twice

`backward` takes `create_graph` too. Someone tries for a second derivative like this:

    x = Variable(a)
    y = x**n
    y.backward(create_graph=True)
    slope = x.grad
    slope.backward()

Without running it, write what x.grad holds at the end, as plain arithmetic on a and n. Then write
what it would hold if `x.cleargrad()` came just before the last line.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def as_written(a, n):
    return ...


def with_clearing(a, n):
    return ...

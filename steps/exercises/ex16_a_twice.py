"""16a (predict): Calling backward twice

`backward` also accepts `create_graph`. Someone tries to compute a second derivative like this:

    x = Variable(a)
    y = x**n
    y.backward(create_graph=True)
    first = x.grad
    first.backward()

Answer without running the code. In `as_written`, write the final value of x.grad as a formula in a
and n. In `with_clearing`, write its value if `x.cleargrad()` is called just before the last line.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def as_written(a, n):
    return ...


def with_clearing(a, n):
    return ...

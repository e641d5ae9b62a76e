"""1b (repair): A step that does not suit every input

`slope` is the central difference with the best step that the chapter found. It gives ten good
digits near x = 1. Yet it says that the logarithm is flat at x = 1e12, where the slope is 1e-12, and
it gets few digits right at x = 1e8. Make it work for large x of either sign, and keep it working
for small x and at 0.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def slope(f, x):
    h = 1e-5
    return (f(x + h) - f(x - h)) / (2 * h)

"""4a (predict): Counting paths

A program starts from a leaf x. It runs `y = x`, and then it repeats `y = y * x + y` n times. Answer
two questions without running it, each with a formula in n.

- `paths(n)`: how many paths lead from the final y back to x? For n = 0, y is x, and this counts as
  one path.
- `links_followed(n)`: how many links does the backward pass follow, if it visits each Node once? A
  link leads from the result of an operation to one of its inputs.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def paths(n):
    return ...


def links_followed(n):
    return ...

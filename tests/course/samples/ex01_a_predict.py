"""1a (predict): A number that is used twice

Let y = a * b + a. Without running anything, write what a.grad is after y.backward(), as plain
arithmetic on the numbers a and b. Then say whether b.grad depends on b.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def gradient_of_a(a, b):
    return ...


B_MATTERS = ...  # True or False

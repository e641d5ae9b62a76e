"""11b (implement): Finding every Parameter once

Write `find_params(owner)`. It returns a list of the Parameters in the attributes of an Owner, in
the order in which it first finds them. An attribute can be a Parameter, another Owner, or a list. A
list can contain any of these, including other lists. Ignore all other values. If a Parameter can be
reached in two ways, return it only once.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

from dezero import Parameter


class Owner:
    def __init__(self, **attributes):
        vars(self).update(attributes)


def find_params(owner):
    raise NotImplementedError

"""11b (implement): Find every Parameter, once

Write `find_params(owner)`. It returns a list of the Parameters among the attributes of an Owner, in
the order in which it first meets them. An attribute may be a Parameter, another Owner, a list of
such things (or of further lists), or something else, which is to be ignored. A Parameter that can
be reached in two ways must come once.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

from dezero import Parameter


class Owner:
    def __init__(self, **attributes):
        vars(self).update(attributes)


def find_params(owner):
    raise NotImplementedError

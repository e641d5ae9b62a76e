"""11b (implement): Finding every Parameter once

One recursive function handles all three kinds of value. It detects repeats by identity, with `is`.
Two Parameters can have equal values, as new biases do, and still be different Parameters. If a
shared Parameter appeared twice, the update would subtract its gradient twice. That would double its
learning rate.
"""

from dezero import Parameter


class Owner:
    def __init__(self, **attributes):
        vars(self).update(attributes)


def find_params(owner):
    found = []

    def visit(value):
        if isinstance(value, Parameter):
            if not any(value is param for param in found):
                found.append(value)
        elif isinstance(value, Owner):
            visit(list(vars(value).values()))
        elif isinstance(value, list):
            for item in value:
                visit(item)

    visit(owner)
    return found

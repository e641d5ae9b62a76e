"""11b (implement): Find every Parameter, once

One recursive function deals with all three kinds of value. Repeats are recognized by identity: two
Parameters that happen to hold equal numbers, as new biases do, are still two. If a shared one came
twice, the update loop would subtract its gradient twice, and so double its rate.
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

"""The kinds of operation. A transformation needs one rule for each kind, not for each operation.

A class declares its kinds as in `class Neg(Function, kind="elementwise linear")`. A subclass does
not inherit them. An operation with no kind is still correct, but nothing is known about it.

    elementwise     each element of the output depends only on the same element of each input,
                    after broadcasting
    linear          the outputs are linear, over the real numbers, in all the inputs together,
                    except for indices and masks
    bilinear        the output is linear in the first input, and also in the second; a built-in
                    operation may have further inputs that only save work
    stacked         the last two axes of each input are a matrix, and the leading axes of inputs
                    and outputs number independent problems
"""

KINDS = frozenset(["elementwise", "linear", "bilinear", "stacked"])


def parse(declaration: str) -> frozenset[str]:
    kinds = frozenset(declaration.split())
    if not kinds <= KINDS:
        raise ValueError(f"kind is {declaration!r}. Choose from {sorted(KINDS)}, or omit it.")
    return kinds

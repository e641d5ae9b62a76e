import numpy as np

import dezero.functions as F

HINTS = [
    "In chapter 2, what was the result of a pass in which several inputs had a nonzero tangent?",
    "Evaluate the loss at x + h * v and at x - h * v. For by_backward, element i contributes its "
    "gradient times v[i].",
]


def check(exam):
    x, v = exam.rng.normal(size=(2, 3, 4))
    gradient, calls = np.cos(x), []

    def loss(x):
        calls.append(x)
        return F.sin(x).sum()

    rate = np.sum(gradient * v)
    mistakes = {
        "That changes every element by the same amount. Use v.": gradient.sum(),
        "Add the contributions of all the elements.": gradient * v,
        "That is the whole gradient. Combine it with v into one number.": gradient,
        "Use v as it is, without scaling it to length 1.": rate / np.linalg.norm(v),
        "The two points are 2h apart.": 2 * rate,
    }
    for name, most in [("by_nudging", 2), ("by_backward", 1)]:
        exam.stage(name)
        calls.clear()
        found = exam.function(name)(loss, x.copy(), v.copy())
        exam.same(found, rate, "The directional derivative", mistakes, atol=1e-7)
        exam.require(len(calls) == most, f"Calls of `loss`: {len(calls)}. It should take {most}.")


UNTOUCHED = "7faf89b3a94b"

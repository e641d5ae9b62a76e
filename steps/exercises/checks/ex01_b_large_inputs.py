import numpy as np

HINTS = [
    "Print 1e12 + 1e-5 == 1e12.",
    "Large floats are farther apart than small ones. The step should grow with the size of x, but"
    " it must never be 0.",
    "Multiply the step by the larger of 1 and abs(x).",
]


def check(exam):
    slope = exam.function("slope")
    exam.stage("ordinary inputs")
    x = exam.rng.uniform(0.5, 1.2)
    found = slope(np.sin, x)
    exam.require(  # before `same`, which would take a small error for a constant factor
        not (isinstance(found, float) and 1e-6 < abs(found / np.cos(x) - 1) < 0.2),
        f"The derivative of sin at {x:.3g} has lost digits. Near 1, the step of 1e-5 was right.",
    )
    exam.same(found, np.cos(x), f"The derivative of sin at {x:.3g}")

    def log_of_size(x):
        return np.log(abs(x))

    for sign, stage, advice in [
        (1, "large inputs", "For such a large x, most of the step is lost to rounding."),
        (-1, "negative inputs", "Use the absolute value of x, so that its sign has no effect."),
    ]:
        exam.stage(stage)
        x = sign * 10 ** exam.rng.uniform(11, 13)
        found = slope(log_of_size, x)
        exam.require(
            abs(found * x - 1) < 1e-5,
            f"The derivative of log|x| at {x:.3g} is {1 / x:.6g}, not {found:.6g}. {advice}",
        )

    exam.stage("small inputs")
    for x, advice in [
        (0.0, "A step that is proportional to x is 0 at x = 0. Give it a minimum size."),
        (1e-13, "Near 0 the step is too small to change exp(x). Give it a minimum size."),
        (-1.0, "Is your step 0 at x = -1? Use the absolute value of x."),
    ]:
        exam.if_raised(ZeroDivisionError, advice)
        with np.errstate(all="ignore"):
            found = slope(np.exp, x)
        exam.require(
            abs(found - np.exp(x)) < 1e-6,
            f"The derivative of exp at {x:g} is {np.exp(x):.7g}, not {found:.7g}. {advice}",
        )


UNTOUCHED = "83f0c0499c79"

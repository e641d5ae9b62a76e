import numpy as np

HINTS = [
    "Print 1e12 + 1e-5 == 1e12.",
    "Floats are further apart where they are larger. The step should grow with the size "
    "of x, but never become 0.",
    "Multiply the step by the larger of 1 and abs(x).",
]


def check(exam):
    slope = exam.function("slope")
    exam.stage("ordinary inputs")
    x = exam.rng.uniform(0.5, 1.2)
    found = slope(np.sin, x)
    exam.require(  # before `same`, which would take a small miss for a constant factor
        not (isinstance(found, float) and 1e-6 < abs(found / np.cos(x) - 1) < 0.2),
        f"The slope of sin at {x:.3g} has lost digits. Near 1, the step of 1e-5 was right.",
    )
    exam.same(found, np.cos(x), f"The slope of sin at {x:.3g}")

    def log_of_size(x):
        return np.log(abs(x))

    for sign, stage, advice in [
        (1, "large inputs", "Beside so large an x, most of the step is lost to rounding."),
        (-1, "negative inputs", "It is the size of x that matters, whatever its sign."),
    ]:
        exam.stage(stage)
        x = sign * 10 ** exam.rng.uniform(11, 13)
        found = slope(log_of_size, x)
        exam.require(
            abs(found * x - 1) < 1e-5,
            f"The slope of log|x| at {x:.3g} is {1 / x:.6g}, and you get {found:.6g}. {advice}",
        )

    exam.stage("small inputs")
    for x, advice in [
        (0.0, "A step in proportion to x vanishes at x = 0. Give it a least size."),
        (1e-13, "Near 0 the step is too small to change exp(x). Give it a least size."),
        (-1.0, "Does your step vanish at x = -1? Use the size of x, whatever its sign."),
    ]:
        exam.if_raised(ZeroDivisionError, advice)
        with np.errstate(all="ignore"):
            found = slope(np.exp, x)
        exam.require(
            abs(found - np.exp(x)) < 1e-6,
            f"The slope of exp at {x:g} is {np.exp(x):.7g}, not {found:.7g}. {advice}",
        )


UNTOUCHED = "83f0c0499c79"

import numpy as np

HINTS = [
    "Print 1e12 + 1e-5 == 1e12.",
    "Floats are further apart where they are larger. The step should grow with the size "
    "of x, but never become 0.",
    "Multiply the step by the larger of 1 and abs(x).",
]


def check(exam):
    slope = exam.function("slope")
    exam.values(slope, lambda f, x: np.cos(x), lambda: (np.sin, exam.rng.uniform(0.5, 1.2)))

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

    exam.stage("zero")
    advice = "A step in proportion to x vanishes at x = 0. Give it a least size."
    exam.if_raised(ZeroDivisionError, advice)
    with np.errstate(all="ignore"):
        found = slope(np.exp, 0.0)
    exam.require(abs(found - 1) < 1e-6, f"The slope of exp at 0 is 1, not {found:.7g}. {advice}")


UNTOUCHED = "83f0c0499c79"

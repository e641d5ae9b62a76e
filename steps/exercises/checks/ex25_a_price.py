import dezero
import dezero.functions as F

HINTS = [
    "The gap is D(distance) - D(0).",
    "For a positive a, the loss is a parabola in a. Where is its derivative zero?",
    "Solve -distance + 2 * weight * (a - 1) = 0.",
]


def measured(distance, weight):
    def loss(a):
        return -(a * distance - a * 0) + weight * (F.abs(a) - 1) ** 2

    return 1 - dezero.jacobian(loss)(1.0) / dezero.hessian(loss)(1.0)  # Newton, on a parabola


def check(exam):
    exam.predict(
        "best_slope",
        measured,
        lambda: (exam.rng.uniform(1, 4), exam.rng.uniform(0.5, 10)),
        {
            "That minimizes only the penalty. A larger a increases the gap.": lambda d, w: 1,
            "The derivative of a square has a factor of 2.": lambda d, w: 1 + d / w,
            "The critic maximizes the gap, so the loss has it with a minus sign.": lambda d, w: (
                1 - d / (2 * w)
            ),
        },
    )


UNTOUCHED = "8f2ad6b29784"

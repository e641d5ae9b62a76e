import numpy as np

HINTS = [
    "The gradient is right for one step, and wrong for two. What does the second step use?",
    "Follow the path from the length to the first angle, and from there to the second speed.",
    "A value that is computed from .data is a constant in the graph. Use F.sin.",
]


def reference(length, steps, sin=np.sin):
    angle, speed = 1.2, 0.0
    for _ in range(steps):
        speed -= 0.05 * 9.81 / length * sin(angle)
        angle += 0.05 * speed
    return angle


def check(exam):
    final_angle = exam.function("final_angle")

    def length():
        return np.array(exam.rng.uniform(0.5, 2))

    def linear(length, steps):
        return reference(length, steps, sin=lambda angle: angle)

    exam.values(
        final_angle,
        reference,
        lambda: (length(), int(exam.rng.integers(5, 15))),
        {"The sine is missing. It is close to the angle only for small angles.": linear},
        variables=True,
    )
    cut = (
        "The length changes each angle, and each angle changes the next speed. The graph has lost"
        " one of those connections. Look for a value that is taken out of the graph."
    )
    exam.derivatives(lambda x: final_angle(x, 8), lambda: (length(),), {"cut": cut})


UNTOUCHED = "e034ce28a6d2"

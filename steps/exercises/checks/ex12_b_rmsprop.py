import numpy as np

from dezero import Parameter, Variable

HINTS = [
    "self.squares.get(param, 0.0) gives the old s, or zero the first time.",
    "Store the new s back in the dict, and use the new one for the step.",
    "End with param.data -= self.lr * g / (np.sqrt(s) + 1e-8).",
]


def run(optimizer, starts, gradients):
    """The values of some Parameters after an update for each row of gradients."""
    params = [Parameter(start.copy()) for start in starts]
    optimizer.setup(params)
    for row in gradients:
        for param, g in zip(params, row):
            param.grad = Variable(g.copy())
        optimizer.update()
    return np.array([param.data for param in params])


def by_formula(p, gradients, lr, decay, remember=True, power=0.5):
    s = 0
    for g in gradients:
        s = decay * s * remember + (1 - decay) * g**2
        p = p - lr * g / (s**power + 1e-8)
    return p


def check(exam):
    RMSprop = exam.function("RMSprop")
    exam.get("RMSprop.update_one")
    settings = exam.rng.uniform(0.01, 0.1), exam.rng.uniform(0.7, 0.95)
    for stage, steps, count in [
        ("one step", 1, 1),
        ("several steps", 5, 1),
        ("two Parameters", 5, 2),
    ]:
        exam.stage(stage)
        p, gs = exam.rng.normal(size=(count, 3)), exam.rng.normal(size=(steps, count, 3))
        exam.same(
            run(RMSprop(*settings), p, gs),
            by_formula(p, gs, *settings),
            "The result of the updates",
            {
                "The Parameters did not change. Assign to `param.data`, not to `param`.": p,
                "s starts from zero at every step. Store it for the next one.": by_formula(
                    p, gs, *settings, remember=False
                ),
                "Divide by the square root of s.": by_formula(p, gs, *settings, power=1),
            },
            atol=1e-6,
        )

    exam.stage("edge cases")
    exam.same(
        run(RMSprop(*settings), p, 0 * gs),
        p,
        "The result for gradients of zero",
        {"That is 0 / 0. Add 1e-8 to the denominator.": p * np.nan},
    )


UNTOUCHED = "27fe97a597c7"

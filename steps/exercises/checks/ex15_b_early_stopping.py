import numpy as np

from dezero import Parameter

HINTS = [
    "Print best[0] at the end of every epoch. Does it change only when the loss improves?",
    "An update is `param.data -= ...`. Does that make a new array?",
    "Keep copies of the arrays. Copying the list is not enough.",
]


def check(exam):
    train = exam.function("train_with_early_stopping")
    for stage, best in [
        ("best in the middle", 3),
        ("best at the start", 0),
        ("best at the end", 5),
    ]:
        exam.stage(stage)
        weights, losses = exam.rng.normal(size=(6, 2, 3)), exam.rng.uniform(1, 2, 6)
        losses[best] = 0.5
        exam.same(
            outcome(train, weights, losses),
            weights[best],
            "The array of final weights",
            {
                "These are the last epoch's weights. Updates work in place, so they also changed "
                "the arrays that you kept.": weights[-1]
            },
        )


def outcome(train, weights, losses):
    """The weights that `train` leaves, when each epoch's weights and loss are as given."""
    params, epoch = [Parameter(0 * values) for values in weights[0]], -1

    def train_epoch():
        nonlocal epoch
        epoch += 1
        for param, values in zip(params, weights[epoch]):
            param.data[...] = values

    train(params, train_epoch, lambda: float(losses[epoch]), len(losses))
    return np.array([param.data for param in params])


UNTOUCHED = "cd07c790461f"

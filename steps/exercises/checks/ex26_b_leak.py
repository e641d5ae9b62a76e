import copy
import weakref

import numpy as np

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.optimizers import SGD

HINTS = [
    "Which names live on from one batch to the next, and what type has each?",
    "A Variable keeps alive everything that it was computed from.",
    "Add float(loss) to the total.",
]


class Watched(L.Linear):
    """Notes the most outputs of earlier calls that were still alive at the start of a call."""

    def __init__(self):
        super().__init__(1, dtype=float, in_size=3)
        self.earlier, self.most = [], 0

    def forward(self, x):
        self.most = max(self.most, sum(y() is not None for y in self.earlier))
        y = super().forward(x)
        self.earlier.append(weakref.ref(y))
        return y


def check(exam):
    epoch = exam.function("epoch")
    batches = [(exam.rng.normal(size=(4, 3)), exam.rng.normal(size=(4, 1))) for _ in range(8)]
    model = Watched()
    twin = copy.deepcopy(model)
    trainer = dezero.Trainer(twin, SGD(0.1))
    losses = [trainer.step(F.mean_squared_error(twin(x), t)) for x, t in batches]

    exam.stage("runs")
    mean = epoch(model, SGD(0.1).setup(model), batches)
    exam.stage("values")
    last = {"Only the last batch is counted.": losses[-1] / len(losses)}
    exam.same(mean, np.mean(losses), "The mean loss", last)
    exam.stage("memory")
    exam.require(
        model.most <= 2,
        f"The graphs of {model.most} earlier batches were still alive when a batch began. "
        "Something that outlives a batch is a Variable, and remembers how it was computed.",
    )


UNTOUCHED = "9bcd0899136c"

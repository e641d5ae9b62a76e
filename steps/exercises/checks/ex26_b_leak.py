import copy
import weakref

import numpy as np

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.optimizers import SGD

HINTS = [
    "Which variables are kept from one batch to the next? What is the type of each?",
    "A Variable keeps everything that it was computed from in memory.",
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
        f"The graphs of {model.most} earlier batches were still in memory when a batch began. "
        "A value that you keep between batches is a Variable, so it keeps its graph.",
    )


UNTOUCHED = "9bcd0899136c"

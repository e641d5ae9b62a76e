import copy

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.models import Sequential
from dezero.optimizers import SGD

HINTS = [
    "What does the model know about the signal when the second window begins?",
    "Between windows, the state should lose its history and keep its value.",
    "End each window with loss.unchain_backward().",
]


def reference(model, signal, between, fresh=True):
    model = copy.deepcopy(model)
    trainer, losses = dezero.Trainer(model, SGD(0.1)), []
    if fresh:
        model.reset_state()
    for start in range(0, 12, 3):
        steps = range(start, start + 3)
        loss = sum(F.mean_squared_error(model(signal[t]), signal[t + 1]) for t in steps)
        losses.append(trainer.step(loss))
        between(model, loss)
    return losses


def cut(model, loss):
    loss.unchain_backward()


def check(exam):
    learn = exam.function("learn")
    signal = exam.rng.normal(size=(13, 2, 1))
    model = Sequential(L.RNN(4, in_size=1, dtype=float), L.Linear(1, dtype=float))
    model(signal[-1]).unchain_backward()  # draws the weights, and leaves another signal's state
    expected = reference(model, signal, cut)
    mistakes = {
        "Each window starts from an empty state. It should keep its value.": reference(
            model, signal, lambda model, loss: model.reset_state()
        ),
        "The state keeps its history, so the graph grows with every window.": reference(
            model, signal, lambda model, loss: None
        ),
        "The first window uses the state of an earlier signal. Keep the first reset.": reference(
            model, signal, cut, fresh=False
        ),
    }
    exam.stage("runs")
    losses = learn(model, dezero.Trainer(model, SGD(0.1)), signal, 3)
    exam.stage("values")
    exam.same(losses, expected, "The list of losses", mistakes)


UNTOUCHED = "dfcb918cd611"

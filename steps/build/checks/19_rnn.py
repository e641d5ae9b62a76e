import numpy as np

from buildtrack.probes import initial_weights
from buildtrack.recurrent import follows_the_step

HINTS = [
    "The layer does not know the batch size until it is called. So let `self.h` be None for a "
    "state of zeros, and leave out the term with Wh in that case.",
    "`forward` stores the new Variable in `self.h`, and returns it. Do not store its `.data`: the "
    "Variable is the link from one time step to the next.",
    "`detach` returns `Variable(self.data)`. `detach_state` replaces `self.h` with "
    "`self.h.detach()`, unless it is None.",
]


def step(a, state):
    h = np.tanh(a)
    return h, state


def check(exam):
    exam.begin("RNN", "Variable.detach")
    exam.part("detach", at="Variable.detach")
    exam.get("Variable.detach")
    p = exam.numbers(3)
    x = exam.variable(p)
    y = x * x
    cut = y.detach()
    exam.same(exam.data(cut, "`y.detach()`"), p * p, "`y.detach()`")
    exam.require(
        cut.creator is None and y.creator is not None,
        "`y.detach()` should return a new Variable without a creator, and should not change y.",
    )
    (cut * x).backward()
    exam.same_grad(x, p * p, "the gradient of `(x * x).detach() * x`")

    exam.part("the parameters", at="RNN.__init__")
    initial_weights(exam, exam.get("RNN")(400, 100), Wx=(400, 100), Wh=(100, 100), b=(100,))
    follows_the_step(exam, "RNN", 1, step, {"The tanh is missing.": lambda a, state: (a, state)})

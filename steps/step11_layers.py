# %% [markdown]
# # 11. Who keeps the parameters?
#
# So far, you have. Each training loop had a list of the Variables to be changed, written by hand
# beside the formula that used them. The engine finds every gradient by itself, but a gradient
# changes nothing until someone subtracts it, and only the Variables on the list get that service.
#
# Here is a problem on which to see what that costs: 300 points on three arms of a spiral. Given a
# point, the network must say which arm it is on.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Parameter

x, t = dezero.datasets.get_spiral()
np.random.seed(0)
print("points", x.shape, "and their arms", t[:10], "...")


def train(predict, params):
    for _ in range(1500):
        loss = F.softmax_cross_entropy(predict(x), t)
        for param in params:
            param.cleargrad()
        loss.backward()
        for param in params:
            param.data -= 1.0 * param.grad.data
    accuracy = float(F.accuracy(predict(x), t))  # how often the right arm has the top score
    print(f"loss {loss:.2f}, accuracy {accuracy:.0%}")
    return accuracy


# %% [markdown]
# ## A list that falls behind
#
# Say that we began with one matrix product, found that straight lines cannot separate spirals, and
# put a layer of ten neurons, or *units*, in front of it. Such a layer is called *hidden*, since its
# outputs are not the answer. The edit touches three places: where the parameters are made, where
# they are used, and the list. We remember two.
#
# (A `Parameter` is a Variable in every respect. The class adds little but its name, which says
# "this one is to be trained".)

# %%
W1, b1 = Parameter(np.random.randn(2, 10) / np.sqrt(2)), Parameter(np.zeros(10))
W2, b2 = Parameter(np.random.randn(10, 3) / np.sqrt(10)), Parameter(np.zeros(3))


def by_hand(x):
    return F.tanh(x @ W1 + b1) @ W2 + b2


forgetful = train(by_hand, [W2, b2])

# %% [markdown]
# There is no error and no NaN. The loss has even fallen, from the $\log 3 = 1.10$ of a blind guess,
# and `gradcheck` would pass, since every gradient is right. Yet `W1` and `b1` still hold their
# first values. You might spend an afternoon on the learning rate before you looked at the list.
#
# ## Let the owner answer
#
# The list repeats something that the program knows already. If the parameters are attributes of
# the object that uses them, Python's `vars` can enumerate them. And if one of the attributes is
# another such object, we ask it the same question.


# %%
class Owner:
    def params(self):
        for value in vars(self).values():
            if isinstance(value, Parameter):
                yield value
            elif isinstance(value, Owner):
                yield from value.params()


class Affine(Owner):
    def __init__(self, inputs, outputs):
        self.W = Parameter(np.random.randn(inputs, outputs) / np.sqrt(inputs))
        self.b = Parameter(np.zeros(outputs))

    def __call__(self, x):
        return x @ self.W + self.b


class Pair(Owner):
    def __init__(self):
        self.hidden, self.out = Affine(2, 10), Affine(10, 3)

    def __call__(self, x):
        return self.out(F.tanh(self.hidden(x)))


print([param.shape for param in Pair().params()])

# %% [markdown]
# All four, and nobody wrote them down. From here on, *layer* means any function that owns its
# parameters, as chapter 5's row of neurons did. Layers nest, so a whole network is a layer too, and
# one call at the top reaches everything. (Why the weights are divided by a square root is the
# subject of chapter 14.)
#
# `dezero.Layer` is our `Owner` with two gaps closed. It looks inside lists, tuples and dicts, and
# it yields a Parameter once even if two layers share it, which would otherwise be updated twice.
# The search is `members` in `dezero/layers/base.py`. You define `forward`, and call the layer like
# a function. (Calling `super().__init__()` is customary, but not needed.) `dezero.Model` is a Layer
# that can also describe itself, and `L.Linear` is our `Affine`.


# %%
class Net(dezero.Model):
    def __init__(self):
        super().__init__()
        self.hidden = L.Linear(10)
        self.out = L.Linear(3)

    def forward(self, x):
        return self.out(F.tanh(self.hidden(x)))


np.random.seed(0)  # the same first weights as W1 and W2 had
model = Net()
print("before the first call:", model.hidden.W.data)
model(x)
print("after it:", model.hidden.W.shape)
model.summary(x)

# %% [markdown]
# `L.Linear` is told only its number of outputs. The number of inputs is one more fact that the
# program knows already, so the layer waits for its first input and draws `W` to fit. The table
# counts $2 \cdot 10 + 10$ numbers in the first layer and $10 \cdot 3 + 3$ in the second.
#
# Now the same training loop, with a list that cannot fall behind. To see what each network has
# learned, we ask it about every point of a fine grid, and colour the plane by its answers.

# %%
complete = train(model, list(model.params()))

across, up = np.meshgrid(np.linspace(-1.1, 1.1, 300), np.linspace(-1.1, 1.1, 300))
grid = np.column_stack([across.ravel(), up.ravel()])
colours = np.array(["tab:blue", "tab:orange", "tab:green"])

figure, axes = plt.subplots(1, 2, figsize=(9, 4.6), layout="constrained")
titles = [f"First layer forgotten: {forgetful:.0%}", f"Every parameter trained: {complete:.0%}"]
for ax, predict, title in zip(axes, [by_hand, model], titles):
    answers = predict(grid).data.argmax(axis=1).reshape(across.shape)
    ax.contourf(across, up, answers, levels=[-0.5, 0.5, 1.5, 2.5], colors=colours, alpha=0.25)
    ax.scatter(*x.T, c=colours[t], s=12)
    ax.set(title=title, aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
show(figure, "step11_boundaries")

# %% [markdown]
# The line where the colour changes is the *decision boundary*. On the left it cuts across the
# arms: the last layer can only mix ten random functions of the point, which are too gently curved
# for the job. On the right those were trained too, and the boundary winds between the arms.
#
# Two shorthands will save us writing such classes. In `dezero.models`, `MLP((10, 3), F.tanh)` is
# the same network as our `Net` (the letters stand for *multilayer perceptron*), and `Sequential(f,
# g, h)` applies any layers and functions one after another. Every layer also has `cleargrads()`,
# which does what the first inner loop of `train` does.

# %%
np.random.seed(0)
short = dezero.models.MLP((10, 3), F.tanh)
short(x)
assert [param.shape for param in short.params()] == [param.shape for param in model.params()]
assert sum(param.size for param in model.params()) == 63
assert forgetful < 0.8 and complete > 0.95

# %% [markdown]
# Count a network's parameters in `exercises/ex11_a_count.py`, close our `Owner`'s two gaps in
# `exercises/ex11_b_search.py`, and find a layer that cannot learn in
# `exercises/ex11_c_forgetful.py`.
#
# One line of `train` is still ours: subtract the gradient, times a rate. It took 1,500 steps to
# fit 63 numbers. Is straight downhill really the best way to go?

# %% [markdown]
# # 11. Parameters, layers and models
#
# In this chapter, you will learn how a framework finds all the weights of a network, so that
# training updates every one of them. It needs chapters 5, 8 and 10.
#
# The **parameters** of a network are the Variables that training changes: its weights and biases.
# In chapter 8, the training loop had a list of them, written by hand. The backward pass computes
# every gradient, but the loop updates only the Variables in that list. We will see what happens
# when the list is wrong.
#
# Our data is 300 points on the three arms of a spiral. Given a point, the network must say which
# arm it is on.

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
    accuracy = float(F.accuracy(predict(x), t))  # how often the right arm has the highest score
    print(f"loss {loss:.2f}, accuracy {accuracy:.0%}")
    return accuracy


# %% [markdown]
# ## An incomplete list of parameters
#
# Suppose that we began with one matrix product. Straight lines cannot separate the arms, so we add
# a layer of ten neurons, or **units**, before it. This is a **hidden layer**: its outputs go to
# another layer, and are not the network's answer.
#
# We must change the code in three places: where the parameters are created, where they are used,
# and the list. Suppose that we forget the list.
#
# A `Parameter` behaves like any other Variable. Its class marks it as a value to train.

# %%
W1, b1 = Parameter(np.random.randn(2, 10) / np.sqrt(2)), Parameter(np.zeros(10))
W2, b2 = Parameter(np.random.randn(10, 3) / np.sqrt(10)), Parameter(np.zeros(3))


def by_hand(x):
    return F.tanh(x @ W1 + b1) @ W2 + b2


incomplete = train(by_hand, [W2, b2])

# %% [markdown]
# There is no error and no NaN. The loss is even below $\log 3 = 1.10$, the loss of a model that
# gives each arm the same probability. A gradient check would pass, because every gradient is
# correct. But `W1` and `b1` still have their initial values, and the accuracy is poor. Such a
# mistake is hard to find.
#
# ## Finding the parameters automatically
#
# The list repeats information that the program already has. Let us store the parameters as
# attributes of the object that uses them. Then Python's `vars` can list them. If an attribute is
# another such object, we search that object too.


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
# The search finds all four parameters, and we wrote no list. From now on, a **layer** is any
# function that owns its parameters. Layers can contain layers, so a whole network is a layer too.
# The outermost layer is called the **model**. (Chapter 14 explains why we divide the weights by a
# square root.)
#
# `dezero.Layer` is our `Owner` with two improvements. It searches inside lists, tuples and dicts.
# And if two layers share a Parameter, it yields that Parameter only once, so that it is not updated
# twice. In PyTorch, the same class is `nn.Module`, and `params()` is `parameters()`.
#
# You define `forward`, and then call the layer like a function. Calling `super().__init__()` is
# usual, but not required. `dezero.Model` is a Layer that can also print a summary of itself.
# `L.Linear` is our `Affine`: the **linear layer** $xW + b$.


# %%
class Net(dezero.Model):
    def __init__(self):
        super().__init__()
        self.hidden = L.Linear(10)
        self.out = L.Linear(3)

    def forward(self, x):
        return self.out(F.tanh(self.hidden(x)))


np.random.seed(0)  # the same initial weights as W1 and W2 had
model = Net()
print("before the first call:", model.hidden.W.data)
model(x)
print("after it:", model.hidden.W.shape)
model.summary(x)

# %% [markdown]
# We gave `L.Linear` only its number of outputs. It takes the number of inputs from its first call,
# and creates `W` at that time. This is **lazy initialization**. The table counts $2 \cdot 10 + 10$
# numbers in the first layer, and $10 \cdot 3 + 3$ in the second.
#
# Now we run the same training loop with the complete list. To see what each network has learned, we
# classify every point of a fine grid, and color the plane by the answers.

# %%
complete = train(model, list(model.params()))

grid_x, grid_y = np.meshgrid(np.linspace(-1.1, 1.1, 300), np.linspace(-1.1, 1.1, 300))
grid = np.column_stack([grid_x.ravel(), grid_y.ravel()])
colors = np.array(["tab:blue", "tab:orange", "tab:green"])

figure, axes = plt.subplots(1, 2, figsize=(9, 4.6), layout="constrained")
titles = [f"First layer not trained: {incomplete:.0%}", f"Both layers trained: {complete:.0%}"]
for ax, predict, title in zip(axes, [by_hand, model], titles):
    answers = predict(grid).data.argmax(axis=1).reshape(grid_x.shape)
    ax.contourf(grid_x, grid_y, answers, levels=[-0.5, 0.5, 1.5, 2.5], colors=colors, alpha=0.25)
    ax.scatter(*x.T, c=colors[t], s=12)
    ax.set(title=title, aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
show(figure, "step11_boundaries")

# %% [markdown]
# The line where the color changes is the **decision boundary**. On the left, it crosses the arms.
# The last layer can only combine ten random functions of the point, and these are almost linear. A
# strongly curved boundary would need huge weights in that layer, and 1,500 steps do not reach them.
# On the right, those functions were trained too, and the boundary lies between the arms.
#
# ## Methods of a layer
#
# A layer can find its parameters, so one call can act on all of them.
#
# - `cleargrads()` clears all their gradients, like the first inner loop of `train`. PyTorch calls
#   this `zero_grad`.
# - `freeze()` stops the training of a layer on purpose, and `unfreeze()` starts it again. The
#   parameters of a **frozen** layer get no gradient. This is useful for **fine-tuning**, where you
#   take a trained network and train only some of its layers on new data.
# - `astype(dtype)` converts the parameters. They are float32 by default. A gradient check or a
#   precise calculation needs float64.

# %%
model.cleargrads()
model.hidden.freeze()
F.softmax_cross_entropy(model(x), t).backward()
has_gradient = [param.grad is not None for param in model.params()]
print("has a gradient:", has_gradient)

print("before astype:", model.out.W.dtype)
model.astype(np.float64)
print("after it:", model.out.W.dtype)

# %% [markdown]
# For common networks, you do not need to write a class. `dezero.models.MLP((10, 3), F.tanh)` is the
# same network as our `Net`. The name means **multilayer perceptron**: linear layers with an
# activation function, here tanh, between them. `dezero.models.Sequential(f, g, h)` applies any
# layers and functions in order.

# %%
mlp = dezero.models.MLP((10, 3), F.tanh)
mlp(x)
assert [param.shape for param in mlp.params()] == [param.shape for param in model.params()]
assert sum(param.size for param in model.params()) == 63
assert incomplete < 0.8 and complete > 0.95
assert has_gradient == [False, False, True, True]
assert all(param.dtype == np.float64 for param in model.params())

# %% [markdown]
# ## Summary
#
# - A parameter that is missing from the update list causes no error. The network only learns less.
# - A layer owns its parameters, and `params()` finds them by a recursive search of its attributes.
# - `L.Linear` creates its weights at the first call, when it knows the size of the input.
# - `cleargrads`, `freeze` and `astype` act on a layer and on all the layers inside it.
#
# ## Exercises
#
# - `exercises/ex11_a_count.py`: count the parameters of a network with a shared layer.
# - `exercises/ex11_b_search.py`: write a search that handles lists and shared Parameters.
# - `exercises/ex11_c_forgetful.py`: repair a network that cannot learn.
#
# ## Further reading
#
# - In stage 14 of the [build track](build/README.md), you write `Parameter` and `Layer` yourself.
# - The manual describes [layers and freezing](../docs/training.md#layers).
# - The search for parameters is `members` in [`dezero/layers/base.py`](../dezero/layers/base.py).
# - Goodfellow et al., *Deep Learning* (2016), is a textbook on the subjects of chapters 11 to 15.

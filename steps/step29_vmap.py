# %% [markdown]
# # 29. vmap and per-sample gradients
#
# A backward pass gives the gradient of a whole batch. Sometimes we need the gradient of each sample
# separately. In this chapter you will learn how `vmap` turns a function of one sample into a
# function of a batch, and how it gives all those gradients in one pass. You need chapter 7
# (broadcasting) and chapter 17 (functions that return derivatives).
#
# We fit a line to 200 points. The true line is $t = 2u - 1$, but ten targets were recorded wrongly.
# Each sample is $x = (u, 1)$, so the two weights are the slope and the intercept of the line. The
# function `loss` is written for **one** sample.

# %%
import operator

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero

np.random.seed(0)
us = np.random.uniform(-1, 1, 200)
xs = np.column_stack([us, np.ones(200)])  # (200, 2)
ts = 2 * us - 1 + 0.1 * np.random.randn(200)  # (200,)
faulty = np.argsort(us)[20:70:5]
ts[faulty] += 15


def loss(w, x, t):
    error = (w * x).sum() - t
    return error * error


w = dezero.Variable(np.array([1.0, 0.0]))

# %% [markdown]
# The faulty samples have large errors, so they have large gradients. We could limit their effect if
# we had the gradient of each sample's loss with respect to $w$. These are the **per-sample
# gradients**. For this loss we know their formula, $2\,(w \cdot x - t)\,x$, so we can check every
# result.
#
# ## Two obvious attempts
#
# NumPy code often works on a batch without any change. So first we pass the whole batch to `loss`.

# %%
errors = xs @ w.data - ts
exact_losses, exact_gradients = errors**2, 2 * errors[:, None] * xs

naive = loss(w, xs, ts)
print("shape:  ", naive.shape)
print("result: ", naive.data[:3].round(2))
print("correct:", exact_losses[:3].round(2))

# %% [markdown]
# The shape is correct and there is no error message, but the numbers are wrong. `.sum()` was meant
# to add two products. Here it also added over the 200 samples.
#
# The second attempt is a Python loop. `dezero.gradient(loss)` is a function that returns the
# gradient of `loss` with respect to its first argument. Because `w` is a Variable, each gradient
# has a graph. We count the Functions in those graphs to measure the work.


# %%
def graph_size(*ys):
    seen, waiting = set(), [y.creator for y in ys]
    while waiting:
        f = waiting.pop()
        if f is not None and f not in seen:
            seen.add(f)
            waiting += [x.creator for x in f.inputs]
    return len(seen)


looped = [dezero.gradient(loss)(w, x, t) for x, t in zip(xs, ts)]
print("correct:", np.allclose([g.data for g in looped], exact_gradients))
print("Functions for 1 sample:", graph_size(looped[0]), " for 200:", graph_size(*looped))

# %% [markdown]
# The loop is correct, but it calls every Function 200 times, on arrays of one or two numbers.
# Almost all of its time is the overhead of Python, as chapter 6 explained.
#
# ## Batching rules
#
# We want to run each operation once, on the whole batch. The first attempt failed because `sum` did
# not know that axis 0 is the index of the sample. So we write a class that knows this. A `Batched`
# value acts like one sample, but it stores all the samples along a hidden first axis, the **batch
# axis**.
#
# Each operation needs a **batching rule**, which says how to apply it to the stored array:
#
# - A sum over all axes of a sample is a sum over all stored axes except axis 0.
# - An elementwise operation needs only correct broadcasting. NumPy adds missing axes at the front.
#   We must add them *after* the batch axis, so that the batch axes of both operands stay at
#   position 0.
#
# This is operator overloading, as for the dual numbers of chapter 2.


# %%
class Batched:
    def __init__(self, stored):
        self.stored = stored  # (samples, *shape)
        self.shape = stored.shape[1:]  # the shape of one sample

    def sum(self):
        return Batched(self.stored.sum(axis=tuple(range(1, self.stored.ndim))))

    def __mul__(self, other):
        return elementwise(operator.mul, self, other)

    def __sub__(self, other):
        return elementwise(operator.sub, self, other)


def elementwise(operation, a, b):
    ndim = max(len(a.shape), len(b.shape))

    def aligned(x):
        missing = (1,) * (ndim - len(x.shape))
        return x.stored.reshape(len(x.stored), *missing, *x.shape)

    return Batched(operation(aligned(a), aligned(b)))


def our_vmap(f, in_axes):
    def mapped(*arguments):
        # A shared argument gets a batch axis of length 1, which broadcasts to every sample.
        stored = [x[None] if axis is None else x for x, axis in zip(arguments, in_axes)]
        return f(*map(Batched, stored)).stored

    return mapped


our_losses = our_vmap(loss, in_axes=(None, 0, 0))(w, xs, ts)
print("result: ", our_losses.data[:3].round(2))

# %% [markdown]
# The same `loss` now gives the correct numbers, and it was called only once. The name **vmap**
# means "vectorizing map". `in_axes` has one entry for each argument: 0 if its axis 0 is the batch
# axis, or `None` if all samples share it.
#
# Now we need the gradients. A backward pass from the sum of the losses adds all 200 gradients
# together, because all samples use the same `w` (chapter 4). We can avoid that addition: give each
# sample its own copy of `w`. Copy $i$ affects only loss $i$, so its gradient is the gradient of
# sample $i$.

# %%
copies = dezero.Variable(np.tile(w.data, (200, 1)))
total = our_vmap(loss, in_axes=(0, 0, 0))(copies, xs, ts).sum()
(ours,) = dezero.grad(total, [copies], create_graph=True)
print(ours.shape, "correct:", np.allclose(ours.data, exact_gradients))
print("Functions:", graph_size(ours))

# %% [markdown]
# ## dezero.vmap
#
# `dezero.vmap` uses the same idea, with batching rules for dezero's operations. It does not need
# our copies. A backward pass is made of ordinary Function calls (chapter 16), so the same rules
# also apply to it. Write the gradient for one sample, and then map it. `jax.vmap` and
# `torch.func.vmap` are used in the same way.

# %%
per_sample = dezero.vmap(dezero.gradient(loss), in_axes=(None, 0, 0))
gradients = per_sample(w, xs, ts)
print(gradients.shape, "correct:", np.allclose(gradients.data, exact_gradients))

sizes = {n: graph_size(per_sample(w, xs[:n], ts[:n])) for n in (2, 20, 200)}
print("Functions for each batch size:", sizes)

# %% [markdown]
# The number of Functions does not depend on the size of the batch. The arithmetic is the same as in
# the loop, but NumPy does it in a few calls. The cost is memory: the result has one gradient of
# every weight for every sample.
#
# ## Clipping each gradient
#
# **Per-sample gradient clipping** shortens every gradient that is longer than a limit, and keeps
# its direction. Then it takes the mean. No single sample can now have a large effect on an update.
# **Differential privacy** uses this step and added noise, so that a trained model shows little
# about any one sample. We use clipping to limit the effect of the faulty targets.


# %%
def fit(limit):
    w = np.zeros(2)
    for _ in range(150):
        g = per_sample(w, xs, ts)  # arrays go in, so an array comes out
        lengths = np.linalg.norm(g, axis=1, keepdims=True)
        w = w - 0.3 * np.mean(g / np.maximum(lengths / limit, 1), axis=0)
    return w


plain, clipped = fit(limit=np.inf), fit(limit=0.5)
print(f"slope and intercept: {plain.round(2)} without clipping, {clipped.round(2)} with it")

lengths = np.linalg.norm(per_sample(clipped, xs, ts), axis=1)
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for axes, heights in [(left, ts), (right, lengths)]:
    axes.scatter(us, heights, s=8, color="gray")
    axes.set_xticks([-1, 0, 1])
    axes.scatter(us[faulty], heights[faulty], s=24, color="tab:red", label="faulty target")
left.axline((0, plain[1]), slope=plain[0], color="tab:orange", label="without clipping")
left.axline((0, clipped[1]), slope=clipped[0], color="tab:blue", label="with clipping")
left.set(title="The fitted lines", xlabel="u", ylabel="target t")
left.legend()
right.axhline(0.5, color="tab:blue", linestyle=":", label="clipping limit")
right.set(title="Per-sample gradients", xlabel="u", ylabel="length", yscale="log")
right.legend()
show(figure, "step29_clipping")

# %% [markdown]
# Without clipping, ten points move the line far from the other 190. With clipping, the result is
# close to the true slope 2 and intercept -1. The right panel shows that the lengths of the
# gradients also identify the faulty samples.
#
# ## What a mapped function cannot do
#
# The function runs once for all samples, so it cannot take a different Python branch for each of
# them. `vmap` raises an error if you try. (Its message calls a sample an "example".) Instead,
# compute both branches, and let `np.where` choose for each sample. Like many NumPy functions, it
# also accepts Variables.

# %%
refused = False
try:
    dezero.vmap(lambda u: u if u > 0 else -u)(us)
except TypeError as error:
    refused = True
    print(error)

magnitudes = dezero.vmap(lambda u: np.where(u > 0, u, -u))(us)

assert naive.shape == exact_losses.shape and not np.allclose(naive.data, exact_losses)
assert np.allclose(our_losses.data, exact_losses)
assert np.allclose(ours.data, exact_gradients) and np.allclose(gradients.data, exact_gradients)
assert graph_size(*looped) == 200 * graph_size(looped[0])
assert sizes[2] == sizes[200] < 20
assert np.allclose(plain, np.linalg.lstsq(xs, ts)[0]) and abs(plain[0] - 2) > 1
assert np.allclose(clipped, [2, -1], atol=0.1)
assert set(np.argsort(lengths)[-10:]) == set(faulty)
assert refused and np.allclose(magnitudes, np.abs(us))

# %% [markdown]
# ## Summary
#
# - A function of one sample can give wrong numbers on a batch, with no error message. A Python loop
#   is correct, but it repeats every operation for every sample.
# - `vmap` calls the function once. A batching rule applies each operation to all samples, and keeps
#   the batch axis separate.
# - `vmap(gradient(loss), in_axes=(None, 0, 0))` gives per-sample gradients in one forward pass and
#   one backward pass.
# - Inside a mapped function, choose with `np.where`, not with `if`.
#
# ## Exercises
#
# - `exercises/ex29_a_shapes.py`: predict the shapes that `vmap` returns.
# - `exercises/ex29_b_batching_rules.py`: write the batching rules of a sum and of a product.
# - `exercises/ex29_c_clipping.py`: repair a function that clips the wrong gradient.
#
# ## Further reading
#
# - The manual on [vmap](../docs/transformations.md#vmap), and on
#   [functional_call](../docs/calculus.md#a-model-as-a-function-of-its-parameters), which you need
#   for the per-sample gradients of a network.
# - dezero's batching rules are in [rules.py](../dezero/calculus/batching/rules.py).
# - James Bradbury and others, *JAX: composable transformations of Python+NumPy programs*, 2018.

# %% [markdown]
# # 16. Can backward be differentiated?
#
# A second derivative is the derivative of a derivative. We have a machine that takes derivatives,
# so let us run it twice. Chapter 9 did that in passing, and now we shall see how it works. For
# $y = x^3$ at $x = 3$, we expect $3x^2 = 27$, and then $6x = 18$.
#
# `dezero.grad(y, x)` is the handiest form for this. It runs the same sweep as `y.backward()`, but
# returns the gradients in a list, one for each Variable that you ask about, and leaves every
# `.grad` alone. So there is nothing to clear between one sweep and the next.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
from dezero import Variable, grad

x = Variable(3.0, "x")
(slope,) = grad(x**3, x)
print("slope:", slope, "made by", slope.creator)
try:
    grad(slope, x)
except RuntimeError as error:
    print(error)

# %% [markdown]
# The slope is right, but it is a bare 27. It has no creator, and so no record that it came from
# $x$. There is nothing to sweep.
#
# ## The sweep is a computation too
#
# How was the 27 made? Each Function's `backward` multiplied a few things together. Here is the one
# for the sine, from `Sin` in `dezero/functions/elementwise.py`:
#
# ```python
# def backward(self, gy):
#     return gy * cos(self.inputs[0])
# ```
#
# `gy` and the input are Variables, and that `cos` is the library's own. So this line is a forward
# computation like any other, and would build a graph like any other. It usually does not, because
# the engine runs the sweep as if under `no_grad`, to save time and memory. `create_graph=True`
# leaves the recording on. No other machinery is involved.

# %%
(slope,) = grad(x**3, x, create_graph=True)
(curvature,) = grad(slope, x)
print("slope:", slope, "curvature:", curvature)

x = Variable(1.0, "x")
y = F.sin(x) * x
(gx,) = grad(y, x, create_graph=True)
y.name, gx.name = "y", "dy/dx"
show(dezero.draw([y, gx]), "step16_gradient_graph")

# %% [markdown]
# The picture is of $y = x \sin x$, with what the backward pass added in purple. Start from the
# dashed 1 that seeds the sweep, and you can read off the product rule: one path multiplies it by
# $\sin x$, the other by $x$ and then by $\cos x$, and an `Add` joins them. The purple part is a
# program for $\sin x + x \cos x$. It hangs from the same $x$, and even reuses the forward pass's
# sine. (The `Copy` only gives you an array of your own.) A sweep from its end gives the second
# derivative.
#
# That sweep can be recorded in its turn. Since every `backward` is written with operations that
# have a `backward`, we never run out.
#
# ## Six times over
#
# If `y` is an array, `grad` differentiates its sum. When each element of `y` depends on only its
# own element of `x`, that gives the derivative at every point at once, so one sweep draws a whole
# curve. We count the Functions in each graph as we go.


# %%
def count_functions(y):
    seen, waiting = set(), [y]
    while waiting:
        f = waiting.pop().creator
        if f is not None and f not in seen:
            seen.add(f)
            waiting.extend(f.inputs)
    return len(seen)


x = Variable(np.linspace(-3, 3, 401))
derivatives = [F.tanh(x)]
for _ in range(6):
    derivatives += grad(derivatives[-1], x, create_graph=True)

counts = [count_functions(derivative) for derivative in derivatives]
print("Functions in the graph, by order:", counts)

figure, axes = plt.subplots(2, 3, figsize=(10, 5), sharex=True, layout="constrained")
for order, ax in enumerate(axes.flat, start=1):
    ax.axhline(0, color="0.85")
    ax.plot(x.data, derivatives[order].data)
    ax.set_title(f"Derivative {order} of tanh")
show(figure, "step16_tanh")

# %% [markdown]
# Each curve crosses zero where the one before it has a peak or a trough. The counts show the price:
# a sweep adds a few Functions for each one that it passes, so the graph soon more than doubles with
# each order. Second and third derivatives are cheap enough for daily use. Twentieth ones are not.
#
# We can check all six without the engine. With $y = \tanh x$ we have $y' = 1 - y^2$. So if one
# derivative is a polynomial $P(y)$, the chain rule makes the next $P'(y)\,(1 - y^2)$, and NumPy can
# do that algebra.

# %%
P = np.polynomial.Polynomial([0, 1])
errors = []
for derivative in derivatives[1:]:
    P = P.deriv() * np.polynomial.Polynomial([1, 0, -1])
    errors.append(np.abs(derivative.data - P(np.tanh(x.data))).max())
print(f"largest error in six orders: {max(errors):.0e}")

# %% [markdown]
# ## Cutting the link
#
# All this rests on a promise: that `backward` computes with Variables. Chapter 9's `UsesData` broke
# it. To the graph an array is a constant, so the slope came out right, with no link to $x$, and its
# share of the second derivative was silently zero.
#
# Now and then a cut is what you want, to treat some result as a given number. Say so with
# `dezero.constant(v)`, which the error message above offered. It has the values of `v`, and lets no
# gradient through. Take the slope of $x^3$ at 3 once more, and multiply it by $x$.

# %%
x = Variable(3.0)
(first,) = grad(x**3, x, create_graph=True)
(linked,) = grad(first * x, x)
(cut,) = grad(dezero.constant(first) * x, x)
print(f"slope of the product: {linked:g} with the link, {cut:g} without it")

# %% [markdown]
# The two products have the same value. But to the graph, the first is $3x^2 \cdot x$, with the
# slope $9x^2$, and the second is just $27x$. A value does not tell you what its derivative will be.
# That depends on how it was made.

# %%
assert float(slope) == 27 and float(curvature) == 18
assert max(errors) < 1e-9
assert counts[6] > 8 * counts[3]
assert float(linked) == 81 and float(cut) == 27

# %% [markdown]
# `exercises/ex16_a_twice.py` shows why we used `grad` rather than `backward`, and
# `exercises/ex16_b_saved.py` breaks the promise in a less obvious way.
#
# With one input, the second derivative is a number. With many, each slope can change with each
# input, and there is a whole table of them. What could we do with it?

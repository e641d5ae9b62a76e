# %% [markdown]
# # 16. Higher-order derivatives
#
# In this chapter, you will learn how the backward pass can record a graph of its own, so that we
# can differentiate a gradient. You will also learn two ways to stop a graph from being recorded or
# followed. It needs chapters 1 to 4 and 6 to 9.
#
# A second derivative is the derivative of a derivative. The second and all later derivatives are
# called **higher-order derivatives**. The backward pass computes a derivative, so let us run it
# twice. For $y = x^3$ at $x = 3$, we expect $3x^2 = 27$, and then $6x = 18$.
#
# We use `dezero.grad(y, x)`, which is `torch.autograd.grad` in PyTorch. It runs the same backward
# pass as `y.backward()`. But it returns the gradients in a list, with one for each Variable that
# you ask for. It does not change any `.grad`, so there is nothing to clear between two passes.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show, show_steps

import dezero
import dezero.functions as F
from dezero import Variable, grad

x = Variable(3.0, "x")
(first,) = grad(x**3, x)
print("first derivative:", first, "with the creator", first.creator)
try:
    grad(first, x)
except RuntimeError as error:
    print(error)

# %% [markdown]
# The first derivative is correct, but it is only the number 27. It has no creator, so nothing
# records that it came from $x$. The second backward pass has no graph to follow.
#
# ## Computing without a graph
#
# Why is there no graph? A graph keeps its intermediate values in memory, and it takes time to
# build. Often we do not need one, so dezero can turn the recording off. Inside
# `with dezero.no_grad():`, operations compute the same values, but their results have no creator.

# %%
with dezero.no_grad():
    unrecorded = x**3
print("under no_grad:", unrecorded, "with the creator", unrecorded.creator)

# %% [markdown]
# By default, the backward pass runs in this mode too. That is why our 27 has no creator.
#
# ## Recording the backward pass
#
# The backward pass calls the `backward` method of each Function. This is the one for the sine, from
# dezero's class `Sin`:
#
# ```python
# def backward(self, gy):
#     return gy * cos(self.inputs[0])
# ```
#
# Here `gy` and the input are Variables, not arrays, and `cos` is dezero's own function. So this
# line is an ordinary computation on Variables. If the recording is on, it builds a graph like any
# other computation. The option `create_graph=True` keeps the recording on during the backward pass.
# Nothing else is needed.

# %%
(first,) = grad(x**3, x, create_graph=True)
(second,) = grad(first, x)
print("first derivative:", first, "second derivative:", second)

x = Variable(2.0, "x")
y = F.sin(x) * x
(gx,) = grad(y, x, create_graph=True)
y.name, gx.name = "y", "dy/dx"
show(dezero.draw([y, gx]), "step16_gradient_graph")

# %% [markdown]
# The picture shows the graph of $y = x \sin x$ at $x = 2$. The purple nodes were added by the
# backward pass. That pass starts from the dashed 1, and you can see the product rule in it. One
# path multiplies the 1 by $\sin x$. The other multiplies it by $x$, and then by $\cos x$. An `Add`
# joins them. (The `Copy` only gives the result its own array.)
#
# So the purple part is a program that computes $\sin x + x \cos x$. It starts from the same $x$,
# and it reuses the sine of the forward pass.
#
# A backward pass from `dy/dx` gives the second derivative. You can follow that pass, one Function
# at a time, in the stepper that the next cell makes. Watch the gradient of $x$. It receives three
# contributions: $\cos x$ through `Sin`, $\cos x$ through a `Mul`, and $-x \sin x$ through `Cos`.

# %%
show_steps(dezero.draw(gx), "step16_steps")

(gxx,) = grad(gx, x)
by_hand = 2 * np.cos(2) - 2 * np.sin(2)
print(f"second derivative: {gxx:.4f}, and 2 cos x - x sin x = {by_hand:.4f}")

# %% [markdown]
# ## Derivatives of any order
#
# We can record the second backward pass too. Every `backward` is written with operations that have
# their own `backward`, so we can repeat this as often as we like.
#
# If `y` is an array, `grad` differentiates the sum of its elements. Suppose that each element of
# `y` depends only on the matching element of `x`. Then one backward pass gives the derivative at
# every point. We use this to draw six derivatives of tanh, and we count the Functions in each
# graph.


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
print("Functions in the graph, for orders 0 to 6:", counts)

figure, axes = plt.subplots(2, 3, figsize=(10, 5), sharex=True, layout="constrained")
for order, ax in enumerate(axes.flat, start=1):
    ax.axhline(0, color="0.85")
    ax.plot(x.data, derivatives[order].data)
    ax.set_title(f"Derivative {order} of tanh")
show(figure, "step16_tanh")

# %% [markdown]
# Each curve crosses zero where the previous curve has a maximum or a minimum. The counts show the
# cost. A backward pass adds a few Functions for each Function that it visits, so the graph soon
# more than doubles with each order. Second and third derivatives are cheap, but a twentieth
# derivative is not. [Chapter 30](step30_taylor_mode.py) introduces Taylor mode, whose cost grows
# much more slowly.
#
# We can check all six derivatives without dezero. For $y = \tanh x$, we have $y' = 1 - y^2$. So if
# one derivative is a polynomial $P(y)$, the chain rule gives $P'(y)\,(1 - y^2)$ for the next. NumPy
# can compute these polynomials.

# %%
P = np.polynomial.Polynomial([0, 1])
errors = []
for derivative in derivatives[1:]:
    P = P.deriv() * np.polynomial.Polynomial([1, 0, -1])
    errors.append(np.abs(derivative.data - P(np.tanh(x.data))).max())
print(f"largest error in six orders: {max(errors):.0e}")

# %% [markdown]
# ## Detaching a value
#
# All of this requires that every `backward` computes with Variables. The class `UsesData` in
# chapter 9 used an array instead. The graph treats an array as a constant. So the first derivative
# was correct, but it had no connection to $x$. Its contribution to the second derivative was zero,
# and there was no error.
#
# Sometimes you do want to treat a result as a constant. `v.detach()` has the same values as `v`,
# but no gradient passes through it. We say that it is **detached** from the graph.
# `dezero.constant(v)`, from the error message above, does the same. The name is also `detach` in
# PyTorch, and it is `stop_gradient` in JAX.
#
# For example, take the derivative of $x^3$ at 3 again, and multiply it by $x$.

# %%
x = Variable(3.0)
(first,) = grad(x**3, x, create_graph=True)
(connected,) = grad(first * x, x)
(detached,) = grad(first.detach() * x, x)
print(f"derivative of the product: {connected:g}, and with detach: {detached:g}")

# %% [markdown]
# Both products have the same value. But in the graph, the first is $3x^2 \cdot x$, whose derivative
# is $9x^2$. The second is only $27x$. So the derivative of a Variable depends on how it was
# computed, and not only on its value.

# %%
assert float(first) == 27 and float(second) == 18
assert unrecorded.creator is None
assert np.isclose(float(gxx), by_hand)
assert max(errors) < 1e-9
assert counts[6] > 8 * counts[3]
assert float(connected) == 81 and float(detached) == 27

# %% [markdown]
# ## Summary
#
# - The backward pass is an ordinary computation on Variables. `create_graph=True` records its
#   graph.
# - A gradient with a graph can be differentiated again, to any order. The graph grows quickly.
# - A `backward` that computes with arrays can give correct first derivatives and wrong second ones.
# - `no_grad()` turns the recording off for a block of code. `detach()` makes one value a constant.
#
# ## Exercises
#
# - `exercises/ex16_a_twice.py`: predict what happens if you use `backward` twice instead of `grad`.
# - `exercises/ex16_b_saved.py`: repair a Function whose second derivative is zero.
#
# ## Further reading
#
# - In the [build track](build/README.md), you write `no_grad` in stage 8, and `create_graph` in
#   stage 10.
# - The manual describes [the stepper](../docs/pictures.md#stepping-through-a-backward-pass) and
#   [Taylor mode](../docs/transformations.md#taylor-mode).
# - `grad` is in [`dezero/core/autograd.py`](../dezero/core/autograd.py), and `Sin` is in
#   [`dezero/functions/elementwise.py`](../dezero/functions/elementwise.py).
# - Nocedal and Wright, *Numerical Optimization* (2006), covers first and second derivatives by
#   automatic differentiation.

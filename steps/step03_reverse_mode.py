# %% [markdown]
# # 3. All slopes in one pass?
#
# Here is the smallest part of a neural network, a *neuron*. It multiplies each of its inputs by a
# *weight*, adds the products and a *bias*, and squashes the sum into the range from -1 to 1:
#
# $$y = \tanh(x_1 w_1 + x_2 w_2 + b).$$
#
# The hyperbolic tangent is an S-shaped curve, steepest at 0 and flat far from it. Its derivative
# can be had from its value: if $y = \tanh s$, then $dy/ds = 1 - y^2$.
#
# We take $x_1 = 2$, $w_1 = -3$, $x_2 = 0$, $w_2 = 1$, and a bias of about 6.88, picked so that the
# slopes come out round. Five numbers go in, so dual numbers would need five passes. With $s$ for
# the sum inside the tanh, each pass would follow the chain rule, and multiply the slope of $s$ for
# its own input by $dy/ds$. Let us write those products down.

# %%
import math

from pictures import show

import dezero
import dezero.functions as F

given = {"x1": 2.0, "w1": -3.0, "x2": 0.0, "w2": 1.0, "b": 6.8813735870195432}

s = given["x1"] * given["w1"] + given["x2"] * given["w2"] + given["b"]
dy_ds = 1 - math.tanh(s) ** 2
ds_dinput = {"x1": given["w1"], "w1": given["x1"], "x2": given["w2"], "w2": given["x2"], "b": 1.0}

for name, ds in ds_dinput.items():
    print(f"dy/d{name:2} = ds/d{name:2} * dy/ds = {ds:4} * {dy_ds:.1f} = {ds * dy_ds:4.1f}")

# %% [markdown]
# The factor 0.5 is in every row. Five passes would find it five times, and if the neuron fed a
# hundred further operations, each pass would go through all of those as well. The routes from the
# inputs to the output begin differently but *end* alike. To share the work, we should start from
# the end.
#
# ## Turning the question round
#
# Forward mode asks of every intermediate result, "how fast do you change when this input does?"
# Ask instead, "how fast does the output change when *you* do?" For a result $a$, the answer is
# $\partial y / \partial a$. We call it the *gradient of $a$*, or `a.grad`. The name is the usual
# one, though a little loose: it is the slope of the final output with respect to $a$.
#
# The output's own gradient is 1. And if $c$ was computed directly from $a$, the chain rule says
#
# $$\frac{\partial y}{\partial a}
#   = \frac{\partial y}{\partial c} \cdot \frac{\partial c}{\partial a}.$$
#
# The last factor concerns just one operation, so call it the *local slope*. In words: **the
# gradient of an input is the gradient of the result times the local slope.** That carries us one
# step back, and by repeating it we reach every input.
#
# | Operation | Local slope for $a$ | Local slope for $b$ |
# |---|---|---|
# | $c = a + b$ | $1$ | $1$ |
# | $c = a b$ | $b$ | $a$ |
# | $c = \tanh a$ | $1 - c^2$ | |
#
# There is a price. We cannot start from the end until the program has got there, and by then an
# ordinary program has forgotten how it came. So each result must remember what it was made from.
#
# ## Numbers that remember
#
# A `Node` holds a value and its *links*: one pair for each input of the operation that made it,
# giving that input and the local slope. The numbers that we start from have no links, and are
# called *leaves*.


# %%
class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links
        self.grad = 0.0

    def __add__(self, other):
        return Node(self.value + other.value, [(self, 1.0), (other, 1.0)])

    def __mul__(self, other):
        return Node(self.value * other.value, [(self, other.value), (other, self.value)])


def tanh(a):
    value = math.tanh(a.value)
    return Node(value, [(a, 1 - value**2)])


x1, w1, x2, w2, b = leaves = [Node(value) for value in given.values()]
y = tanh(x1 * w1 + x2 * w2 + b)
print(f"y = {y.value:.4f}")

# %% [markdown]
# That was the *forward pass*. It gave 0.7071, as plain floats would have, and it left behind a
# web of Nodes and links called the *computational graph*. We did not have to describe the graph
# beforehand. It is a trace of whatever Python happened to do, loops and branches included, which
# is why this style is called *define-by-run*.
#
# The *backward pass* is the sentence in bold, applied along every link.


# %%
def backward(node, grad=1.0):
    node.grad = grad
    for source, slope in node.links:
        backward(source, grad * slope)


backward(y)
for name, leaf in zip(given, leaves):
    print(f"{name:2}  value {leaf.value:7.4f}  grad {leaf.grad:4.1f}")

# %% [markdown]
# These are the five slopes of our first table, from one pass forward and one pass back. The
# backward pass did one multiplication for each link, so it cost about as much as the forward pass,
# and that would be as true of a million inputs as it is of five. This is *reverse mode* automatic
# differentiation, known in deep learning as *backpropagation*.
#
# ## The same neuron in dezero
#
# `dezero` calls its Node a `Variable`, and keeps mathematical functions in `dezero.functions`,
# which we import as `F`. It normally discards the gradients of intermediate results, to save
# memory. We ask it to retain them, so that it can draw them, and we give the Variables names to
# label the picture.

# %%
variables = {name: dezero.Variable(value, name) for name, value in given.items()}
total = variables["x1"] * variables["w1"] + variables["x2"] * variables["w2"] + variables["b"]
output = F.tanh(total)
total.name, output.name = "s", "y"
output.backward(retain_grad=True)

show(dezero.draw(output), "step03_neuron")

# %% [markdown]
# The orange boxes are numbers, each with its value and its gradient, and the blue ones are the
# operations between them. Follow the values along the arrows, and then the gradients against them.
#
# - `y` starts with the gradient 1.
# - **Tanh scales it**, by $1 - 0.7071^2 = 0.5$. Had `s` been far from 0, where the curve is flat,
#   almost nothing would have got through.
# - **An addition copies it.** Both local slopes are 1, so the same 0.5 reaches `b` and both
#   products.
# - **A multiplication gives each factor the gradient times the other factor.** So `x1` gets
#   $0.5 \times (-3) = -1.5$, and `w1` gets $0.5 \times 2 = 1.0$.
# - `w2` gets 0. It is multiplied by an input of 0, so changing it would change nothing.
#
# A gradient is a prediction, and we can test it. That of `x1` says that raising `x1` by 0.001
# should lower `y` by 0.0015.

# %%
nudged = tanh(Node(x1.value + 0.001) * w1 + x2 * w2 + b)
print(f"predicted {x1.grad * 0.001:.5f}, observed {nudged.value - y.value:.5f}")

# %% [markdown]
# So it does. The table that we made by hand, our engine and `dezero` all agree.

# %%
assert round(y.value, 4) == 0.7071
assert math.isclose(x1.grad, -1.5) and math.isclose(w1.grad, 1.0)
assert math.isclose(nudged.value - y.value, x1.grad * 0.001, rel_tol=0.01)
for name, leaf in zip(given, leaves):
    assert math.isclose(leaf.grad, ds_dinput[name] * dy_ds)
    assert math.isclose(leaf.grad, float(variables[name].grad))

# %% [markdown]
# Do a backward pass on paper in `exercises/ex03_a_by_hand.py`, and give the engine two new
# operations in `exercises/ex03_b_operations.py`.
#
# Look once more at the picture: exactly one arrow leaves each number on the way to `y`. Our
# `backward` depends on that, without saying so. What happens when a number is used twice, as in
# `x * x`?

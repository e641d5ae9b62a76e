# %% [markdown]
# # 3. Reverse mode
#
# In this chapter you will learn to compute a whole gradient with one forward pass and one backward
# pass. You need chapters 1 and 2.
#
# The smallest part of a neural network is a **neuron**. It multiplies each input by a **weight**,
# and adds the products. To this **weighted sum** it adds a **bias**. Then it applies a nonlinear
# function, called the **activation function**. Ours is tanh, which maps every number into the range
# from -1 to 1:
#
# $$y = \tanh(x_1 w_1 + x_2 w_2 + b).$$
#
# The graph of tanh has the shape of an S. It is steepest at 0, and almost flat far from 0. We can
# compute its derivative from its value: if $y = \tanh s$, then $dy/ds = 1 - y^2$.
#
# We take $x_1 = 2$, $w_1 = -3$, $x_2 = 0$, $w_2 = 1$ and $b \approx 6.88$. This bias makes the
# derivatives simple numbers. The neuron and its numbers are the example in Andrej Karpathy's
# micrograd lecture.
#
# There are five inputs, so forward mode needs five passes. Let $s$ be the sum inside the tanh. Each
# pass uses the chain rule: it multiplies the derivative of $s$ with respect to one input by
# $dy/ds$. Here are the five products.

# %%
import math

from pictures import show, show_steps

import dezero
import dezero.functions as F

given = {"x1": 2.0, "w1": -3.0, "x2": 0.0, "w2": 1.0, "b": 6.8813735870195432}

s = given["x1"] * given["w1"] + given["x2"] * given["w2"] + given["b"]
dy_ds = 1 - math.tanh(s) ** 2
ds_dinput = {"x1": given["w1"], "w1": given["x1"], "x2": given["w2"], "w2": given["x2"], "b": 1.0}

for name, ds in ds_dinput.items():
    print(f"dy/d{name:2} = ds/d{name:2} * dy/ds = {ds:4} * {dy_ds:.1f} = {ds * dy_ds:4.1f}")

# %% [markdown]
# The factor 0.5 is in every row, and five passes would compute it five times. If a hundred more
# operations followed the neuron, each pass would also repeat all of those. The paths from the
# inputs to the output have different beginnings, but the same *end*. To share the work, we should
# start from the end.
#
# ## The chain rule, from the output to the inputs
#
# Forward mode computes the derivative of *every result* with respect to *one input*. Now we compute
# the derivative of *one output* with respect to *every result*. For a result $a$, that is
# $\partial y / \partial a$. It is usually called the **gradient of $a$**, and stored in `a.grad`.
# Remember that this short name means the derivative of the final output with respect to $a$.
#
# The gradient of the output is 1. If $c$ was computed directly from $a$, the chain rule says
#
# $$\frac{\partial y}{\partial a}
#   = \frac{\partial y}{\partial c} \cdot \frac{\partial c}{\partial a}.$$
#
# The last factor depends on only one operation. It is called the **local derivative**. In words:
# **the gradient of an input is the gradient of the result times the local derivative.** This rule
# goes back by one operation. By repeating it, we reach every input.
#
# | Operation | Local derivative for $a$ | Local derivative for $b$ |
# |---|---|---|
# | $c = a + b$ | $1$ | $1$ |
# | $c = a b$ | $b$ | $a$ |
# | $c = \tanh a$ | $1 - c^2$ | |
#
# This method needs memory. We can start from the end only after the program has finished, and an
# ordinary program does not keep a record of its operations. So each result must store its inputs.
#
# ## Recording the operations
#
# A `Node` holds a value and its *links*. There is one link for each input of the operation that
# computed the value. A link is a pair: the input, and the local derivative. The Nodes that we start
# from have no links, and are called **leaves**.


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
# That was the **forward pass**. It gave 0.7071, as plain floats would. It also built a structure of
# Nodes and links, called the **computational graph**. We did not describe the graph in advance. It
# records the operations that Python ran, including those in loops and branches. This style is
# called **define-by-run**.
#
# The **backward pass** applies the chain rule to every link, starting from the output.


# %%
def backward(node, grad=1.0):
    node.grad = grad
    for source, local_derivative in node.links:
        backward(source, grad * local_derivative)


backward(y)
for name, leaf in zip(given, leaves):
    print(f"{name:2}  value {leaf.value:7.4f}  grad {leaf.grad:4.1f}")

# %% [markdown]
# These are the five derivatives that we computed by hand. The backward pass did one multiplication
# for each link, so it cost about as much as the forward pass. That is also true for a million
# inputs. This method is **reverse mode** automatic differentiation. In deep learning it is called
# **backpropagation**.
#
# ## The same neuron in dezero
#
# In `dezero`, the class that corresponds to our Node is `Variable`. The mathematical functions are
# in `dezero.functions`, which we import as `F`. To save memory, dezero normally discards the
# gradients of intermediate results. We keep them with `retain_grad=True`, so that the picture can
# show them. The names of the Variables are labels for the picture.

# %%
variables = {name: dezero.Variable(value, name) for name, value in given.items()}
total = variables["x1"] * variables["w1"] + variables["x2"] * variables["w2"] + variables["b"]
output = F.tanh(total)
total.name, output.name = "s", "y"
output.backward(retain_grad=True)

show(dezero.draw(output), "step03_neuron")

# %% [markdown]
# Each orange box is a number, with its value and its gradient. Each blue box is an operation. The
# values are computed in the direction of the arrows, and the gradients in the opposite direction.
#
# The **stepper** shows this backward pass one operation at a time. Press Next to go to the next
# operation. For each input, it shows *incoming gradient × local derivative = contribution*. The
# incoming gradient is the gradient of the operation's result. In this graph, each number gets only
# one contribution, which is its gradient. Try to predict each product before you press Next.

# %%
show_steps(dezero.draw(output), "step03_backward")

# %% [markdown]
# These are the steps that you should see.
#
# - `y` starts with the gradient 1.
# - **Tanh scales the gradient**, by $1 - 0.7071^2 = 0.5$. If `s` were far from 0, where tanh is
#   flat, this factor would be almost 0.
# - **An addition copies the gradient.** Both local derivatives are 1, so `b` and both products get
#   0.5.
# - **A multiplication gives each factor the gradient times the other factor.** So `x1` gets
#   $0.5 \times (-3) = -1.5$, and `w1` gets $0.5 \times 2 = 1.0$.
# - `w2` gets 0. It is multiplied by an input of 0, so it has no effect on `y`.
#
# A gradient predicts the effect of a small change, and we can test that prediction. If we increase
# `x1` by 0.001, then `y` should decrease by 0.0015.

# %%
changed = tanh(Node(x1.value + 0.001) * w1 + x2 * w2 + b)
print(f"predicted {x1.grad * 0.001:.5f}, observed {changed.value - y.value:.5f}")

# %% [markdown]
# The prediction is correct. We have now written a small **engine**: the code that records a graph
# and runs the backward pass. Its results agree with our calculation by hand, and with `dezero`.

# %%
assert round(y.value, 4) == 0.7071
assert math.isclose(x1.grad, -1.5) and math.isclose(w1.grad, 1.0)
assert math.isclose(changed.value - y.value, x1.grad * 0.001, rel_tol=0.01)
for name, leaf in zip(given, leaves):
    assert math.isclose(leaf.grad, ds_dinput[name] * dy_ds)
    assert math.isclose(leaf.grad, float(variables[name].grad))

# %% [markdown]
# ## Summary
#
# - The forward pass computes the values, and records the computational graph.
# - The backward pass starts at the output, with the gradient 1. For each link, it multiplies the
#   incoming gradient by the local derivative.
# - Reverse mode, or backpropagation, gives the whole gradient for about the cost of one more pass.
#   It needs memory for the graph.
#
# In our picture, exactly one arrow leaves each number except `y`. Our `backward` is correct only
# for such graphs. Chapter 4 handles a number that is used twice, as in `x * x`.
#
# The engine of chapters 1 to 8 stays small. To write a whole framework, follow the
# [build track](build/README.md). Its stage 2 matches this chapter.
#
# ## Exercises
#
# - `exercises/ex03_a_by_hand.py`: do a backward pass on paper.
# - `exercises/ex03_b_operations.py`: add two operations to the engine.
#
# ## Further reading
#
# - [Visualization](../docs/pictures.md) describes `dezero.draw` and the stepper.
# - Andrej Karpathy's micrograd is a small reverse-mode engine for scalars. His lecture builds it
#   step by step.
# - Jorge Nocedal and Stephen J. Wright, *Numerical Optimization*, second edition (2006). It has a
#   chapter on calculating derivatives.

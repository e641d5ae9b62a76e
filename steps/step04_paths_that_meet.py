# %% [markdown]
# # 4. Gradient accumulation and topological order
#
# In this chapter you will learn how the backward pass handles a value that is used more than once.
# The gradients must be added, and the operations must be visited in the right order. You need
# chapter 3.
#
# The engine of chapter 3 gave the right gradient for a neuron. Here it is again, with an easier
# problem: the derivative of $x^2$ at $x = 3$, which is 6. Each Node now also gets a serial number,
# which we will use later.

# %%
import itertools
import math

from pictures import show, show_steps

import dezero

serials = itertools.count()  # next(serials) gives 0, then 1, then 2, ...


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local derivative)
        self.grad = 0.0
        self.serial = next(serials)

    def __add__(self, other):
        return Node(self.value + other.value, [(self, 1.0), (other, 1.0)])

    def __mul__(self, other):
        return Node(self.value * other.value, [(self, other.value), (other, self.value)])


def overwrite(node, grad=1.0):  # chapter 3's backward
    node.grad = grad
    for source, local_derivative in node.links:
        overwrite(source, grad * local_derivative)


x = Node(3.0)
overwrite(x * x)
overwritten = x.grad
print(overwritten)

# %% [markdown]
# The result is half of the right answer, and there is no error message. The product has two links,
# and both lead to `x`. Each link gives `x` the gradient 3, and the second overwrites the first.
#
# ## Gradients add
#
# Suppose that two operations use a number $a$, and that their results are $b$ and $c$. Change $a$
# by a small amount $h$. Then $b$ changes by $h \, \partial b / \partial a$, and the output $y$
# changes by that amount times $\partial y / \partial b$. The same happens through $c$. Any
# interaction between the two effects is proportional to $h^2$, so we can ignore it in the limit.
# Therefore the two effects add:
#
# $$\frac{\partial y}{\partial a}
#   = \frac{\partial y}{\partial b} \frac{\partial b}{\partial a}
#   + \frac{\partial y}{\partial c} \frac{\partial c}{\partial a}.$$
#
# This is the **multivariable chain rule**. It has one term, or *contribution*, for each use of $a$.
# Adding the contributions is called **gradient accumulation**. The fix is one character: `+=`
# instead of `=`. We also count the links that the backward pass follows.

# %%
followed = 0


def every_path(node, grad=1.0):
    global followed
    node.grad += grad
    for source, local_derivative in node.links:
        followed += 1
        every_path(source, grad * local_derivative)


x = Node(3.0)
every_path(x * x)
print(x.grad)

# %% [markdown]
# This function is correct for every graph. It follows each path from the output to a leaf,
# multiplies the local derivatives on that path, and adds the results of all paths. But how many
# paths are there? We try a program that repeatedly adds a number to itself.


# %%
def doubled(x, times):
    for _ in range(times):
        x = x + x
    return x


cost = {}
for times in [4, 8, 12, 16]:
    followed = 0
    every_path(doubled(Node(1.0), times))
    cost[times] = followed
    print(f"{times:2} additions: {followed:7,} links followed")

# %% [markdown]
# Each addition doubles the number of paths. With sixty additions, this function would run for
# thousands of years. A neural network has even more paths, because many neurons use the output of
# each neuron.
#
# The cause is repeated work. Each time a Node receives a contribution, we propagate that
# contribution to the leaves. Instead, we should add all the contributions first, and propagate
# their sum once.
#
# ## The order of the backward pass
#
# Here is a graph that is small enough to follow by hand:
#
# $$a = x^2, \qquad b = a^2, \qquad y = a + b.$$
#
# So $y = x^2 + x^4$, and the derivative at $x = 2$ is $2x + 4x^3 = 36$. We draw the graph with
# `dezero`, to see the correct gradients.

# %%
v = dezero.Variable(2.0, "x")
square = v * v
fourth = square * square
output = square + fourth
square.name, fourth.name, output.name = "a", "b", "y"
output.backward(retain_grad=True)

show(dezero.draw(output), "step04_paths")

# %% [markdown]
# The gradient of `a` is 9, which is the sum of three contributions. The addition contributes 1. The
# multiplication that computes `b` uses `a` twice, and contributes 4 for each use.
#
# The stepper shows each addition as *had + contribution = now*. Watch the gradient of `a` change
# from 0 to 1, 5 and 9. Only after that is it used to compute the gradient of `x`.

# %%
show_steps(dezero.draw(output), "step04_backward")

# %% [markdown]
# Now we change our engine so that it visits each Node once. In that visit, the Node adds a
# contribution to each of its inputs. The output is first. Its inputs are `a` and `b`, so one of
# them is next. Does it matter which one?


# %%
def visit_in_order(nodes):
    nodes[0].grad = 1.0
    for node in nodes:
        for source, local_derivative in node.links:
            source.grad += node.grad * local_derivative


by_order = {}
for order in ["yabx", "ybax"]:
    x = Node(2.0)
    a = x * x
    b = a * a
    named = {"x": x, "a": a, "b": b, "y": a + b}
    visit_in_order([named[letter] for letter in order])
    by_order[order] = x.grad
    print(f"{', '.join(order)}:  a.grad = {a.grad}, x.grad = {x.grad}")

# %% [markdown]
# It does. In the first order, we visited `a` when its gradient was only 1. The other 8 was added
# later, and was never propagated to `x`. This mistake is hard to notice: the final `a.grad` is
# right, and only `x.grad` is wrong.
#
# So the rule is: **visit a Node only after all the Nodes that use it.** An order in which each Node
# comes after its inputs is called a **topological order**. The backward pass needs the reverse of
# such an order.
#
# There are algorithms that find a topological order, but we already have one. A result is always
# created after its inputs, so the order of creation is topological. We only need to sort the Nodes
# by serial number, from the newest to the oldest.


# %%
def history(y):
    """Every Node that y was computed from, and y itself: each once, the newest first."""
    found, pending = {y}, [y]
    while pending:
        for source, _ in pending.pop().links:
            if source not in found:
                found.add(source)
                pending.append(source)
    return sorted(found, key=lambda node: node.serial, reverse=True)


def backward(y):
    visit_in_order(history(y))


x = Node(2.0)
a = x * x
backward(a + a * a)
print("x**2 + x**4 at 2:", x.grad)

start = Node(1.0)
end = doubled(start, 60)
backward(end)
links = sum(len(node.links) for node in history(end))
print(f"60 additions: {links} links followed, gradient {start.grad:.4g}")

# %% [markdown]
# The sum over $2^{60}$ paths took 120 multiplications. This backward pass also uses no recursion.
# Python allows about a thousand nested calls by default, so our earlier functions would fail on a
# long computation.
#
# This is the complete backpropagation algorithm. The rest of the course uses it without change.
#
# 1. In the forward pass, record each operation and its inputs.
# 2. Give the output the gradient 1.
# 3. Visit the operations from the newest to the oldest. To the gradient of each input, *add* the
#    gradient of the result times the local derivative.
#
# The same steps are in `dezero/core/autograd.py`. There, `ancestors` sorts by serial number, and
# the function `sweep` runs the backward pass. As a last test, both engines differentiate a function
# that has many shared values.


# %%
def shared_values(p, q):
    for _ in range(5):
        p, q = p * q + p, p * p + q
    return p * q


ours = [Node(0.3), Node(-0.4)]
theirs = [dezero.Variable(0.3), dezero.Variable(-0.4)]
backward(shared_values(*ours))
shared_values(*theirs).backward()
for node, variable in zip(ours, theirs):
    print(f"ours {node.grad:.12f}   dezero {variable.grad:.12f}")

# %%
assert overwritten == 3  # and not 6
assert cost[16] > 2**16
assert by_order == {"yabx": 4, "ybax": 36}
assert x.grad == float(v.grad) == 36
assert start.grad == 2**60 and links == 120
assert all(math.isclose(node.grad, float(other.grad)) for node, other in zip(ours, theirs))

# %% [markdown]
# ## Summary
#
# - When a value is used several times, its gradient is the sum of one contribution for each use.
# - Following every path separately is correct, but it can take exponential time.
# - In reverse topological order, each gradient is complete before it is used. Each link is then
#   followed once.
# - The order of creation is a topological order.
#
# Chapter 5 trains a network with this engine. Chapter 6 extends the engine to arrays, and does not
# need chapter 5. In the [build track](build/README.md), stages 3, 5 and 6 match this chapter.
#
# ## Exercises
#
# - `exercises/ex04_a_paths.py`: count the paths and the links in a graph.
# - `exercises/ex04_b_nearest_first.py`: fix an engine that visits the Nodes in the wrong order.
#
# ## Further reading
#
# - [Architecture](../docs/architecture.md) follows one gradient through dezero. The backward pass
#   is in [autograd.py](../dezero/core/autograd.py).
# - Jorge Nocedal and Stephen J. Wright, *Numerical Optimization*, second edition (2006). It has a
#   chapter on calculating derivatives.

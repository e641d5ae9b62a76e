# %% [markdown]
# # 4. What if two paths meet?
#
# The engine of chapter 3 got a whole neuron right. Here it is again, with a far easier problem:
# the slope of $x^2$ at $x = 3$, which is 6. (Each Node now also takes a serial number when it is
# made. We shall have a use for that shortly.)

# %%
import itertools
import math

from pictures import show

import dezero

serials = itertools.count()  # next(serials) gives 0, then 1, then 2, ...


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local slope)
        self.grad = 0.0
        self.serial = next(serials)

    def __add__(self, other):
        return Node(self.value + other.value, [(self, 1.0), (other, 1.0)])

    def __mul__(self, other):
        return Node(self.value * other.value, [(self, other.value), (other, self.value)])


def overwrite(node, grad=1.0):  # chapter 3's backward
    node.grad = grad
    for source, slope in node.links:
        overwrite(source, grad * slope)


x = Node(3.0)
overwrite(x * x)
overwritten = x.grad
print(overwritten)

# %% [markdown]
# Half the answer, and no error message. The product has two links and both lead to `x`. Each
# delivers a 3, and the second delivery replaces the first.
#
# ## Gradients add
#
# What should happen when a number $a$ is used by two operations, with results $b$ and $c$? Nudge
# $a$ by a small $h$. Then $b$ moves by $h \, \partial b / \partial a$, which moves the output $y$
# by that times $\partial y / \partial b$. The same happens through $c$. Both effects are real, and
# any interplay between them is of the order of $h^2$, which vanishes in the limit. So they add:
#
# $$\frac{\partial y}{\partial a}
#   = \frac{\partial y}{\partial b} \frac{\partial b}{\partial a}
#   + \frac{\partial y}{\partial c} \frac{\partial c}{\partial a}.$$
#
# This is the chain rule in its full form, with one term for each use of $a$. The mend takes one
# character, `+=` for `=`. We also count the links that the pass follows.

# %%
followed = 0


def every_path(node, grad=1.0):
    global followed
    node.grad += grad
    for source, slope in node.links:
        followed += 1
        every_path(source, grad * slope)


x = Node(3.0)
every_path(x * x)
print(x.grad)

# %% [markdown]
# That is right, and it is right for every graph: it walks each path from the output to a leaf,
# multiplies the local slopes along it, and adds up the paths. But how many paths are there? Try a
# program that does nothing but double a number by adding it to itself.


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
# Every addition doubles the number of paths. Sixty of them would keep this function busy for
# thousands of years, and a neural network, in which each neuron feeds many others, branches far
# more than this.
#
# The waste is easy to name. Each time that a piece of gradient arrives at a Node, we carry that
# piece all the way down to the leaves. We should collect the pieces, and pass on their sum once.
#
# ## Once, but when?
#
# Here is a graph small enough to follow by hand:
#
# $$a = x^2, \qquad b = a^2, \qquad y = a + b.$$
#
# So $y = x^2 + x^4$, and the slope at $x = 2$ is $2x + 4x^3 = 36$. We let `dezero` draw it, with
# the gradients that we should get.

# %%
v = dezero.Variable(2.0, "x")
square = v * v
fourth = square * square
output = square + fourth
square.name, fourth.name, output.name = "a", "b", "y"
output.backward(retain_grad=True)

show(dezero.draw(output), "step04_paths")

# %% [markdown]
# The gradient of `a` is 9. Of that, 1 comes straight from the addition, and 8 by the longer way
# through `b`, as 4 along each of the two arrows.
#
# Let us give each Node a single turn, in which it hands its gradient to its inputs. The output
# goes first. Its inputs are `a` and `b`, so one of those goes next. Does it matter which?


# %%
def take_turns(nodes):
    nodes[0].grad = 1.0
    for node in nodes:
        for source, slope in node.links:
            source.grad += node.grad * slope


by_order = {}
for order in ["yabx", "ybax"]:
    x = Node(2.0)
    a = x * x
    b = a * a
    named = {"x": x, "a": a, "b": b, "y": a + b}
    take_turns([named[letter] for letter in order])
    by_order[order] = x.grad
    print(f"{', '.join(order)}:  a.grad = {a.grad}, x.grad = {x.grad}")

# %% [markdown]
# In the first order, `a` took its turn when it had received only the 1. The other 8 came later, and
# was never passed on. Notice how well the mistake hides: `a.grad` ends up right, and only `x.grad`
# is wrong.
#
# So the rule is that **a Node must wait until everything that uses it has had its turn.** An order
# with that property is called a reverse *topological order*. There are algorithms for finding one,
# but we have one already. A result cannot be computed before its inputs exist, so every user of a
# Node is younger than that Node. Going from the youngest to the oldest is always safe, and that is
# what the serial numbers are for.


# %%
def history(y):
    """Every Node that y was computed from, and y itself: each once, the youngest first."""
    found, pending = {y}, [y]
    while pending:
        for source, _ in pending.pop().links:
            if source not in found:
                found.add(source)
                pending.append(source)
    return sorted(found, key=lambda node: node.serial, reverse=True)


def backward(y):
    take_turns(history(y))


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
# The sum over $2^{60}$ paths took 120 multiplications. We call such a pass a *sweep*. It has a
# further merit: it does not recurse. Python allows about a thousand nested calls, which would have
# stopped our earlier functions on any long computation.
#
# This is the whole algorithm, and nothing in the rest of the course replaces it:
#
# 1. While computing, record each operation and its inputs.
# 2. Give the output the gradient 1.
# 3. Go through the record from the youngest to the oldest, and *add* to each input the result's
#    gradient times the local slope.
#
# You will find the same steps in `dezero/core/autograd.py`, where `ancestors` sorts by serial
# number and `sweep` does the adding. As a last test, let both engines differentiate a tangle that
# nobody would care to do by hand.


# %%
def tangle(p, q):
    for _ in range(5):
        p, q = p * q + p, p * p + q
    return p * q


ours = [Node(0.3), Node(-0.4)]
theirs = [dezero.Variable(0.3), dezero.Variable(-0.4)]
backward(tangle(*ours))
tangle(*theirs).backward()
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
# Count paths and links in `exercises/ex04_a_paths.py`. In `exercises/ex04_b_nearest_first.py`, an
# order that sounds safe turns out not to be.
#
# We can now find every slope of any program made of our operations, for about the cost of running
# it again. We wanted them in order to train a network. Is this little engine enough for that?

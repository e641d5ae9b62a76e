# %% [markdown]
# # 17. What does curvature buy?
#
# In chapter 12, descent crawled along Rosenbrock's valley because one rate had to serve for two
# very different curvatures. Momentum and Adam guessed at them from past gradients. Now we can
# compute them. First, the figure to beat: what does plain patience achieve?
#
# It is convenient here to differentiate functions rather than results. `value_and_grad(f)` is a new
# function, which wraps its argument in a Variable, calls `f`, sweeps, and returns the value and the
# gradient as plain arrays. (Given a Variable it returns Variables, so it can be differentiated in
# its turn.)

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F


def rosenbrock(p):
    x, y = p[0], p[1]
    return 100 * (y - x**2) ** 2 + (1 - x) ** 2


def gradient(p):
    return dezero.value_and_grad(rosenbrock)(p)[1]


start = np.array([-1.0, 1.5])
descent = [start]
for _ in range(10_000):
    descent.append(descent[-1] - 0.001 * gradient(descent[-1]))
print("after 10,000 steps:", descent[-1].round(4))

# %% [markdown]
# The minimum is at $(1, 1)$. Ten thousand steps have bought two digits.
#
# ## The table of second derivatives
#
# A function from $n$ numbers to $m$ numbers has $m \times n$ slopes. Their table is the Jacobian of
# chapter 7, with a row for each output and a column for each input. A sweep that starts from 1 at
# one output and 0 at the others gives that output's row, and `dezero.jacobian` gathers the rows.
#
# The gradient is itself a function from $n$ numbers to $n$ numbers. Its Jacobian is the *Hessian*
# $H$, whose entry $H_{ij}$ says how the slope along $i$ changes as we move along $j$.

# %%
H = dezero.hessian(rosenbrock)(np.ones(2))
print(H)
assert np.allclose(H, dezero.jacobian(gradient)(np.ones(2)))

curvatures, directions = np.linalg.eigh(H)
for curvature, direction in zip(curvatures, directions.T):
    print(f"curvature {curvature:6.1f} along {direction.round(2)}")

# %% [markdown]
# The table is symmetric, as the order of two derivatives does not matter. Its off-diagonal entries
# say that the valley runs askew to the axes. For any symmetric matrix there are perpendicular
# directions along which it merely multiplies by a number, and `eigh` finds them: the *eigenvectors*
# and their *eigenvalues*. Here they are the floor of the valley, with curvature 0.4, and its walls,
# with 1,002. That is chapter 12's straight valley again, with a condition number of 2,500.
#
# ## Newton's step
#
# If we move by $d$ from a point where the gradient is $g$, the gradient becomes about $g + Hd$. At
# a minimum it is zero. So ask for that:
#
# $$H d = -g.$$
#
# This is *Newton's method*. Along each eigenvector it divides the slope by the curvature, so each
# direction gets its own ideal rate, and there is none left for us to choose. On a quadratic
# function it lands on the minimum in one step. On others we repeat it.

# %%
newton = [start]
for step in range(1, 9):
    p = newton[-1]
    newton.append(p - np.linalg.solve(dezero.hessian(rosenbrock)(p), gradient(p)))
    distance = np.linalg.norm(newton[-1] - 1)
    print(f"step {step}: loss {rosenbrock(newton[-1]):8.1e}, distance {distance:.0e}")
descent, newton = np.array(descent), np.array(newton)

figure, (plane, progress) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
grid = np.array(np.meshgrid(np.linspace(-1.6, 1.6, 300), np.linspace(-3.6, 2, 300)))
plane.contour(*grid, rosenbrock(grid), [1, 10, 100, 400, 1000], colors="0.85", linewidths=1)
for name, path, style in [("descent", descent, "-"), ("Newton", newton, "o-")]:
    plane.plot(*path.T, style)
    distances = np.linalg.norm(path[1:] - 1, axis=1).clip(min=1e-16)
    progress.loglog(np.arange(1, len(path)), distances, style, label=name)
plane.plot(1, 1, "k*")
plane.set(title="The paths from (-1, 1.5)", xlabel="x", ylabel="y")
progress.set(title="Distance from the minimum", xlabel="step")
progress.legend()
show(figure, "step17_newton")

# %% [markdown]
# Seven steps reach the limit of the arithmetic. Near the end, the number of correct digits doubles
# with every step, where descent needs thousands of steps for each one.
#
# Look also at the second step, which leaps out of the valley and makes the loss hundreds of times
# worse. Far from a minimum, $g + Hd$ is a poor forecast. And the method seeks any point of zero
# gradient: where the curvature is negative, it heads for the top of the hill. Practical versions
# add a positive number to the diagonal of $H$, which shortens the step and turns it towards plain
# descent, and raise that *damping* whenever a step fails to lower the loss.
#
# ## Curvature without the table
#
# For a million parameters, $H$ takes a million sweeps and eight terabytes. But often we need only
# its product with a vector $v$, and for a fixed $v$,
#
# $$Hv = \text{the gradient of } (g \cdot v).$$
#
# Since $g \cdot v$ is one number, that is one more sweep, whatever the size. Here it is for a chain
# of 100,000 variables, each tied to the next by Rosenbrock's function.


# %%
def chain(p):
    return F.sum(100 * (p[1:] - p[:-1] ** 2) ** 2 + (1 - p[:-1]) ** 2)


np.random.seed(0)
p, v = dezero.Variable(np.ones(100_000)), np.random.randn(100_000)
(g,) = dezero.grad(chain(p), p, create_graph=True)
(Hv,) = dezero.grad(F.sum(g * v), p)
assert np.allclose(Hv.data, dezero.hvp(chain, p.data, v))

# %% [markdown]
# `dezero.hvp`, the *Hessian-vector product*, is those two sweeps (`dezero/calculus/derivatives.py`
# has it, beside `jacobian` and `hessian`). It is enough to answer a question from chapter 12: what
# is the largest rate that descent can bear? Multiply a vector by $H$ again and again. Its part
# along the most curved direction grows fastest, and soon the vector is stretched by nearly that
# curvature each time.

# %%
for _ in range(40):
    v = dezero.hvp(chain, p.data, v / np.linalg.norm(v))
largest = np.linalg.norm(v)
print(f"largest curvature about {largest:.0f}, so the rate must be below {2 / largest:.4f}")

# %% [markdown]
# By hand, an inner row of this Hessian is $(-400, 1002, -400)$ around the diagonal. A vector of
# alternating signs is stretched the most, by $1002 + 400 + 400 = 1802$. We came within about 1% of
# that, and never formed a matrix that would have filled 80 gigabytes. Newton's equation can be
# solved from such products too, and `docs/calculus.md` shows how to hand them to SciPy for that.

# %%
assert np.allclose(H, [[802, -400], [-400, 200]])
assert np.linalg.norm(newton[-1] - 1) < 1e-9 and np.linalg.norm(descent[-1] - 1) > 1e-3
assert rosenbrock(newton[2]) > 100 * rosenbrock(newton[1])
assert 0.97 * 1802 < largest < 1802

# %% [markdown]
# See Newton's method lose its speed in `exercises/ex17_a_flat_minimum.py`, and take its step
# without a Hessian in `exercises/ex17_b_conjugate.py`.
#
# Here derivatives helped us to minimize a loss. But a derivative with a graph is a Variable like
# any other, so it could be part of the loss. Most laws of physics are statements about derivatives.
# Could a network be trained on a law, with no data at all?

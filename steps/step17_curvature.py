# %% [markdown]
# # 17. Hessians and Newton's method
#
# In this chapter, you will compute matrices of second derivatives, and use them to find a minimum
# in a few steps. You will also learn what to do when such a matrix is too large to store. It needs
# chapters 7, 8 and 16. It does not need chapter 12, but it explains some results of that chapter.
#
# We will minimize **Rosenbrock's function**, a standard test for optimization methods:
#
# $$f(x, y) = 100\,(y - x^2)^2 + (1 - x)^2.$$
#
# Its graph is a narrow valley that follows the parabola $y = x^2$. The minimum is at $(1, 1)$. We
# first try gradient descent: each step subtracts the gradient times a small number, the learning
# rate.
#
# Here it is convenient to differentiate a function instead of a result. `dezero.gradient(f)` is a
# new function, like `jax.grad(f)`. It puts its argument in a Variable, calls `f`, runs the backward
# pass, and returns the gradient as an array. `dezero.value_and_grad(f)` returns the value too.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F


def rosenbrock(p):
    x, y = p[0], p[1]
    return 100 * (y - x**2) ** 2 + (1 - x) ** 2


gradient = dezero.gradient(rosenbrock)

start = np.array([-1.0, 1.5])
descent = [start]
for _ in range(10_000):
    descent.append(descent[-1] - 0.001 * gradient(descent[-1]))
print("after 10,000 steps:", descent[-1].round(4))

# %% [markdown]
# After 10,000 steps, only two digits are correct. To see why, we need second derivatives.
#
# ## The Jacobian and the Hessian
#
# A function from $n$ numbers to $m$ numbers has $m \times n$ derivatives. Their matrix is the
# **Jacobian** (chapter 7), with a row for each output and a column for each input.
# `dezero.jacobian(f)` computes it.
#
# The gradient is itself a function from $n$ numbers to $n$ numbers. Its Jacobian is the **Hessian**
# $H$. The entry $H_{ij}$ is the second derivative with respect to inputs $i$ and $j$. The order of
# the two derivatives does not matter, so $H$ is symmetric. If we move by a small vector $d$, the
# gradient changes by about $Hd$.

# %%
H = dezero.hessian(rosenbrock)(np.ones(2))
print(H)
assert np.allclose(H, dezero.jacobian(gradient)(np.ones(2)))

# %% [markdown]
# ## Eigenvectors and eigenvalues
#
# What does such a matrix tell us? We begin with a simpler one, $A$, and multiply three vectors by
# it.

# %%
A = np.array([[2, 1], [1, 2]])
for v in ([1, 0], [1, 1], [1, -1]):
    print(f"A times {v} is {A @ v}")

# %% [markdown]
# The first vector changes its direction. The other two keep theirs: $A$ multiplies $(1, 1)$ by 3,
# and $(1, -1)$ by 1. A nonzero vector $v$ with $Av = \lambda v$ is an **eigenvector** of $A$, and
# the number $\lambda$ is its **eigenvalue**.
#
# A symmetric $n \times n$ matrix always has $n$ perpendicular eigenvectors. So any vector is a sum
# of components along them, and the matrix multiplies each component by its own eigenvalue. For
# example, $(1, 0) = \frac12 (1, 1) + \frac12 (1, -1)$. Therefore $A$ times $(1, 0)$ is
# $\frac32 (1, 1) + \frac12 (1, -1) = (2, 1)$, as we printed.
#
# `np.linalg.eigh` finds the eigenvalues, and eigenvectors of length 1. Let us draw them on the
# function $q(x, y) = x^2 + xy + y^2$, whose Hessian is $A$.

# %%
eigenvalues, eigenvectors = np.linalg.eigh(A)  # each column is an eigenvector

figure, (plane, section) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
x, y = np.meshgrid(np.linspace(-2, 2, 100), np.linspace(-2, 2, 100))
plane.contour(x, y, x**2 + x * y + y**2, [0.1, 0.5, 1, 1.5, 2, 2.5], colors="0.75")
s = np.linspace(-1.5, 1.5, 100)
for eigenvalue, v, color in zip(eigenvalues, eigenvectors.T, ["tab:blue", "tab:red"]):
    plane.arrow(0, 0, *v, color=color, width=0.03, length_includes_head=True, zorder=3)
    x, y = np.outer(v, s)
    section.plot(s, x**2 + x * y + y**2, color=color, label=f"eigenvalue {eigenvalue:.0f}")
plane.set(title="Lines of equal q, and the eigenvectors", xlabel="x", ylabel="y", aspect="equal")
section.set(title="q along each eigenvector", xlabel="distance from the minimum", ylabel="q")
section.legend()
show(figure, "step17_eigenvectors")

curvatures, directions = np.linalg.eigh(H)
for curvature, direction in zip(curvatures, directions.T):
    print(f"Rosenbrock: eigenvalue {curvature:6.1f} along {direction.round(2)}")

# %% [markdown]
# The eigenvectors are the axes of the ellipses. Along each one, $q$ is a parabola, and the
# eigenvalue is its second derivative, or **curvature**. A small eigenvalue means a flat direction,
# and a large one means a steep direction. At Rosenbrock's minimum, the curvature is 0.4 along the
# valley, and 1,002 across it.
#
# This explains why gradient descent is slow. At a distance $s$ from the minimum along an
# eigenvector, the gradient is $\lambda s$. So a step with learning rate $\eta$ multiplies $s$ by
# $1 - \eta\lambda$. If $\eta > 2 / \lambda$, this factor is below $-1$, and the distance grows. The
# curvature 1,002 therefore limits $\eta$ to about 0.002. With our $\eta = 0.001$, the distance
# along the valley shrinks by only 0.04% in each step. The ratio of the largest to the smallest
# curvature is the **condition number**. Here it is 2,500.
#
# ## Newton's method
#
# Suppose that the gradient at our point is $g$. After a step $d$, it is about $g + Hd$. At a
# minimum, the gradient is zero. So we choose the step that solves
#
# $$H d = -g.$$
#
# This is **Newton's method**. Along each eigenvector, it divides the gradient by the curvature. So
# each direction gets its ideal learning rate, $1 / \lambda$. On a quadratic function, one step
# reaches the minimum. On other functions, we repeat the step.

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
for name, path, style in [("gradient descent", descent, "-"), ("Newton's method", newton, "o-")]:
    plane.plot(*path.T, style)
    distances = np.linalg.norm(path[1:] - 1, axis=1).clip(min=1e-16)
    progress.loglog(np.arange(1, len(path)), distances, style, label=name)
plane.plot(1, 1, "k*")
plane.set(title="The paths from (-1, 1.5)", xlabel="x", ylabel="y")
progress.set(title="Distance from the minimum", xlabel="step")
progress.legend()
show(figure, "step17_newton")

# %% [markdown]
# Seven steps reach the precision of float64. Near the end, each step doubles the number of correct
# digits. Gradient descent needs thousands of steps for each digit.
#
# But the second step leaves the valley, and makes the loss hundreds of times larger. For a long
# step, $g + Hd$ is a poor approximation. Also, the method looks for any point with a zero gradient.
# Along a direction with a negative curvature, it moves toward a maximum. Practical versions add a
# positive number to the diagonal of $H$. This **damping** makes the step shorter, and more like a
# step of gradient descent.
#
# ## Hessian-vector products
#
# For a million parameters, the Hessian needs a million backward passes and 8 terabytes. But often
# we need only its product with a vector $v$, the **Hessian-vector product**. For a constant $v$,
#
# $$Hv = \text{the gradient of } (g \cdot v).$$
#
# The dot product $g \cdot v$ is one number, so this needs only one more backward pass. We try it on
# a chain of 100,000 variables, with Rosenbrock's function between each variable and the next.
# `dezero.hvp` does the same two passes in one call.


# %%
def chain(p):
    return F.sum(100 * (p[1:] - p[:-1] ** 2) ** 2 + (1 - p[:-1]) ** 2)


np.random.seed(0)
p, v = dezero.Variable(np.ones(100_000)), np.random.randn(100_000)
(g,) = dezero.grad(chain(p), p, create_graph=True)
(Hv,) = dezero.grad(F.sum(g * v), p)
assert np.allclose(Hv.data, dezero.hvp(chain, p.data, v))

# %% [markdown]
# Such products are enough to find the largest eigenvalue, which limits the learning rate. Multiply
# a vector by $H$ many times. Each product multiplies each component by its eigenvalue, so the
# component with the largest eigenvalue (in absolute value) soon becomes much longer than the
# others. With our matrix $A$, the vector $(1, 0)$ becomes $(2, 1)$, $(5, 4)$ and $(14, 13)$. Its
# direction approaches $(1, 1)$, and its growth factor approaches 3. This method is **power
# iteration**.

# %%
for _ in range(40):
    v = dezero.hvp(chain, p.data, v / np.linalg.norm(v))
largest = np.linalg.norm(v)
print(f"largest eigenvalue about {largest:.0f}: the learning rate must be below {2 / largest:.4f}")

# %% [markdown]
# We can check this by hand. An inner row of this Hessian has $(-400, 1002, -400)$ around the
# diagonal, and zeros elsewhere. A vector with alternating signs grows the most, by a factor of
# $1002 + 400 + 400 = 1802$. Our estimate is within about 1% of that, and we never stored the
# matrix, which would need 80 gigabytes.
#
# ## L-BFGS
#
# A **quasi-Newton method** needs no second derivatives at all. After a step $d$, the gradient has
# changed by about $Hd$, so each step gives some information about $H$. **L-BFGS** uses the last
# steps to approximate Newton's step. It then tries several step lengths if necessary, until the
# loss falls enough. This is a **line search**.
#
# In dezero, L-BFGS is an **optimizer**: an object that updates Variables of the class `Parameter`.
# The line search needs the loss at several points, so you give the method `step` a function that
# computes the loss. L-BFGS works well if the loss is smooth and has no random noise.

# %%
point = dezero.Parameter(start.copy())
lbfgs = dezero.optimizers.LBFGS().setup([point])
while not lbfgs.converged:
    lbfgs.step(lambda: rosenbrock(point))
print(f"L-BFGS: distance {np.linalg.norm(point.data - 1):.0e} after {lbfgs.evaluations} gradients")

assert np.allclose(H, [[802, -400], [-400, 200]]) and np.allclose(eigenvalues, [1, 3])
assert np.linalg.norm(newton[-1] - 1) < 1e-9 and np.linalg.norm(descent[-1] - 1) > 1e-3
assert rosenbrock(newton[2]) > 100 * rosenbrock(newton[1])
assert 0.97 * 1802 < largest < 1802
assert np.linalg.norm(point.data - 1) < 1e-6 and lbfgs.evaluations < 100

# %% [markdown]
# ## Summary
#
# - The Hessian is the Jacobian of the gradient. Its eigenvalues are the curvatures along its
#   eigenvectors.
# - Newton's method solves $Hd = -g$. It is very fast near a minimum, and needs damping far from
#   one.
# - A Hessian-vector product needs two backward passes and no matrix. Power iteration uses such
#   products to find the largest eigenvalue.
# - L-BFGS approximates Newton's method from gradients alone.
#
# ## Exercises
#
# - `exercises/ex17_a_flat_minimum.py`: predict when Newton's method becomes slow.
# - `exercises/ex17_b_conjugate.py`: compute Newton's step from Hessian-vector products.
#
# ## Further reading
#
# - In stage 10 of the [build track](build/README.md), your own package runs Newton's method on
#   Rosenbrock's function.
# - The manual describes [Jacobians, Hessians and their use with SciPy](../docs/calculus.md), and
#   [L-BFGS](../docs/optimizers.md#l-bfgs).
# - `gradient`, `jacobian` and `hessian` are in
#   [`dezero/calculus/derivatives.py`](../dezero/calculus/derivatives.py). `hvp` is in
#   [`dezero/calculus/products.py`](../dezero/calculus/products.py).
# - Nocedal and Wright, *Numerical Optimization* (2006), covers Newton's method, line searches and
#   L-BFGS.

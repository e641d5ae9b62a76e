# %% [markdown]
# # 12. Optimizers
#
# In this chapter, you will learn why gradient descent is often slow, and how momentum and Adam make
# it faster. It needs chapters 5 and 11.
#
# Gradient descent took 1,500 steps on the spiral. The obvious solution is a larger learning rate.
# To see why that fails, we use a loss with only two parameters, so that we can draw their path:
#
# $$f(x, y) = \tfrac12 (x^2 + 50 y^2).$$
#
# Its graph is a narrow valley along the $x$ axis. The loss changes slowly along the valley, and
# quickly across it. The minimum is at the origin.
#
# An **optimizer** is an object that updates parameters from their gradients. Its `setup` method
# takes a list of Parameters, or a layer. Its `update` method (`step` in PyTorch) changes each
# Parameter by using its `.grad`. `SGD(lr)` is the rule that you know: `p -= lr * g`, for a
# parameter `p`, its gradient `g` and the learning rate `lr`. The name means stochastic gradient
# descent, which chapter 13 explains.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

from dezero import Parameter
from dezero.optimizers import SGD, Adam, MomentumSGD


def valley(p):
    return (p[0] ** 2 + 50 * p[1] ** 2) / 2


def descend(f, start, optimizer, steps):
    p = Parameter(np.array(start))
    optimizer.setup([p])
    path = [p.data.copy()]
    for _ in range(steps):
        p.cleargrad()
        f(p).backward()
        optimizer.update()
        path.append(p.data.copy())
    return np.array(path)


plain = {lr: descend(valley, [-10.0, 1.0], SGD(lr), 40) for lr in (0.01, 0.038, 0.045)}
for lr, path in plain.items():
    print(f"learning rate {lr:<5}  ends at x = {path[-1, 0]:5.2f}, y = {path[-1, 1]:7.2f}")

# %% [markdown]
# With the smallest learning rate, 40 steps cover only a third of the distance to the minimum. With
# the largest, $y$ **diverges**: it grows without limit. The rate between them is almost the best
# possible, and we can see why. The gradient is $(x, 50y)$, so a step with learning rate $\eta$ is
#
# $$x \leftarrow (1 - \eta)\,x, \qquad y \leftarrow (1 - 50\eta)\,y.$$
#
# The numbers 1 and 50 are the second derivatives, or **curvatures**, in the two directions. If
# $\eta > 1/50$, the factor of $y$ is negative. Then $y$ **oscillates**: it changes sign at every
# step. If $\eta > 2/50$, the factor is below $-1$, and $y$ diverges.
#
# So the largest curvature limits the learning rate, and the smallest curvature then limits the
# progress. Here $x$ cannot shrink by more than 4% in a step. The ratio of the two curvatures is the
# **condition number**. The number of steps that we need is proportional to it.
#
# ## Momentum
#
# Across the valley, the gradient changes sign at every step. Along the valley, it keeps its sign.
# In a sum of recent gradients, the first component cancels and the second one grows. So we keep
# such a sum, the **velocity** $v$. It starts at zero, and each gradient $g$ changes it:
#
# $$v \leftarrow \mu v - \eta g, \qquad p \leftarrow p + v.$$
#
# This method is called **momentum**. The coefficient $\mu$, a little below 1, is the fraction of
# the velocity that remains after a step. With a constant gradient, the step size approaches
# $\eta g\,(1 + \mu + \mu^2 + \dots) = \eta g / (1 - \mu)$. With a gradient of alternating sign, it
# approaches $\eta g / (1 + \mu)$. In effect, the learning rate is large along the valley and small
# across it.

# %%
with_momentum = descend(valley, [-10.0, 1.0], MomentumSGD(0.038, momentum=0.7), 40)

figure, axes = plt.subplots(2, figsize=(9, 5), sharex=True, layout="constrained")
grid = np.array(np.meshgrid(np.linspace(-11, 2, 200), np.linspace(-1.5, 1.5, 100)))
for ax, path, name in zip(axes, [plain[0.038], with_momentum], ["No momentum", "Momentum 0.7"]):
    ax.contour(*grid, valley(grid), levels=np.arange(1, 15) ** 2 / 2, colors="0.85", linewidths=1)
    ax.plot(*path.T, ".-")
    ax.plot(0, 0, "k*", markersize=12)
    ax.set(title=f"{name}: 40 steps with learning rate 0.038", ylabel="y")
axes[1].set_xlabel("x")
show(figure, "step12_zigzag")

# %% [markdown]
# The gray curves are **contour lines**, which join points of equal loss. The star is the minimum.
# Without momentum, most of the motion is across the valley, and the path ends far from the star.
# With momentum, the oscillation ends after fewer steps, and the steps along the valley are longer.
#
# A common variant is **Nesterov momentum**, `MomentumSGD(lr, nesterov=True)`. It updates $v$ in the
# same way, but its step is $\mu v - \eta g$. This is equivalent to measuring the gradient at the
# point where the velocity is about to move the parameters.
#
# ## A step size for each parameter: RMSprop and Adam
#
# A second idea is to divide each gradient by its typical size. Then steep and flat directions move
# at a similar speed. **RMSprop** measures that size with a **moving average** of $g^2$, which is an
# average that gives recent values more weight. If we call it $s$, the step is $-\eta g / \sqrt{s}$.
# dezero has this rule as `RMSprop`.
#
# **Adam** combines RMSprop with momentum. For each element of a parameter, it keeps one moving
# average of the gradient, and one of its square:
#
# $$m \leftarrow 0.9\,m + 0.1\,g, \qquad s \leftarrow 0.999\,s + 0.001\,g^2, \qquad
# p \leftarrow p - \alpha\,\frac{\hat m}{\sqrt{\hat s}}.$$
#
# Both averages start at zero, so they are too small at first. For example, $m$ is only $0.1\,g$
# after one step. **Bias correction** fixes this: after $n$ steps, Adam uses
# $\hat m = m / (1 - 0.9^n)$ and $\hat s = s / (1 - 0.999^n)$. It also adds a tiny number to the
# denominator, to avoid a division by zero.
#
# The fraction does not depend on the scale of the gradient. So the learning rate $\alpha$ is a
# distance. It is roughly the most that a parameter moves in one step, whether the gradient is large
# or small.

# %%
first_step = np.diff(descend(valley, [-10.0, 1.0], Adam(0.1), 1), axis=0)[0]
print("the gradient is [-10, 50], and Adam's first step is", first_step.round(4))

# %% [markdown]
# ## A curved valley
#
# Our valley is easy for Adam, because it is parallel to an axis, and Adam scales each axis
# separately. **Rosenbrock's function** is a harder test:
#
# $$f(x, y) = 100\,(y - x^2)^2 + (1 - x)^2.$$
#
# Its valley follows the parabola $y = x^2$ to a minimum at $(1, 1)$. The largest curvature there is
# about 1,000, so gradient descent needs a learning rate below 0.002.


# %%
def rosenbrock(p):
    return 100 * (p[1] - p[0] ** 2) ** 2 + (1 - p[0]) ** 2


rules = {"SGD": SGD(0.001), "Momentum": MomentumSGD(0.001, momentum=0.9), "Adam": Adam(0.1)}
remaining = {}
figure, (plane, progress) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
grid = np.array(np.meshgrid(np.linspace(-1.6, 1.6, 300), np.linspace(-0.4, 2, 300)))
plane.contour(*grid, rosenbrock(grid), levels=[1, 5, 20, 80, 300], colors="0.85", linewidths=1)
for (name, optimizer), width in zip(rules.items(), [6, 3, 1.2]):
    path = descend(rosenbrock, [-1.0, 1.5], optimizer, 1000)
    distance = np.linalg.norm(path - 1, axis=1)
    remaining[name] = distance[-1]
    print(f"{name:9} ends {remaining[name]:.3f} from the minimum")
    plane.plot(*path.T, linewidth=width, marker="o", markersize=9, markevery=[-1])
    progress.semilogy(distance, label=name)
plane.plot(1, 1, "k*")
plane.set(title="1,000 steps from (-1, 1.5)", xlabel="x", ylabel="y")
progress.set(title="Distance from the minimum", xlabel="step")
progress.legend()
show(figure, "step12_rosenbrock")

# %% [markdown]
# All three optimizers follow the valley, but at different speeds. After 1,000 steps, SGD is only
# near $(0, 0)$. The other two have used the same number of gradients, and are about 100 times
# closer to the minimum.
#
# This experiment does not show whether momentum or Adam is better, because that depends on the
# learning rates. Adam is the usual first choice, since an $\alpha$ between 0.001 and 0.01 works
# well enough for many networks.

# %%
assert np.allclose(plain[0.038][-1], [-10 * (1 - 0.038) ** 40, (1 - 50 * 0.038) ** 40])
assert np.all(plain[0.038][1:, 1] * plain[0.038][:-1, 1] < 0)  # y changes sign at every step
assert abs(plain[0.045][-1, 1]) > 1000
assert np.linalg.norm(with_momentum[-1]) < np.linalg.norm(plain[0.038][-1]) / 10
assert np.allclose(first_step, [0.1, -0.1])
assert max(remaining["Momentum"], remaining["Adam"]) < remaining["SGD"] / 20

# %% [markdown]
# ## Summary
#
# - Gradient descent diverges if the learning rate is above 2 divided by the largest curvature. It
#   is slow if the condition number is large.
# - Momentum sums recent gradients, so oscillations cancel and steady directions get longer steps.
# - RMSprop divides each gradient by its typical size.
# - Adam combines both ideas. Its bias correction is needed because its averages start at zero.
#
# ## Exercises
#
# - `exercises/ex12_a_best_rate.py`: find the best learning rate for any valley.
# - `exercises/ex12_b_rmsprop.py`: write RMSprop.
# - `exercises/ex12_c_adam.py`: repair Adam's bias correction.
#
# ## Further reading
#
# - In stage 15 of the [build track](build/README.md), you write SGD and Adam yourself.
# - The manual lists [all the optimizers and learning rate schedules](../docs/optimizers.md).
# - The rules are `_momentum`, `_nesterov`, `_rmsprop` and `_adam` in
#   [`dezero/optimizers/rules.py`](../dezero/optimizers/rules.py).
# - Sutskever et al., "On the importance of initialization and momentum in deep learning" (2013).
# - Kingma and Ba, "Adam: A Method for Stochastic Optimization" (2014).

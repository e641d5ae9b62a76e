# %% [markdown]
# # 12. Why does descent zigzag?
#
# The gradient points straight uphill, so its opposite ought to be the quickest way down. Yet
# descent took 1,500 steps on the spiral. The obvious cure is a larger rate. To see why that fails,
# take a loss with just two parameters, so that we can watch them move:
#
# $$f(x, y) = \tfrac12 (x^2 + 50 y^2).$$
#
# It is a valley along the $x$ axis, with a gentle floor and steep walls. Its lowest point is at
# the origin.
#
# We also hand the update over to an object, an *optimizer*. `setup` tells it what to train: a
# list of Parameters, or a layer. `update` changes each of them by its `.grad`. `SGD(lr)` is the
# rule that you know, `p -= lr * g`, for a parameter `p` with gradient `g` and a learning rate `lr`.
# (The S, for stochastic, is explained in the next chapter.)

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
    print(f"rate {lr:<5}  ends at x = {path[-1, 0]:5.2f}, y = {path[-1, 1]:7.2f}")

# %% [markdown]
# With the smallest rate, 40 steps cover a third of the way along the floor. With the largest, $y$
# has exploded. The one in between is about the best there is, and we can say why. The gradient is
# $(x, 50y)$, so a step at rate $\eta$ is
#
# $$x \leftarrow (1 - \eta)\,x, \qquad y \leftarrow (1 - 50\eta)\,y.$$
#
# The numbers 1 and 50 are the second derivatives, or *curvatures*, in the two directions. Once
# $\eta > 1/50$, the factor on $y$ is negative: each step jumps the floor and lands on the opposite
# wall. That is the zigzag. Once $\eta > 2/50$, it lands higher than it began. So the largest
# curvature limits the rate, and then the smallest sets the pace: $x$ cannot lose more than 4% a
# step. The ratio of the two is the *condition number*, and the number of steps grows in proportion
# to it.
#
# ## Remember the last steps
#
# Across the valley, the gradient changes sign at every step. Along it, the gradient always says
# the same. In a running total, the first part would cancel and the second would pile up. So keep a
# velocity $v$, starting from zero, and let the gradient $g$ push on that:
#
# $$v \leftarrow \mu v - \eta g, \qquad p \leftarrow p + v.$$
#
# The *momentum* $\mu$, a little below 1, is the share of the velocity that survives a step. Under
# a steady gradient, the steps grow to $\eta g\,(1 + \mu + \mu^2 + \dots) = \eta g / (1 - \mu)$.
# Under an alternating one they settle at $\eta g / (1 + \mu)$. In effect we have two rates, with
# the large one where we wanted it.

# %%
rolling = descend(valley, [-10.0, 1.0], MomentumSGD(0.038, momentum=0.7), 40)

figure, axes = plt.subplots(2, figsize=(9, 5), sharex=True, layout="constrained")
grid = np.array(np.meshgrid(np.linspace(-11, 2, 200), np.linspace(-1.5, 1.5, 100)))
for ax, path, name in zip(axes, [plain[0.038], rolling], ["Plain descent", "With momentum 0.7"]):
    ax.contour(*grid, valley(grid), levels=np.arange(1, 15) ** 2 / 2, colors="0.85", linewidths=1)
    ax.plot(*path.T, ".-")
    ax.plot(0, 0, "k*", markersize=12)
    ax.set(title=f"{name}: 40 steps at rate 0.038", ylabel="y")
axes[1].set_xlabel("x")
show(figure, "step12_zigzag")

# %% [markdown]
# The grey curves join points of equal loss. Plain descent spends its motion on crossing the
# valley, and stops well short of the star. With momentum, the swings die away sooner while the
# strides along the floor lengthen.
#
# ## Give each parameter its own rate
#
# There is a second thing worth remembering: how large each parameter's gradients have been. Divide
# by that, and steep and gentle directions move at a like pace. *Adam* keeps two moving averages
# for every element, one of the gradient and one of its square:
#
# $$m \leftarrow 0.9\,m + 0.1\,g, \qquad s \leftarrow 0.999\,s + 0.001\,g^2, \qquad
# p \leftarrow p - \alpha\,\frac{\hat m}{\sqrt{\hat s}}.$$
#
# Both start from zero, and so are too small at first. The hats put that right: after $n$ steps,
# $\hat m = m / (1 - 0.9^n)$ and $\hat s = s / (1 - 0.999^n)$. A tiny number added to the
# denominator keeps it from being zero. The fraction has no units, so $\alpha$ is a distance:
# roughly the most that a parameter moves in a step, however steep the loss.

# %%
first_step = np.diff(descend(valley, [-10.0, 1.0], Adam(0.1), 1), axis=0)[0]
print("the gradient is [-10, 50], and Adam's first step is", first_step.round(4))

# %% [markdown]
# ## A valley that bends
#
# Our valley was kind to Adam, since it ran along an axis. Rosenbrock's function,
#
# $$f(x, y) = 100\,(y - x^2)^2 + (1 - x)^2,$$
#
# has a floor that follows the parabola $y = x^2$ down to a minimum at $(1, 1)$. The largest
# curvature there is about 1,000, so plain descent needs a rate below 0.002 to settle.


# %%
def rosenbrock(p):
    return 100 * (p[1] - p[0] ** 2) ** 2 + (1 - p[0]) ** 2


rules = {"SGD": SGD(0.001), "Momentum": MomentumSGD(0.001, momentum=0.9), "Adam": Adam(0.1)}
left = {}
figure, (plane, progress) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
grid = np.array(np.meshgrid(np.linspace(-1.6, 1.6, 300), np.linspace(-0.4, 2, 300)))
plane.contour(*grid, rosenbrock(grid), levels=[1, 5, 20, 80, 300], colors="0.85", linewidths=1)
for (name, optimizer), width in zip(rules.items(), [6, 3, 1.2]):
    path = descend(rosenbrock, [-1.0, 1.5], optimizer, 1000)
    distance = np.linalg.norm(path - 1, axis=1)
    left[name] = distance[-1]
    print(f"{name:9} ends {left[name]:.3f} from the minimum")
    plane.plot(*path.T, linewidth=width, marker="o", markersize=9, markevery=[-1])
    progress.semilogy(distance, label=name)
plane.plot(1, 1, "k*")
plane.set(title="1,000 steps from (-1, 1.5)", xlabel="x", ylabel="y")
progress.set(title="Distance from the minimum", xlabel="step")
progress.legend()
show(figure, "step12_rosenbrock")

# %% [markdown]
# All three find the floor at once, and then follow the same road. They differ in how fast they
# travel it. Plain descent has only just reached the bend when the other two, with the same number
# of gradients, are about a hundred times closer to the minimum.
#
# Do not read a ranking of those two into this: other rates give other winners. Adam is the usual
# first choice because one $\alpha$, between 0.001 and 0.01, works passably for most networks.
# Each rule is a few lines of `dezero/optimizers/rules.py`: see `_momentum` and `_adam`.

# %%
assert np.allclose(plain[0.038][-1], [-10 * (1 - 0.038) ** 40, (1 - 50 * 0.038) ** 40])
assert np.all(plain[0.038][1:, 1] * plain[0.038][:-1, 1] < 0)  # a new side at every step
assert abs(plain[0.045][-1, 1]) > 1000
assert np.linalg.norm(rolling[-1]) < np.linalg.norm(plain[0.038][-1]) / 10
assert np.allclose(first_step, [0.1, -0.1])
assert max(left["Momentum"], left["Adam"]) < left["SGD"] / 20

# %% [markdown]
# Find the best rate for any valley in `exercises/ex12_a_best_rate.py`. Then write an optimizer of
# your own in `exercises/ex12_b_rmsprop.py`, and mend an Adam in `exercises/ex12_c_adam.py`.
#
# We can now build a network and train it briskly, provided that the data arrives as two tidy
# arrays. Yours will be in a file, in awkward units and in some unhelpful order. What then?

# %% [markdown]
# # 18. Physics-informed networks
#
# In this chapter, you will train a network to solve a differential equation, without any data. The
# loss will contain derivatives of the network. It needs chapters 11 to 14 and 16.
#
# Pull a mass on a spring one unit from its rest position, and release it. Its position $u(t)$
# follows Newton's law. The acceleration $u''$ is the sum of the spring's force, here $-9u$, and of
# friction, here $-u'$. So
#
# $$u'' + u' + 9u = 0, \qquad u(0) = 1, \qquad u'(0) = 0.$$
#
# This is a **differential equation**: the unknown is a function, and the equation contains its
# derivatives. A network is an adjustable function, so we let it take $t$ and return $u$.
#
# We have no measurements to fit. But we can put any candidate function into the left side of the
# equation, and see how far the result is from zero. That result is the **residual**. (It is not
# related to the residual connections of chapter 14.) Our loss is the mean squared residual at many
# times. A network that is trained in this way is a **physics-informed neural network** (PINN).
#
# This equation also has an exact solution. We use it only to check our answer, and never in
# training.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
from dezero import Variable, grad
from dezero.models import MLP
from dezero.optimizers import Adam, CosineSchedule


def exact(t):
    omega = np.sqrt(9 - 1 / 4)
    return F.exp(-t / 2) * (F.cos(omega * t) + F.sin(omega * t) / (2 * omega))


def residual(candidate, times):
    t = Variable(times)
    u = candidate(t)
    (velocity,) = grad(u, t, create_graph=True)
    (acceleration,) = grad(velocity, t, create_graph=True)
    return acceleration + velocity + 9 * u


times = np.linspace(0, 4, 60)[:, None]  # a column: 60 samples with one feature each
print(f"largest residual of the exact solution: {abs(residual(exact, times)).max():.0e}")

# %% [markdown]
# The residual of the exact solution is zero, except for rounding. This checks both of our
# functions. Notice three things in `residual`:
#
# - The derivatives are with respect to the network's *input*, not its weights.
# - One backward pass handles all 60 times, because each row of `u` depends only on its own row of
#   `t`. We did the same in chapter 16.
# - Both passes use `create_graph=True`. Training will differentiate the residual again, with
#   respect to the weights. So it computes third derivatives.
#
# ## Training on the equation
#
# The activation function must be smooth. A ReLU network consists of straight pieces, so its $u''$
# is zero almost everywhere. We use tanh, and subtract 2 from the time to center the input.
#
# We also change two settings of Adam. A **learning rate schedule** lowers the learning rate
# gradually to zero, so that the last steps are small and precise. And `beta2=0.99` replaces the
# 0.999 in the moving average of $g^2$ (chapter 12). The first gradients are very large. With 0.999,
# they would stay in that average for a long time, and make the later steps too short.


# %%
def solve(make_candidate, steps):
    np.random.seed(0)
    net = MLP((24, 24, 1), F.tanh)
    candidate = make_candidate(net)
    optimizer = Adam(0.02, beta2=0.99).set_schedule(CosineSchedule(steps))
    trainer = dezero.Trainer(net, optimizer)
    for _ in range(steps):
        loss = trainer.step(F.mean(residual(candidate, times) ** 2))
    print(f"mean squared residual {loss:.0e}")
    return candidate, loss


def unconstrained(net):
    return lambda t: net(t - 2)


trivial, trivial_loss = solve(unconstrained, 300)
print(f"largest |u|: {abs(trivial(times)).max():.3f}")

# %% [markdown]
# The loss is small, but the answer is useless. The network has found $u = 0$, which does satisfy
# the equation: a mass that nobody pulled stays at rest. The equation has many solutions. The two
# **initial conditions**, $u(0) = 1$ and $u'(0) = 0$, select the one that we want. Our loss does not
# contain them.
#
# ## Enforcing the initial conditions
#
# We could add $(u(0) - 1)^2 + u'(0)^2$ to the loss. That is a **soft constraint**. It works, but we
# must choose how much weight each term gets. A **hard constraint** avoids that choice: we write the
# candidate so that it always satisfies the conditions. With $N$ for the network, let
#
# $$u(t) = 1 + \tanh^2(t)\, N(t).$$
#
# Near zero, $\tanh^2 t$ is about $t^2$, so its value and its derivative are both zero at $t = 0$.
# Therefore $u(0) = 1$ and $u'(0) = 0$, for any weights. For larger $t$, the factor is close to 1,
# and the network can give $u$ any shape. dezero differentiates this product for us, so `residual`
# needs no change.


# %%
def constrained(net):
    return lambda t: 1 + F.tanh(t) ** 2 * net(t - 2)


solution, loss = solve(constrained, 2000)

grid = np.linspace(0, 6, 601)[:, None]
error = abs(solution(grid) - exact(grid)).data
inside, outside = error[grid <= 4].max(), error[grid > 4].max()
print(f"largest error: {inside:.3f} up to t = 4, and {outside:.2f} after it")

figure, ax = plt.subplots(figsize=(9, 4), layout="constrained")
ax.axvspan(4, 6, color="0.93")
ax.text(5, 0.9, "no training\ntimes here", ha="center", va="top")
ax.plot(grid, exact(grid).data, color="0.7", linewidth=6, label="exact")
ax.plot(grid, trivial(grid).data, "--", color="tab:orange", label="equation alone")
ax.plot(grid, solution(grid).data, color="tab:blue", label="equation and initial conditions")
ax.set(xlabel="time t", ylabel="position u", xlim=(0, 6))
ax.legend(loc="upper center")
show(figure, "step18_spring")

# %% [markdown]
# The blue curve matches the exact solution for almost two periods, also between the 60 training
# times. We never gave it a value of $u$ after $t = 0$. In the shaded part, it becomes wrong. The
# network has learned one solution on one interval. It has not learned the equation.
#
# ## When this method is useful
#
# For a spring, this method is inefficient. A classical solver, like the one in chapter 20, gives
# more digits in much less time. The advantage of the method is that the code changes little when
# the problem changes. With a second input, the same few lines describe an equation in space and
# time. Measurements add one term to the loss. An unknown constant is one more Parameter.
#
# Adam gave us only two or three correct digits. This loss is smooth and has no random noise, so
# L-BFGS (chapter 17) can continue from Adam's result and gain more. One of the examples under
# Further reading does that.

# %%
assert abs(residual(exact, times)).data.max() < 1e-12
assert trivial_loss < 0.01 and abs(trivial(times)).data.max() < 0.05  # the solution u = 0
assert inside < 0.02 and outside > 3 * inside

# %% [markdown]
# ## Summary
#
# - A physics-informed network minimizes the mean squared residual of a differential equation.
# - The residual contains derivatives with respect to the input. Each needs `create_graph=True`.
# - The equation alone has many solutions. Add the initial conditions as a soft or a hard
#   constraint.
# - The result is accurate only in the interval on which it was trained.
#
# ## Exercises
#
# - `exercises/ex18_a_heat.py`: write the residual of an equation in space and time.
# - `exercises/ex18_b_thrown.py`: repair a hard constraint on the initial velocity.
#
# ## Further reading
#
# - [`examples/oscillator.py`](../examples/oscillator.py) solves a faster oscillation with Adam and
#   then L-BFGS. [`examples/burgers.py`](../examples/burgers.py) solves an equation from fluid
#   dynamics.
# - The manual describes [learning rate schedules](../docs/optimizers.md#learning-rate-schedules)
#   and [L-BFGS](../docs/optimizers.md#l-bfgs).
# - Lu, Meng, Mao and Karniadakis, "DeepXDE: A deep learning library for solving differential
#   equations" (2021).

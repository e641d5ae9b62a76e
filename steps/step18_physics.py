# %% [markdown]
# # 18. Can a loss be an equation?
#
# Pull a weight on a spring one unit from its resting place, and let go. Its position $u(t)$ obeys
# Newton's law: the acceleration $u''$ is the sum of the spring's pull, here $-9u$, and of friction,
# here $-u'$. So
#
# $$u'' + u' + 9u = 0, \qquad u(0) = 1, \qquad u'(0) = 0.$$
#
# This is a *differential equation*: the unknown is a whole function. A network is an adjustable
# function, so let it take $t$ and return $u$. We have no measurements to fit it to. But we can put
# any candidate into the left side and see how far from zero the result is. That is the *residual*
# (no relation to chapter 14's blocks), and its mean square over many times is a loss. A network
# trained in this way is called *physics-informed*.
#
# This particular equation can be solved on paper, which gives us something to mark the answer
# against. The training never sees it.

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


times = np.linspace(0, 4, 60)[:, None]  # a column: 60 samples of one number each
print(f"largest residual of the exact solution: {abs(residual(exact, times)).max():.0e}")

# %% [markdown]
# The formula passes, which checks both it and `residual`. Two things in that function are new.
# The derivatives are by the network's *input*, not by its weights. As in chapter 16, one sweep
# serves all 60 times, because each row of `u` depends on its own row of `t` alone. And both sweeps
# are recorded, the second too, since training will differentiate the residual once more, by the
# weights. That makes third derivatives.
#
# The activation must be smooth. A network of rectifiers is made of straight pieces, and its $u''$
# is zero wherever we look. We take tanh, and subtract 2 from the time to centre the input. A
# *schedule* lowers Adam's rate gradually to zero, so that the last steps settle rather than jitter.
# And `beta2=0.99` replaces the 0.999 of chapter 12, so that Adam soon forgets the huge gradients of
# the first steps, which would otherwise keep its later steps short.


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


def free(net):
    return lambda t: net(t - 2)


lazy, lazy_loss = solve(free, 300)
print(f"largest |u|: {abs(lazy(times)).max():.3f}")

# %% [markdown]
# A small loss, and a useless answer: the network has found that $u = 0$ satisfies the equation.
# So it does. A weight that nobody pulled hangs still. The law allows many motions, and it is the
# two *initial conditions* that pick ours. We left them out.
#
# ## Build the conditions in
#
# We could add $(u(0) - 1)^2 + u'(0)^2$ to the loss. That works, but the terms then compete, and we
# must choose how much each counts. Where it is possible, it is better to make the conditions
# impossible to break. With $N$ for the network, let
#
# $$u(t) = 1 + \tanh^2(t)\, N(t).$$
#
# Near zero, $\tanh^2 t$ is about $t^2$: it vanishes there, and so does its slope. Hence $u(0) = 1$
# and $u'(0) = 0$, whatever the weights. Further on it is close to 1, and the network has a free
# hand. The derivatives of this product are the engine's business, and `residual` stays as it is.


# %%
def released(net):
    return lambda t: 1 + F.tanh(t) ** 2 * net(t - 2)


solution, loss = solve(released, 2000)

fine = np.linspace(0, 6, 601)[:, None]
error = abs(solution(fine) - exact(fine)).data
inside, beyond = error[fine <= 4].max(), error[fine > 4].max()
print(f"largest error: {inside:.3f} up to t = 4, and {beyond:.2f} after it")

figure, ax = plt.subplots(figsize=(9, 4), layout="constrained")
ax.axvspan(4, 6, color="0.93")
ax.text(5, 0.9, "the equation was\nnot enforced here", ha="center", va="top")
ax.plot(fine, exact(fine).data, color="0.7", linewidth=6, label="exact")
ax.plot(fine, lazy(fine).data, "--", color="tab:orange", label="equation alone")
ax.plot(fine, solution(fine).data, color="tab:blue", label="equation and initial conditions")
ax.set(xlabel="time t", ylabel="position u", xlim=(0, 6))
ax.legend(loc="upper center")
show(figure, "step18_spring")

# %% [markdown]
# The blue curve lies on the exact one through nearly two swings, between the 60 training times as
# well as at them. It was never shown a value after $t = 0$. In the shaded part it wanders off: the
# network has learned one solution on one interval, and not the law.
#
# For a spring, this is an extravagant method. A classical solver, such as we write in chapter 20,
# gets more digits in far less time. The attraction is how little changes when the problem does.
# With a second input, the same few lines state an equation in space and time. Scattered
# measurements are one more term in the loss, and an unknown constant is one more Parameter.
# `examples/burgers.py` solves an equation from fluid flow in this way, with damped steps of the
# kind that the last chapter described.

# %%
assert abs(residual(exact, times)).data.max() < 1e-12
assert lazy_loss < 0.01 and abs(lazy(times)).data.max() < 0.05  # a solution, but not ours
assert inside < 0.02 and beyond > 3 * inside

# %% [markdown]
# State an equation in space and time in `exercises/ex18_a_heat.py`, and mend a pair of initial
# conditions in `exercises/ex18_b_thrown.py`.
#
# This loss held a derivative by the input. A loss could as well hold a derivative by the weights,
# and so a whole step of training. Could we then train a network to be good at being trained?

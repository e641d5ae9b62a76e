# %% [markdown]
# # 20. Differentiable simulation
#
# In this chapter, you will find physical constants from measurements, by differentiating through a
# simulation. You will also see that an exact gradient can lead to a wrong answer. It needs
# chapters 1, 4, 8 and 11 to 13.
#
# Someone pulls a pendulum to an angle of 1.2 radians, releases it, and records a video for six
# seconds. From each frame, we measure the angle, with some noise. How long is the string, and how
# strong is the friction?
#
# We do not need a network, because physics gives us the equations. With angle $\theta$, angular
# velocity $\omega$, length $\ell$, friction $c$ and gravity $g = 9.81$,
#
# $$\frac{d\theta}{dt} = \omega, \quad \frac{d\omega}{dt} = -\frac{g}{\ell}\sin\theta - c\,\omega.$$
#
# No simple formula solves these differential equations, so we use a numerical **solver**. The
# simplest one is **Euler's method**: compute the derivatives, follow them for a short time $h$, and
# repeat. The **midpoint method** is much more accurate. It first takes half a step, and then uses
# the derivatives at that point for the whole step.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
from dezero.optimizers import Adam

GRAVITY, START, FRAME = 9.81, 1.2, 0.05  # in m/s², radians and seconds


def simulate(length, friction, steps, h=FRAME):
    pull = -GRAVITY / length

    def acceleration(angle, velocity):
        return pull * F.sin(angle) - friction * velocity

    angle, velocity, angles = START, 0.0, []
    for _ in range(steps):
        mid_angle = angle + h / 2 * velocity
        mid_velocity = velocity + h / 2 * acceleration(angle, velocity)
        angle = angle + h * mid_velocity
        velocity = velocity + h * acceleration(mid_angle, mid_velocity)
        angles.append(angle)
    return F.stack(angles)


# %% [markdown]
# We have no camera, so we simulate the measurements, with a length of 0.8 m and a friction of 0.3.
# A real pendulum does not have our solver's errors, so we use steps that are ten times smaller for
# this. Then we add noise of about three degrees to each angle.

# %%
np.random.seed(0)
times = FRAME * np.arange(1, 121)
measured = simulate(0.8, 0.3, 1200, FRAME / 10).data[9::10] + 0.05 * np.random.randn(120)

# %% [markdown]
# ## Finite differences of the data
#
# The second equation is linear in $g/\ell$ and $c$. If we knew the velocity and the acceleration at
# each frame, least squares would give both constants, as in chapter 8. The obvious way to get them
# is to take finite differences between neighboring frames.

# %%
velocities = (measured[2:] - measured[:-2]) / (2 * FRAME)
accelerations = (measured[2:] - 2 * measured[1:-1] + measured[:-2]) / FRAME**2
terms = np.column_stack([-np.sin(measured[1:-1]), -velocities])
gravity_over_length, _ = np.linalg.lstsq(terms, accelerations)[0]
print(f"length from finite differences: {GRAVITY / gravity_over_length:.2f} m")
print(f"largest estimated acceleration: {np.abs(accelerations).max():.0f}")
print(f"largest possible acceleration:  {GRAVITY / 0.8:.0f}")

# %% [markdown]
# The length is much too short, and the accelerations show why. This is the problem of chapter 1,
# with measurement noise instead of rounding error. A second difference divides the noise of each
# angle by $h^2$, which multiplies it by 400. So the estimated accelerations are mostly noise.
#
# More frames would not remove this error. If an angle is measured too large, its estimated
# acceleration becomes too negative. That looks like a stronger force, and so like a shorter string.
#
# ## Differentiating the solver
#
# So we do not differentiate the data. We guess the constants, simulate, and compare the simulated
# angles with the measured ones. To improve the guess, we need the gradient of this loss with
# respect to the constants.
#
# `simulate` is only a loop of sums, products and sines. If we give it Variables, it builds a graph,
# like any other Python code. This is **differentiable simulation**. The graph is like a network
# with 120 layers, in which every layer has the same two weights.


# %%
def loss_of(length, friction, frames=120):
    return F.mean((simulate(length, friction, frames) - measured[:frames]) ** 2)


length = dezero.Variable(1.0)
loss_of(length, 0.3).backward()
numerical = (loss_of(1.0 + 1e-6, 0.3) - loss_of(1.0 - 1e-6, 0.3)) / 2e-6
print(f"backward pass: {length.grad:.6f}    finite difference: {numerical:.6f}")

# %% [markdown]
# The two results agree. Each of the 120 steps uses the length, and the backward pass adds all their
# contributions, as in chapter 4.
#
# Now we minimize the loss, starting from a poor guess of 2 m. The Parameter holds the logarithms of
# the constants. So neither constant can become negative, and a step of 0.05 changes either one by
# about 5%. `beta1=0.5` replaces the 0.9 in Adam's average of the gradient. With less momentum, Adam
# goes less far past the minimum. To make the first attempt easy, we give it the true friction, and
# fit only the length.


# %%
class Pendulum(dezero.Model):
    def __init__(self, known_friction):
        self.logs = dezero.Parameter(np.log([2.0, 0.1]))
        self.known_friction = known_friction

    def constants(self):
        length, friction = F.exp(self.logs)
        return length, friction if self.known_friction is None else self.known_friction

    def forward(self, frames):
        return loss_of(*self.constants(), frames)


def fit(stages, known_friction=None):
    model = Pendulum(known_friction)
    for frames, rate, steps in stages:
        trainer = dezero.Trainer(model, Adam(rate, beta1=0.5))
        for _ in range(steps):
            loss = trainer.step(model(frames))
        length, friction = map(float, model.constants())
        print(f"{frames:3} frames: length {length:.2f}, friction {friction:.2f}, loss {loss:.4f}")
    return length, friction


at_once = fit([(120, 0.05, 40)], known_friction=0.3)

# %% [markdown]
# ## A local minimum
#
# The gradient is exact, but the result is far from 0.8. To see why, we plot the loss against the
# length: once for all the frames, and once for the first half second. `simulate` also works on
# arrays, so one call simulates 200 pendulums.

# %%
lengths = np.linspace(0.3, 3, 200)
angles = simulate(lengths, 0.3, 120).data  # (frames, pendulums)
squares = (angles - measured[:, None]) ** 2

figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
axes.plot(lengths, squares.mean(0), label="all 120 frames")
axes.plot(lengths, squares[:10].mean(0), label="the first 10 frames")
axes.axvline(0.8, color="gray", linestyle=":", label="true length")
axes.axvline(2.0, color="gray", linestyle="--", label="our guess")
axes.set(xlabel="length (m)", ylabel="loss, at friction 0.3", ylim=(0, 0.85))
axes.legend(ncols=4, loc="upper center", fontsize="small")
show(figure, "step20_landscape")

# %% [markdown]
# A pendulum that is too long swings too slowly, so its delay grows during the six seconds. When the
# delay is more than half a period, a larger delay fits better, because it matches the *next* swing.
# So the valley around the true length is narrow, and there is a second, shallow valley near 2 m.
# Its lowest point is a **local minimum**: the loss is higher on both sides, but much lower
# elsewhere. Our fit has stopped there, and more steps would not help.
#
# In the first half second, there is no time for such a delay. That curve has only one minimum. So
# we fit the first frames first, and use each result as the initial guess for a longer interval.
# This time, we fit the friction too.

# %%
in_stages = fit([(10, 0.05, 30), (40, 0.05, 30), (120, 0.01, 30)])

figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
axes.plot(times, measured, ".", color="gray", label="measured")
axes.plot(times, simulate(*at_once, 120).data, label="fitted all at once")
axes.plot(times, simulate(*in_stages, 120).data, label="fitted in stages")
axes.set(xlabel="time (s)", ylabel="angle (radians)")
axes.legend(ncols=3, loc="upper right", fontsize="small")
show(figure, "step20_fit")

# %% [markdown]
# The new curve passes through the middle of the points. The loss is near $0.05^2 = 0.0025$, the
# variance of the noise, so almost all of the remaining error is noise. The length is correct to
# about a centimeter.
#
# (In this problem, a free friction can also lead out of the local minimum. The optimizer first
# raises the friction until the later swings disappear, so that only the first frames matter. Other
# problems may have no such parameter.)
#
# Remember that we differentiated the program, not the equations. The fit finds the constants with
# which *this solver* best matches the data. An inaccurate solver gives an exact gradient that leads
# to wrong constants.
#
# The same method works for any simulator that is written with differentiable operations. If one
# term of the equations is unknown, a small network can represent it. But our Python loop adds nodes
# to the graph at every step, which is slow for long simulations. [Chapter 31](step31_scan.py)
# solves this with `scan`, which records one step and repeats it.

# %%
assert abs(GRAVITY / gravity_over_length - 0.8) > 0.15
assert np.isclose(length.grad.data, numerical.data, rtol=1e-5)
assert abs(at_once[0] - 2) < 0.2
assert loss_of(at_once[0], 0.3) < min(loss_of(1.8, 0.3), loss_of(2.3, 0.3))  # a local minimum
assert abs(in_stages[0] - 0.8) < 0.02 and abs(in_stages[1] - 0.3) < 0.04

# %% [markdown]
# ## Summary
#
# - Finite differences of noisy data amplify the noise. Compare a simulation with the data instead.
# - A solver that is written with differentiable operations gives exact gradients with respect to
#   its constants.
# - The loss of a long simulation can have local minima. Fit a short interval first, and then extend
#   it.
# - The fitted constants are only as accurate as the solver.
#
# ## Exercises
#
# - `exercises/ex20_a_runge_kutta.py`: write a more accurate solver.
# - `exercises/ex20_b_lost_slope.py`: repair a solver whose angles are right and whose gradient is
#   wrong.
#
# ## Further reading
#
# - The manual describes [`scan`](../docs/loops.md).
#   [`examples/neural_ode.py`](../examples/neural_ode.py) uses it to learn a pendulum's equation
#   with a network.
# - Hairer, Nørsett and Wanner, *Solving Ordinary Differential Equations I: Nonstiff Problems*
#   (1993).
# - Kidger, *On Neural Differential Equations* (2021).

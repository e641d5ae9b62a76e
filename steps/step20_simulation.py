# %% [markdown]
# # 20. Can a simulation be fitted?
#
# Someone pulls a pendulum aside by 1.2 radians, lets go, and films it for six seconds. From each
# frame we read an angle, not very accurately. How long is the string, and how strong the friction?
#
# No network is needed to guess the law, because physics supplies it. With angle $\theta$, angular
# speed $\omega$, length $\ell$, friction $c$ and gravity $g = 9.81$,
#
# $$\frac{d\theta}{dt} = \omega, \quad \frac{d\omega}{dt} = -\frac{g}{\ell}\sin\theta - c\,\omega.$$
#
# No elementary formula solves these equations, so they are *simulated*: move a short time $h$
# along the present slopes, look at the slopes again, and repeat. It is far more accurate to go
# half a step first, and to use the slopes found there for the whole step. That is the midpoint
# method, and it is all the solver that we need.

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

    def acceleration(angle, speed):
        return pull * F.sin(angle) - friction * speed

    angle, speed, angles = START, 0.0, []
    for _ in range(steps):
        mid_angle = angle + h / 2 * speed
        mid_speed = speed + h / 2 * acceleration(angle, speed)
        angle = angle + h * mid_speed
        speed = speed + h * acceleration(mid_angle, mid_speed)
        angles.append(angle)
    return F.stack(angles)


# %% [markdown]
# Having no camera, we make the film ourselves, with a string of 0.8 m and a friction of 0.3. The
# film is simulated in steps ten times finer than those we shall fit with, since nature does not
# use our solver, and each angle is then misread by about three degrees.

# %%
np.random.seed(0)
times = FRAME * np.arange(1, 121)
film = simulate(0.8, 0.3, 1200, FRAME / 10).data[9::10] + 0.05 * np.random.randn(120)

# %% [markdown]
# ## Reading the constants off the data
#
# The second equation is linear in $g/\ell$ and $c$. If we had the speed and the acceleration at
# each frame, least squares would give both constants at once, as in chapter 8. Differences between
# neighbouring frames seem to offer just that.

# %%
speeds = (film[2:] - film[:-2]) / (2 * FRAME)
accelerations = (film[2:] - 2 * film[1:-1] + film[:-2]) / FRAME**2
causes = np.column_stack([-np.sin(film[1:-1]), -speeds])
slope, _ = np.linalg.lstsq(causes, accelerations)[0]
print(f"length from differences: {GRAVITY / slope:.2f} m")
print(
    f"largest acceleration:    {np.abs(accelerations).max():.0f}, of {GRAVITY / 0.8:.0f} possible"
)

# %% [markdown]
# The string comes out far too short, and the second line says why. This is chapter 1 again, with
# misreading in the place of rounding: a second difference divides the error of each angle by
# $h^2$, which multiplies it by 400. The "accelerations" are mostly noise. Nor does it average out,
# for an angle that is read too large also makes its own acceleration too negative, and that looks
# like a stronger pull.
#
# ## Differentiate the solver instead
#
# So leave the data alone. Guess the constants, simulate, and compare angles with angles. To improve
# the guess we need the slope of that comparison with respect to the constants, and here is the
# point: `simulate` is a loop of sums, products and sines. Give it Variables and it builds a graph,
# like any other Python. The graph is that of a network 120 layers deep, in which every layer has
# the same two weights.


# %%
def misfit(length, friction, frames=120):
    return F.mean((simulate(length, friction, frames) - film[:frames]) ** 2)


length = dezero.Variable(1.0)
misfit(length, 0.3).backward()
nudged = (misfit(1.0 + 1e-6, 0.3) - misfit(1.0 - 1e-6, 0.3)) / 2e-6
print(f"through the solver: {length.grad:.6f}    by nudging: {nudged:.6f}")

# %% [markdown]
# They agree. Each of the 120 steps uses the length, and the sweep adds up what each contributes, as
# it did for the paths of chapter 4. Now descend, from a poor guess of 2 m. The Parameter holds the
# logarithms of the constants, so that neither can become negative, and so that a step of 0.05
# changes either of them by about 5%, whatever its units. `beta1=0.5` replaces the 0.9 in Adam's
# average of the gradient, so that it has less momentum to overshoot with. To make the first try
# easy, we give away the true friction, and seek only the length.


# %%
class Pendulum(dezero.Model):
    def __init__(self, known_friction):
        self.logs = dezero.Parameter(np.log([2.0, 0.1]))
        self.known_friction = known_friction

    def constants(self):
        length, friction = F.exp(self.logs)
        return length, friction if self.known_friction is None else self.known_friction

    def forward(self, frames):
        return misfit(*self.constants(), frames)


def fit(stages, known_friction=None):
    model = Pendulum(known_friction)
    for frames, rate, steps in stages:
        trainer = dezero.Trainer(model, Adam(rate, beta1=0.5))
        for _ in range(steps):
            loss = trainer.step(model(frames))
        length, friction = map(float, model.constants())
        print(f"{frames:3} frames: length {length:.2f}, friction {friction:.2f}, loss {loss:.4f}")
    return length, friction


stuck = fit([(120, 0.05, 40)], known_friction=0.3)

# %% [markdown]
# The gradient is exact, and it has led nowhere near 0.8. To see why, draw the loss against the
# length, once for the whole film and once for its first half second. Arrays broadcast through
# `simulate`, so one call swings 200 pendulums.

# %%
lengths = np.linspace(0.3, 3, 200)
swings = simulate(lengths, 0.3, 120).data  # (frames, pendulums)
squares = (swings - film[:, None]) ** 2

figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
axes.plot(lengths, squares.mean(0), label="all 120 frames")
axes.plot(lengths, squares[:10].mean(0), label="the first 10 frames")
axes.axvline(0.8, color="gray", linestyle=":", label="true length")
axes.axvline(2.0, color="gray", linestyle="--", label="our guess")
axes.set(xlabel="length (m)", ylabel="loss, at friction 0.3", ylim=(0, 0.85))
axes.legend(ncols=4, loc="upper center", fontsize="small")
show(figure, "step20_landscape")

# %% [markdown]
# Over six seconds, a pendulum of the wrong length drifts out of step with the film. Once it is more
# than half a swing behind, it fits better by falling further behind, into step with the *next*
# swing. So the valley around the truth is narrow, and there is a shallow false one near 2 m.
# Descent has found the bottom of that, and more steps would not get it out.
#
# In half a second no pendulum can lose half a swing, and that curve is one wide bowl. So fit the
# beginning first, and let each answer be the guess for a longer stretch. This time we seek the
# friction too.

# %%
found = fit([(10, 0.05, 30), (40, 0.05, 30), (120, 0.01, 30)])

figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
axes.plot(times, film, ".", color="gray", label="the film")
axes.plot(times, simulate(*stuck, 120).data, label="fitted all at once")
axes.plot(times, simulate(*found, 120).data, label="fitted in stages")
axes.set(xlabel="time (s)", ylabel="angle (radians)")
axes.legend(ncols=3, loc="upper right", fontsize="small")
show(figure, "step20_fit")

# %% [markdown]
# The curve runs through the middle of the dots, and the loss is near $0.05^2 = 0.0025$, which is
# the misreading itself: nothing is left to explain. The length is right to about a centimetre.
# (Seeking the friction is itself a way out of this false valley, as you can try: descent raises it
# until the later swings die away, which also leaves only the beginning to fit. Not every problem
# has such a back door.)
#
# Remember what was differentiated, though. It was the program and not the equation, so the fit
# finds the constants with which *this solver* best imitates the film. A crude solver gets a perfect
# gradient towards the wrong constants. The same method serves for any simulator that is written in
# differentiable operations, and a term whose law you do not know can be a small network.

# %%
assert abs(GRAVITY / slope - 0.8) > 0.15
assert np.isclose(length.grad.data, nudged.data, rtol=1e-5)
assert abs(stuck[0] - 2) < 0.2
assert misfit(stuck[0], 0.3) < min(misfit(1.8, 0.3), misfit(2.3, 0.3))  # uphill on both sides
assert abs(found[0] - 0.8) < 0.02 and abs(found[1] - 0.3) < 0.04

# %% [markdown]
# In `exercises/ex20_a_runge_kutta.py` you write a better solver, and in
# `exercises/ex20_b_lost_slope.py` you mend one whose swing is right and whose gradient is not.
#
# Two numbers explained 120 frames, because one law holds at every moment. Pictures have a
# regularity of the same kind: an edge is an edge wherever it lies. How are weights shared in space?

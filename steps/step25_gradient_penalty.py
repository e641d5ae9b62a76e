# %% [markdown]
# # 25. Can a loss hold a gradient?
#
# Our data are points in the plane, from eight small clusters on a ring of radius 2. We want a
# *generator*: a network that turns random noise into new points, which could pass for these. With
# pictures in place of points, it would be a network that invents faces.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
from dezero.models import MLP
from dezero.optimizers import Adam

ANGLES = np.arange(8) * np.pi / 4
CENTERS = 2 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SPREAD = 0.15  # each cluster's standard deviation


def real_points(count=128):
    centers = CENTERS[np.random.randint(8, size=count)]
    return (centers + SPREAD * np.random.randn(count, 2)).astype(np.float32)


def generate(generator, count=128):
    return generator(np.random.randn(count, 2).astype(np.float32))


# %% [markdown]
# What should the loss be? The usual kind compares each output with a target, so try that:
# make a batch of points, and pull each towards a real one.

# %%
np.random.seed(0)
paired = MLP((48, 48, 48, 2), F.relu)
trainer = dezero.Trainer(paired, Adam(0.01))
for _ in range(200):
    trainer.step(F.mean_squared_error(generate(paired), real_points()))
collapsed = generate(paired, 2000).data
print(f"mean distance from the middle: {np.linalg.norm(collapsed, axis=1).mean():.1f}, and not 2")

# %% [markdown]
# All its points fall in the middle of the ring, where no real point has ever been. The noise says
# nothing about which target will be drawn, and the best guess at an unknown target is the mean. We
# asked the wrong question. No single output is right or wrong. It is the two *clouds* that should
# be alike.
#
# ## A loss that is learned
#
# So hire a second network, the *critic* $D$, which gives each point a score. Train it to widen
#
# $$\text{gap} = \text{mean of } D(\text{real}) - \text{mean of } D(\text{generated}).$$
#
# If the clouds are alike, no critic can open a gap. If they differ, the critic makes a landscape
# that is high where real points are in excess, and the generator can move its points uphill. The
# two are trained in turns, and the pair is called a generative adversarial network, or GAN.
#
# Try the critic alone first, against the collapsed cloud. The true distance between the clouds is
# plain: each point has to travel about 2.


# %%
def slopes(critic, real, fake):
    share = np.random.rand(len(real), 1).astype(np.float32)
    x = dezero.Variable(share * real + (1 - share) * fake)  # on the lines between the clouds
    (gx,) = dezero.grad(critic(x).sum(), [x], create_graph=True)
    return F.norm(gx, axis=1)  # the length of each point's gradient


def gap(critic, real, fake):
    return critic(real).mean() - critic(fake).mean()


def try_critic(loss):
    critic = MLP((48, 48, 48, 1), F.relu)
    trainer = dezero.Trainer(critic, Adam(0.003))
    for step in range(1, 151):
        real, fake = real_points(), collapsed[:128]
        trainer.step(loss(critic, real, fake))
        if step % 50 == 0:
            found = float(gap(critic, real, fake)), float(slopes(critic, real, fake).mean())
            print(f"step {step:3}: gap {found[0]:9.2f}, slope {found[1]:9.2f}")
    return found


free = try_critic(lambda critic, real, fake: -gap(critic, real, fake))

# %% [markdown]
# The gap runs away, and the slope with it. Having found any difference at all, the critic need only
# multiply its scores by ten to do ten times as well. Such a number measures how long the critic has
# trained, and not how far apart the clouds are.
#
# ## A limit on the slope
#
# Suppose that the landscape may nowhere be steeper than 1. Then two points can differ in score by
# at most their distance, and the widest possible gap turns out to be the least mean distance that
# the generated points must travel to become the real cloud. That is the *Wasserstein distance*. The
# best critic has a slope of exactly 1 along the routes, so we ask for that, by a term in its loss:
#
# $$L = -\text{gap} + \lambda \cdot \text{mean of } (\lVert \nabla_x D(x) \rVert - 1)^2.$$
#
# Here $\lVert \nabla_x D \rVert$ is the length of the critic's gradient, and $\lambda$ is the
# `weight` of the term. This is the *gradient penalty*, and the whole is known as WGAN-GP. Look back
# at `slopes`. Each score depends on its own point only, so the gradient of their sum holds every
# point's gradient in its own row. That gradient is by the *input*. The optimizer will then want the
# gradient of $L$ by the *weights*, which passes through the first backward pass: a derivative of a
# derivative, as in chapter 18. `create_graph=True` is all that it takes. And rectifiers will do
# this time, since only one of the two derivatives is by the input.


# %%
def critic_loss(critic, real, fake, weight):
    penalty = F.mean((slopes(critic, real, fake) - 1) ** 2)
    return weight * penalty - gap(critic, real, fake)


held = try_critic(lambda critic, real, fake: critic_loss(critic, real, fake, weight=10))

# %% [markdown]
# Now the slope stays near 1 and the gap near 2, the distance we expected. Both are a little over,
# because a penalty is a price and not a wall, and the critic finds a slight excess worth paying
# for.
#
# ## Taking turns
#
# The generator needs only the direction of the slope, so for training we use a much lower price,
# which leaves the critic quicker to change its shape. The critic takes three steps to each of the
# generator's, and sees the generated points as plain arrays. Both use little momentum and shrinking
# steps, since each is chasing a target that the other moves.

# %%
generator, critic = MLP((48, 48, 48, 2), F.relu), MLP((48, 48, 48, 1), F.relu)
of_generator = dezero.Trainer(generator, Adam(beta1=0.5, beta2=0.9))
of_critic = dezero.Trainer(critic, Adam(beta1=0.5, beta2=0.9))
grid = np.stack(np.meshgrid(*[np.linspace(-3, 3, 60, dtype=np.float32)] * 2), axis=-1)
snapshots = {}
for step in range(1, 701):
    remaining = 1 - (step - 1) / 700
    of_generator.optimizer.alpha, of_critic.optimizer.alpha = 0.004 * remaining, 0.01 * remaining
    for _ in range(3):
        of_critic.step(critic_loss(critic, real_points(), generate(generator).data, weight=0.02))
    of_generator.step(-critic(generate(generator)).mean())
    if step in (3, 100, 700):
        snapshots[step] = generate(generator, 2000).data, critic(grid).data[..., 0]

figure, panels = plt.subplots(1, 3, figsize=(9.5, 3.6), layout="constrained")
for axes, (step, (points, scores)) in zip(panels, snapshots.items()):
    axes.contourf(grid[..., 0], grid[..., 1], scores, 14, cmap="Greys_r", alpha=0.45)
    axes.scatter(*real_points(600).T, s=3, color="tab:blue", label="real")
    axes.scatter(*points[:600].T, s=3, color="tab:red", label="generated")
    axes.set(title=f"step {step}", aspect="equal", xlim=(-3, 3), ylim=(-3, 3))
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, markerscale=3)
show(figure, "step25_ring")

distances = np.linalg.norm(snapshots[700][0][:, None] - CENTERS, axis=2)
shares = np.mean(distances < 3 * SPREAD, axis=0)
print("share of the points in each cluster:", shares.round(2), f"in all {shares.sum():.0%}")

# %% [markdown]
# The background is the critic's landscape, lighter where it is higher. At first it simply rises
# from the generated points towards the ring. They spread out, and then gather in the clusters. All
# eight are found, and most of the points lie inside them. The rest form thin bridges, which cannot
# quite vanish: a network is continuous, and cannot tear one blob of noise into eight. With longer
# training, as in `examples/wgan_gp.py`, they grow thinner.

# %%
assert np.linalg.norm(collapsed, axis=1).mean() < 0.5
assert free[1] > 100
assert 1.7 < held[0] < 2.5 and 0.8 < held[1] < 1.3
assert shares.min() > 0.02 and shares.sum() > 0.5

# %% [markdown]
# `exercises/ex25_a_price.py` asks why the slope settled just where it did, and
# `exercises/ex25_b_penalty.py` has a penalty that holds the wrong slope.
#
# Each step of the critic kept three forward passes alive, and the graph of a backward pass too.
# At this size nobody notices. With a hundred layers and a batch of photographs, the program dies.
# Where does the memory go?

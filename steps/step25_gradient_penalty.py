# %% [markdown]
# # 25. GANs and the gradient penalty
#
# In this chapter you will learn how to train a network that generates new samples, with a second
# network as its loss. That second network is trained with a loss that contains a gradient. You need
# chapters 11 to 14 (training) and chapter 16 (higher-order derivatives). Chapter 18 has another
# loss of this kind.
#
# Our data are points in the plane. They form eight small clusters on a ring of radius 2. We want a
# **generator**: a network that turns random noise into new points with the same distribution. With
# images instead of points, the same method generates new images.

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
# Which loss should we use? The usual loss compares each output with a target, so we try that first.
# We generate a batch of points, and use a random real point as the target of each.

# %%
np.random.seed(0)
paired = MLP((48, 48, 48, 2), F.relu)
trainer = dezero.Trainer(paired, Adam(0.01))
for _ in range(200):
    trainer.step(F.mean_squared_error(generate(paired), real_points()))
collapsed = generate(paired, 2000).data
print(f"mean distance from the center: {np.linalg.norm(collapsed, axis=1).mean():.1f} (real: 2)")

# %% [markdown]
# All the generated points are at the center of the ring, where there are no real points. The noise
# contains no information about the target. Under a squared error, the best prediction of an unknown
# target is the mean.
#
# So we should not compare single points. We should compare the two **distributions**: how often the
# real points fall in each region, and how often the generated points do. In the code, the generated
# points are called `fake`.
#
# ## A learned loss
#
# We add a second network, the **critic** $D$, which gives each point a score. We train it to
# increase
#
# $$\text{gap} = \text{mean of } D(\text{real}) - \text{mean of } D(\text{generated}).$$
#
# If the two distributions are equal, the expected gap is zero for every critic. If they differ, the
# critic gives high scores where there are more real points than generated ones. The generator can
# then move its points toward higher scores. We train the two networks alternately. Together they
# are a **generative adversarial network** (GAN). In other kinds of GAN, the critic is called the
# discriminator.
#
# First we train only the critic, against the points at the center. We know the distance between the
# two distributions: each point must move by about 2. We also print the **gradient norm**, which is
# the length of the gradient of $D$ with respect to its input.


# %%
def gradient_norms(critic, real, fake):
    mix = np.random.rand(len(real), 1).astype(np.float32)
    x = dezero.Variable(mix * real + (1 - mix) * fake)  # between a real and a fake point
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
            norm = gradient_norms(critic, real, fake).mean()
            found = float(gap(critic, real, fake)), float(norm)
            print(f"step {step:3}: gap {found[0]:9.2f}, gradient norm {found[1]:9.2f}")
    return found


unlimited = try_critic(lambda critic, real, fake: -gap(critic, real, fake))

# %% [markdown]
# The gap and the gradient norm grow without limit. If the critic finds any difference, it can
# multiply its scores by ten, and get a gap that is ten times as large. So this gap measures how
# long the critic has trained. It does not measure the distance between the distributions.
#
# ## The gradient penalty
#
# Suppose that the gradient norm of the critic is at most 1 everywhere. Such a function is called
# **1-Lipschitz**. The scores of two points can then differ by at most their distance. The
# Kantorovich-Rubinstein theorem says that the largest possible gap is then the **Wasserstein
# distance**. This is the smallest mean distance that the generated points must move to get the real
# distribution.
#
# The best critic has a gradient norm of exactly 1 along the paths of those movements. So we add a
# term to its loss that prefers this value:
#
# $$L = -\text{gap} + \lambda \cdot \text{mean of } (\lVert \nabla_x D(x) \rVert - 1)^2.$$
#
# Here $\lVert \nabla_x D \rVert$ is the gradient norm, and $\lambda$ is the `weight` of the term.
# The term is called the **gradient penalty**, and the whole method is called WGAN-GP.
#
# Look again at `gradient_norms`. Each score depends only on its own point. So in the gradient of
# the sum of the scores, each row is the gradient of one point. That gradient is with respect to the
# *input*. The optimizer then needs the gradient of $L$ with respect to the *weights*, so it must
# differentiate the first backward pass. `create_graph=True` makes this possible.
#
# Chapter 18 could not use ReLU, because its second derivative with respect to the input is zero.
# Here ReLU works, because only one of the two derivatives is with respect to the input.


# %%
def critic_loss(critic, real, fake, weight):
    penalty = F.mean((gradient_norms(critic, real, fake) - 1) ** 2)
    return weight * penalty - gap(critic, real, fake)


penalized = try_critic(lambda critic, real, fake: critic_loss(critic, real, fake, weight=10))

# %% [markdown]
# Now the gradient norm stays near 1, and the gap stays near 2, which is the distance that we
# expected. Both are a little too large, because a penalty is not a strict limit. The critic accepts
# a small penalty in exchange for a larger gap.
#
# ## Training both networks
#
# The generator mainly needs the direction of the critic's gradient. So for training we use a much
# smaller weight, which lets the critic change more quickly. The critic takes three steps for each
# step of the generator. It receives the generated points as plain arrays, so no gradient goes back
# into the generator. Both networks use little momentum and a decreasing learning rate, because each
# update of one network changes the loss of the other.

# %%
generator, critic = MLP((48, 48, 48, 2), F.relu), MLP((48, 48, 48, 1), F.relu)
generator_trainer = dezero.Trainer(generator, Adam(beta1=0.5, beta2=0.9))
critic_trainer = dezero.Trainer(critic, Adam(beta1=0.5, beta2=0.9))
grid = np.stack(np.meshgrid(*[np.linspace(-3, 3, 60, dtype=np.float32)] * 2), axis=-1)
snapshots = {}
for step in range(1, 701):
    remaining = 1 - (step - 1) / 700
    generator_trainer.optimizer.alpha = 0.004 * remaining
    critic_trainer.optimizer.alpha = 0.01 * remaining
    for _ in range(3):
        real, fake = real_points(), generate(generator).data
        critic_trainer.step(critic_loss(critic, real, fake, weight=0.02))
    generator_trainer.step(-critic(generate(generator)).mean())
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
fractions = np.mean(distances < 3 * SPREAD, axis=0)
print("fraction in each cluster:", fractions.round(2), f"total {fractions.sum():.0%}")

# %% [markdown]
# The background shows the critic's score. Lighter means higher. At first, the generated points
# cover only a small region. The score is low there, and higher toward the clusters that they have
# missed. The points spread out, and then collect in the clusters. The generator finds all eight
# clusters, and most of its points are inside them.
#
# The other points form thin lines between the clusters. These lines cannot disappear completely. A
# network is a continuous function, so it cannot split one connected region of noise into eight
# separate parts. Longer training puts fewer points on them.

# %%
assert np.linalg.norm(collapsed, axis=1).mean() < 0.5
assert unlimited[1] > 100
assert 1.7 < penalized[0] < 2.5 and 0.8 < penalized[1] < 1.3
assert fractions.min() > 0.02 and fractions.sum() > 0.5

# %% [markdown]
# ## Summary
#
# - A squared error with random targets makes a generator produce only the mean of the data.
# - A GAN compares distributions with a learned critic. The two networks are trained alternately.
# - If the critic's gradient norm is limited to 1, its largest gap is the Wasserstein distance.
# - The gradient penalty puts a gradient with respect to the input into the loss. Training with it
#   needs `create_graph=True`.
#
# ## Exercises
#
# - `exercises/ex25_a_price.py`: predict how far the gradient norm exceeds 1.
# - `exercises/ex25_b_penalty.py`: repair a penalty that depends on the batch size.
#
# ## Further reading
#
# - The manual on [calculus](../docs/calculus.md), and a gradient penalty for images in
#   [vision](../docs/vision.md).
# - [wgan_gp.py](../examples/wgan_gp.py) trains on a ring of clusters for longer.
# - Gabriel Peyré and Marco Cuturi, *Computational Optimal Transport*, 2017, for the Wasserstein
#   distance.

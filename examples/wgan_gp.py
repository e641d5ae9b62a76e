"""Learn a ring of eight Gaussians with a Wasserstein GAN and a gradient penalty (WGAN-GP).

A critic learns to score real points above generated ones, and a generator to raise its score. The
critic's slope is held near 1 by a penalty on its gradient, so training it takes second derivatives.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dezero
import dezero.functions as F
from dezero import Model, Variable
from dezero.models import MLP
from dezero.optimizers import Adam

ANGLES = np.arange(8) * np.pi / 4
CENTERS = 2 * np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)
SPREAD = 0.1  # each Gaussian's standard deviation
BATCH = 256
CRITIC_STEPS = 5  # for each step of the generator
PENALTY = 0.1


def real_points(count: int) -> NDArray:
    centers = CENTERS[np.random.randint(len(CENTERS), size=count)]
    return (centers + SPREAD * np.random.randn(count, 2)).astype(np.float32)


def noise(count: int) -> NDArray:
    return np.random.randn(count, 2).astype(np.float32)


def gradient_penalty(critic: Model, real: NDArray, fake: NDArray) -> Variable:
    """How far the critic's slope is from 1, on the lines between real and generated points."""
    share = np.random.rand(len(real), 1).astype(np.float32)
    x = Variable(share * real + (1 - share) * fake)
    (gx,) = dezero.grad(critic(x), [x], create_graph=True)
    return F.mean((F.norm(gx, axis=1) - 1) ** 2)


def train(generator: Model, critic: Model, steps: int) -> None:
    of_generator = dezero.Trainer(generator, Adam(beta1=0.5, beta2=0.9))
    of_critic = dezero.Trainer(critic, Adam(beta1=0.5, beta2=0.9))
    for step in range(1, steps + 1):
        # The two chase each other in circles unless their steps shrink.
        rate = 0.002 * (1 - (step - 1) / steps)
        of_generator.optimizer.alpha, of_critic.optimizer.alpha = rate / 2, rate
        for _ in range(CRITIC_STEPS):
            with dezero.no_grad():
                real, fake = real_points(BATCH), generator(noise(BATCH)).data
            distance = critic(real).mean() - critic(fake).mean()
            of_critic.step(PENALTY * gradient_penalty(critic, real, fake) - distance)
        of_generator.step(-critic(generator(noise(BATCH))).mean())
        if step % 250 == 0 or step == steps:
            print(f"step {step:5}: the critic's estimate of the distance {float(distance):.3f}")


def shares(points: NDArray) -> NDArray:
    """The share of the points within three standard deviations of each center."""
    return np.mean(np.linalg.norm(points[:, None] - CENTERS, axis=2) < 3 * SPREAD, axis=0)


def draw(real: NDArray, fake: NDArray, to_file: Path) -> None:
    figure = Figure(figsize=(9, 4.7), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, points, title in zip(panels, [real, fake], ["Real points", "Generated points"]):
        axes.scatter(*points.T, s=4, color="crimson", alpha=0.4, linewidths=0)
        axes.set(title=title, aspect="equal", xlim=(-3, 3), ylim=(-3, 3))
    to_file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(to_file, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3000, help="of the generator (default: 3000)")
    parser.add_argument("--seed", type=int, default=0, help="of points and weights (default: 0)")
    args = parser.parse_args()
    if args.steps < 1:
        parser.error("--steps must be at least 1")
    if not 0 <= args.seed < 2**32:
        parser.error("--seed must be from 0 to 2**32 - 1")

    np.random.seed(args.seed)
    generator, critic = MLP((64, 64, 64, 2), F.relu), MLP((64, 64, 64, 1), F.relu)
    train(generator, critic, args.steps)

    fake = generator(noise(4000)).data
    found = shares(fake)
    print(f"Gaussians that get at least 5% of the points: {np.sum(found >= 0.05)} of {len(found)}")
    print(f"Points within three standard deviations of one: {found.sum():.1%}")
    picture = Path("out/wgan_gp.png")
    draw(real_points(len(fake)), fake, picture)
    print(f"The points are drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()

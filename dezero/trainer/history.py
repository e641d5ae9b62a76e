"""The losses and metrics of a training run."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from dezero.files import StrPath, atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RunningMeans:
    """Means over all samples, accumulated from the means of batches that may differ in size."""

    def __init__(self) -> None:
        self.totals: dict[str, float] = {}
        self.samples = 0

    def add(self, scores: Mapping[str, float], samples: int) -> None:
        for name, score in scores.items():
            self.totals[name] = self.totals.get(name, 0.0) + score * samples
        self.samples += samples

    def result(self) -> dict[str, float]:
        if not self.samples:
            raise ValueError(
                "The data gave no batches. Give a DataLoader or a list of (x, t): "
                "a generator can be read only once."
            )
        return {name: total / self.samples for name, total in self.totals.items()}


class History(dict[str, list[float]]):
    """One value per epoch under each name: `loss`, each metric, and `test_` versions of these.

    After early stopping, `best_epoch` is the position in those lists of the restored weights.
    """

    best_epoch: int | None = None

    def plot(self, to_file: StrPath | None = None) -> "Figure":
        """Draw the learning curves, one panel per quantity. No window opens.

        The figure is saved if `to_file` is given, in the format of its suffix, and is returned.
        """
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        names = list(dict.fromkeys(name.removeprefix("test_") for name in self))
        if not names:
            raise ValueError("This history is empty. Train for at least one epoch before plotting.")
        figure = Figure(figsize=(4.5 * len(names), 3.5), layout="constrained")
        for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names):
            for label, key in (("training", name), ("test", f"test_{name}")):
                if key in self:
                    axes.plot(range(1, len(self[key]) + 1), self[key], marker=".", label=label)
            if self.best_epoch is not None:
                axes.axvline(self.best_epoch + 1, color="gray", linestyle=":", label="best epoch")
            axes.set(xlabel="epoch", ylabel=name)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.grid(alpha=0.3)
            axes.legend()
        if to_file is not None:
            Path(to_file).parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(to_file) as file:
                figure.savefig(file, format=Path(to_file).suffix[1:] or "png", dpi=120)
        return figure

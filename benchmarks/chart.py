"""Draw the ratios of the training steps. A loss goes as far left as an equal win goes right."""

from fractions import Fraction
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from benchmarks.ratios import Results, ratios

TITLES = {"eager": "Eager, against eager PyTorch", "tape": "Tape, against the fastest peer"}
FASTER, SLOWER = "#1f66ad", "#d1571f"


def draw(results: Results, path: Path) -> None:
    rows = [ratios(times) for times in results.values()]
    values = [row[side].value for row in rows for side in TITLES if side in row]
    limit = 1.3 * max([2, *values, *(1 / value for value in values)])
    ticks = [2.0**power for power in range(-8, 9) if 2 ** abs(power) < limit]

    figure = Figure(figsize=(9, 1.3 + 0.32 * len(rows)), layout="constrained")
    for axes, (side, title) in zip(figure.subplots(1, 2, sharey=True), TITLES.items()):
        for y, row in enumerate(rows):
            if side in row:
                value, peer = row[side]
                is_faster = value >= 1
                axes.barh(y, value - 1, 0.65, left=1, color=FASTER if is_faster else SLOWER)
                axes.annotate(  # on the empty side of the line
                    f"{value:.2f}" + f" ({peer})" * (side == "tape"),
                    (1, y),
                    (-5 if is_faster else 5, 0),
                    textcoords="offset points",
                    ha="right" if is_faster else "left",
                    va="center",
                )
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(title=title, xscale="log", xlim=(1 / limit, limit), ylim=(len(rows) - 0.4, -0.6))
        axes.set_xlabel("← dezero is slower      dezero is faster →")
        axes.set_xticks(ticks, [str(Fraction(tick)) for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_yticks(range(len(rows)), list(results))
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle("The peer's time for a training step, divided by dezero's")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)

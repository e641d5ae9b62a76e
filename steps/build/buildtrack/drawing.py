"""Saves the picture of a milestone."""

from pathlib import Path

from matplotlib.figure import Figure

from buildtrack.exam import Exam


def save(exam: Exam, figure: Figure, name: str) -> None:
    """Save the figure in out/, beside the reader's package."""
    path = Path(exam.package.__file__).parent.parent / "out" / f"{name}.png"
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"The picture is in {path}")

"""Which stages there are, and where their files are."""

import runpy
from dataclasses import dataclass
from pathlib import Path

HOME = Path(__file__).resolve().parent.parent
PACKAGE = "mydezero"
MILESTONES = {"newton": 10, "spiral": 17, "sine": 20}  # each with the last stage that it needs
NOT_YET = "This stage is not done yet."  # begins a report that is not about a mistake


@dataclass(frozen=True)
class Stage:
    """A lesson and its check, which have the same name."""

    name: str  # as in "08_no_grad"

    @property
    def number(self) -> int:
        return int(self.name[:2])

    @property
    def lesson(self) -> Path:
        return HOME / "lessons" / f"{self.name}.md"

    @property
    def check(self) -> Path:
        return HOME / "checks" / f"{self.name}.py"

    @property
    def title(self) -> str:
        """From the lesson's first line, which is like "# Stage 8. no_grad"."""
        return self.lesson.read_text(encoding="utf-8").splitlines()[0].partition(". ")[2]

    @property
    def hints(self) -> list[str]:
        return runpy.run_path(str(self.check))["HINTS"]


STAGES = [Stage(path.stem) for path in sorted(HOME.glob("lessons/[0-9][0-9]_*.md"))]


def reference(number: int) -> dict[str, str]:
    """The text of each file of the reference after a stage. It is empty in a handout.

    The folder of a stage holds only the files that this stage adds or changes.
    """
    paths = sorted(HOME.glob("reference/[0-9][0-9]/*.py"))
    return {p.name: p.read_text(encoding="utf-8") for p in paths if int(p.parent.name) <= number}

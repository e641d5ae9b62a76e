"""Which exercises there are, and what can be known of one without running it."""

import ast
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HOME = Path(__file__).resolve().parent.parent
DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)  # unlike `ast`, this survives a syntax error
PREAMBLE = ["from checker import check_when_run", "check_when_run(__name__)"]


@dataclass(frozen=True)
class Exercise:
    """The reader's file, its check and its solution, which all have the same name."""

    name: str  # as in "ex03_a_power"
    home: Path = HOME

    @property
    def file(self) -> Path:
        return self.home / f"{self.name}.py"

    @property
    def check(self) -> Path:
        return self.home / "checks" / f"{self.name}.py"

    @property
    def solution(self) -> Path:
        return self.home / "solutions" / f"{self.name}.py"

    @property
    def chapter(self) -> int:
        return int(self.name[2:4])

    @property
    def label(self) -> str:
        return f"{self.chapter}{self.name[5]}"

    @property
    def heading(self) -> str:
        """As in "3a (implement): Powers". The solution comes first, since no reader edits it."""
        for file in filter(Path.is_file, (self.solution, self.file)):
            if (line := docstring(file).partition("\n")[0]).startswith(f"{self.label} ("):
                return line
        return f"{self.label}: {self.name[7:].replace('_', ' ')}"

    @property
    def hints(self) -> list[str]:
        return self._setting("HINTS") or []

    @property
    def seal(self) -> str | None:
        """The fingerprint of the file as it was handed out."""
        return self._setting("UNTOUCHED")

    def is_untouched(self, file: Path) -> bool:
        return file.is_file() and fingerprint(file) == self.seal

    def _setting(self, name: str) -> Any:
        for node in ast.parse(self.check.read_bytes()).body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
                return ast.literal_eval(node.value)
        return None


def exercises(home: Path = HOME) -> list[Exercise]:
    return [Exercise(path.stem, home) for path in sorted(home.glob("checks/ex[0-9][0-9]_*.py"))]


def matching(text: str, home: Path = HOME) -> list[Exercise]:
    """The exercises that "3", "3a", "03_a" or a file's name stands for."""
    found = re.match(r"(?:ex)?(\d+)_?([a-z]?)(?![a-z\d])", Path(text).name.lower())
    if not found:
        return []
    chapter, letter = int(found[1]), found[2]
    return [e for e in exercises(home) if e.chapter == chapter and e.label.endswith(letter)]


def docstring(file: Path) -> str:
    found = DOCSTRING.search(_text(file))
    return found[1].strip() if found else ""


def fingerprint(file: Path) -> str:
    """A digest of a file's code. Its task, its comments and its line ends do not count.

    Neither does the preamble, which a notebook's cell leaves out.
    """
    code = re.sub(r"#.*", "", DOCSTRING.sub("", _text(file)))
    lines = [line.rstrip() for line in code.splitlines() if line.strip()]
    lines = PREAMBLE + [line for line in lines if line not in PREAMBLE]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")

"""How a check ended."""

from dataclasses import dataclass, field

MOST_PRINTED = 2000  # characters


@dataclass
class Report:
    """`problem` is None if the answer passed. Otherwise the last of `stages` is the one to fail."""

    stages: list[str] = field(default_factory=list)
    problem: str | None = None
    line: int | None = None  # in the reader's file
    timed_out: bool = False
    printed: str = ""  # by the reader's code
    file: str | None = None  # the file that `line` is in, if the answer is a package

    @property
    def passed(self) -> bool:
        return self.problem is None


class Wrong(BaseException):
    """Ends a check with a message for the reader. `except Exception` does not catch it."""

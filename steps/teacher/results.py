"""The result of marking, and its files: two CSV tables and JUnit XML."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from xml.etree import ElementTree

# A spreadsheet converts text that does not begin with a letter (=1+1, 007, 3-4), and also these.
TRUTH_OR_DATE = re.compile(
    r"(true|false)\s*$|(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)\W*\d",
    re.IGNORECASE,
)
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Status(StrEnum):
    """From best to worst."""

    PASSED = "passed"
    WRONG = "wrong"
    TIMED_OUT = "timed out"
    ERROR = "error"  # the checker itself gave no result
    NOT_CHECKED = "not checked"  # a stage after one that does not pass
    NOT_BEGUN = "not begun"
    MISSING = "missing"


@dataclass(frozen=True)
class Result:
    status: Status
    message: str = ""
    source: str = ""  # the student's file, cell or folder
    line: int | None = None


@dataclass(frozen=True)
class Student:
    name: str
    results: dict[str, Result]  # by task, as in "exercise 3a" or "stage 4"
    notes: list[str]

    @property
    def passed(self) -> int:
        return sum(result.status == Status.PASSED for result in self.results.values())


def write_marks(students: list[Student], path: Path) -> None:
    """One row for each student."""
    rows = []
    for student in students:
        statuses = [result.status for result in student.results.values()]
        rows.append(
            [student.name, student.passed, len(statuses), *statuses, " ".join(student.notes)]
        )
    _write_table(["student", "passed", "out of", *students[0].results, "notes"], rows, path)


def write_details(students: list[Student], path: Path) -> None:
    """One row for each task of each student."""
    rows = [
        [student.name, task, result.status, result.source, result.line or "", result.message]
        for student in students
        for task, result in student.results.items()
    ]
    _write_table(["student", "task", "status", "source", "line", "message"], rows, path)


def write_junit(students: list[Student], path: Path) -> None:
    """A test suite for each student, with a test case for each task."""
    root = ElementTree.Element("testsuites")
    for student in students:
        name = printable(student.name)
        suite = ElementTree.SubElement(root, "testsuite", name=name)
        for task, result in student.results.items():
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=task)
            if result.status != Status.PASSED:  # a skipped case would let an empty folder pass
                tag = "error" if result.status == Status.ERROR else "failure"
                message = printable(result.message)
                problem = ElementTree.SubElement(case, tag, type=result.status, message=message)
                problem.text = message
    for group in [root, *root]:
        for count, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"):
            group.set(count, str(len(group.findall(f".//{tag}"))))
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


def printable(text: str) -> str:
    """Text in which the characters that XML forbids are written as escapes, such as \\x1b."""
    return NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text)


def as_text(text: str) -> str:
    """A cell that a spreadsheet keeps as text. Quotes are not enough: it needs an apostrophe."""
    is_safe = not text or (text[0].isalpha() and not TRUTH_OR_DATE.match(text))
    return printable(text if is_safe else f"'{text}")


def _write_table(header: list[str], rows: Iterable[list[str | int]], path: Path) -> None:
    # Excel needs the byte order mark to read the file as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        for row in [header, *rows]:
            writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)

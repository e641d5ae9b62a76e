"""The commands of the build track, run as a reader or a teacher's tool runs them."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from tests.course.build_track import TRACK, changed, write_package

# isort: split
from buildtrack.catalog import MILESTONES, STAGES, reference


def run(program, *arguments, typed=""):
    command = [sys.executable, program, *map(str, arguments)]
    result = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=600)
    assert "Traceback" not in result.stderr
    return result.returncode, " ".join((result.stdout + result.stderr).split())


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def rows_of(folder, *arguments):
    status, text = run(TRACK / "track.py", "check", "--folder", folder, "--json", *arguments)
    rows = json.loads(text)
    assert status == (not all(row["passed"] for row in rows))
    return rows


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "Zoë's framework"
    assert run(TRACK / "track.py", "start", folder)[0] == 0
    return folder


def test_a_reader_works_through_a_stage(folder):
    check = folder / "check.py"
    status, text = run(check)
    assert status == 1 and "not done yet" in text and "FAILED" not in text
    assert "# Stage 1." in run(check, "lesson")[1]

    write_package(folder, changed(reference(2), "elementary.py", "gy * 2 *", "print('hi') or 2 *"))
    status, text = run(check)
    assert status == 1 and "ok 1 Variable" in text and "FAILED 2" in text and "| hi" in text
    assert re.search(r"elementary.py, line \d+: def backward", text) and "`gy` were 1" in text
    assert "# Stage 2." in run(check, "lesson")[1]
    first, third = run(check, "hint", 2)[1], run(check, "hint", 2, 3)[1]
    assert STAGES[1].hints[0] in first and STAGES[1].hints[1] not in first
    assert STAGES[1].hints[2] in third and "use-reference 2" in third

    write_package(folder, reference(2))
    before = contents(folder)
    status, text = run(check, 2)
    assert status == 0 and "03_loop.md" in text
    assert contents(folder) == before


@pytest.mark.parametrize("arguments", [[22], ["--seconds", 0], ["--seed", -1], ["hint", 1, 4]])
def test_bad_arguments_are_refused(folder, arguments):
    status, text = run(folder / "check.py", *arguments)
    assert status == 2 and "error: argument" in text


def test_start_overwrites_nothing(folder):
    write_package(folder, {"__init__.py": "# my work\n"})
    (folder / "check.py").write_text("# my own file\n")
    before = contents(folder)
    assert "was not changed" in run(TRACK / "track.py", "start", folder)[1]
    assert contents(folder) == before
    status, text = run(TRACK / "track.py", "start", folder / "check.py")
    assert status == 1 and "could not be used" in text and contents(folder) == before


def test_the_reference_and_restore_lose_nothing(folder):
    check, package = folder / "check.py", write_package(folder, {"notes.txt": "mine"})
    mine = contents(package)
    assert "restore 1" in run(check, "use-reference", 5)[1]
    assert run(check, 5)[0] == 0
    (package / "variable.py").write_text("# my second attempt")
    second = contents(package)
    assert run(check, "restore", 1)[0] == 0
    assert contents(package) == contents(folder / "saved/1/mydezero") == mine
    assert contents(folder / "saved/2/mydezero") == second
    assert run(check, "restore", 7)[0] == 1 and contents(package) == mine
    assert "restore 2" in run(check, "restore")[1]


def test_json_has_a_row_for_every_stage(folder):
    write_package(folder, reference(3))
    rows = rows_of(folder, "--seed", 0)
    assert [row["passed"] for row in rows] == [True] * 3 + [False] * 18
    title = "Variable and Function"
    assert rows[0] == {
        "stage": 1,
        "title": title,
        "passed": True,
        "problem": None,
        "timed_out": False,
    }
    assert rows[20]["problem"] == "Not checked, because stage 4 fails."
    assert len(rows_of(folder, 3)) == 3


def test_a_seed_repeats_the_inputs(folder):
    write_package(folder, changed(reference(1), "elementary.py", "x**2", "x**3"))
    assert rows_of(folder, "--seed", 5) == rows_of(folder, "--seed", 5) != rows_of(folder)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (None, "There is no mydezero"),
        ("def (", "cannot read"),
        ("print('noise')\nraise SystemExit", "ends the program"),
        ("import os\nos._exit(0)", "Python itself stopped"),
        ("while True: pass", "still running"),
    ],
)
def test_a_missing_or_broken_package_gives_rows(tmp_path, code, words):
    if code:
        write_package(tmp_path / "work", {"__init__.py": code})
    rows = rows_of(tmp_path / "work", "--seconds", 1 if "while" in str(code) else 60)
    assert len(rows) == 21 and not any(row["passed"] for row in rows)
    assert words in rows[0]["problem"]
    assert [row["timed_out"] for row in rows] == [words == "still running"] + [False] * 20


def test_an_endless_loop_is_stopped_at_its_line(folder):
    write_package(folder, changed(reference(3), "variable.py", "y = x", "while True: pass"))
    status, text = run(folder / "check.py", "--seconds", 2)
    assert status == 1 and "still running after 2 seconds" in text
    assert re.search(r"variable.py, line \d+: while True", text)


def test_a_breakpoint_works_under_debug(folder):
    files = reference(1)
    files["__init__.py"] += "secret = 6 * 7\nbreakpoint()\npass\n"
    write_package(folder, files)
    assert "add --debug" in run(folder / "check.py", 1)[1]
    status, text = run(folder / "check.py", 1, "--debug", typed="p secret\ncontinue\n")
    assert status == 0 and "(Pdb) 42" in text


def test_a_handout_works_without_the_reference(tmp_path):
    steps, check = tmp_path / "steps", tmp_path / "work" / "check.py"
    shutil.copytree(TRACK, steps / "build", ignore=shutil.ignore_patterns("reference"))
    shutil.copytree(TRACK.parent / "exercises/checker", steps / "exercises/checker")
    run(steps / "build/track.py", "start", check.parent)
    before = contents(write_package(check.parent, reference(4)))
    assert run(check, 4)[0] == 0
    assert "use-reference" not in run(check, "hint", 5, 3)[1]
    status, text = run(check, "use-reference", 5)
    assert status == 1 and "has no reference" in text
    assert contents(check.parent / "mydezero") == before
    steps.rename(tmp_path / "moved")
    assert "If the course has moved" in run(check)[1]


@pytest.mark.parametrize("name", MILESTONES)
def test_the_finished_reference_reaches_a_milestone(folder, name):
    write_package(folder, reference(21))
    status, text = run(folder / "check.py", "milestone", name)
    assert status == 0 and "Milestone reached" in text
    with Image.open(folder / "out" / f"{name}.png") as picture:
        assert len(picture.getcolors(10**6)) > 100


def test_a_milestone_needs_its_stages(folder):
    write_package(folder, reference(9))
    status, text = run(folder / "check.py", "milestone", "newton")
    assert status == 1 and "needs stages 1 to 10" in text and not (folder / "out").exists()

"""The teacher's commands, run on a copy of the course whose exercises are the three samples."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from checker.catalog import HOME, exercises
from checker.cells import starting_cell

from tests.course import ROOT, STEPS
from tests.test_docs import broken_links

SAMPLES = Path(__file__).with_name("samples")
PREDICT, IMPLEMENT, REPAIR = exercises(SAMPLES)
NAME, UNTOUCHED, RIGHT = REPAIR.file.name, REPAIR.file.read_text(), REPAIR.solution.read_text()
WRONG = RIGHT.replace("/ (2 * h)", "/ 2 * h")
ENDLESS = "def slope(f, x):\n    while True:\n        x += 1\n"
OUTPUTS = ["marks.csv", "details.csv", "junit.xml"]


def copy_course(root):
    caches = shutil.ignore_patterns("__pycache__", "out", "exercises")
    shutil.copytree(STEPS, root / "steps", ignore=caches)
    home = shutil.copytree(SAMPLES, root / "steps" / "exercises", ignore=caches)
    shutil.copytree(HOME / "checker", home / "checker", ignore=caches)
    shutil.copy(HOME / "check.py", home)
    shutil.copy(ROOT / "LICENSE", root)
    (root / "tools").mkdir()
    shutil.copy(ROOT / "tools" / "notebooks.py", root / "tools")
    return root


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return copy_course(tmp_path_factory.mktemp("the course"))


def run(folder, script, *arguments):
    command = [sys.executable, script, *map(str, arguments)]
    result = subprocess.run(command, cwd=folder, capture_output=True, timeout=900)
    shown = (result.stdout + result.stderr).decode(errors="replace")
    assert "Traceback" not in shown, shown
    return result.returncode, shown


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def notebook(*sources):
    cells = [{"cell_type": "code", "source": text.splitlines(keepends=True)} for text in sources]
    return json.dumps({"cells": cells})


def table(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def mark(course, folder, *options, out="marks"):
    """Mark `folder`/class, which must stay as it is. Return the rows of marks.csv, by student."""
    before = contents(folder / "class")
    status, shown = run(folder, course / "steps/teacher/mark.py", "class", "--out", out, *options)
    assert status == 0, shown
    assert contents(folder / "class") == before
    return {row.pop("student"): row for row in table(folder / out / "marks.csv")}


def test_right_wrong_and_hanging_exercises_give_three_rows_and_the_same_files_twice(
    course, tmp_path
):
    answers = {"right": RIGHT, "wrong": WRONG, "hanging": ENDLESS}
    write(tmp_path / "class", {f"{student}/{NAME}": code for student, code in answers.items()})
    varying = "import random\nraise ValueError(object(), __file__, random.random(), set('abcdef'))"
    write(tmp_path / "class", {f"varying/{NAME}": varying})
    options = "--exercises", "1c", "--seconds", 2
    rows = mark(course, tmp_path, *options)
    assert {student: list(row.values()) for student, row in rows.items()} == {
        "hanging": ["0", "1", "timed out", ""],
        "right": ["1", "1", "passed", ""],
        "varying": ["0", "1", "wrong", ""],
        "wrong": ["0", "1", "wrong", ""],
    }
    hanging, right, _, wrong = table(tmp_path / "marks" / "details.csv")
    assert "still running" in hanging["message"] and right["message"] == ""
    assert "divides by 2" in wrong["message"] and (wrong["source"], wrong["line"]) == (NAME, "7")

    root = ElementTree.parse(tmp_path / "marks" / "junit.xml").getroot()
    assert root.attrib == {"tests": "4", "failures": "3", "errors": "0"}
    assert [suite.get("failures") for suite in root] == ["1", "0", "1", "1"]
    assert [f.get("type") for f in root.iter("failure")] == ["timed out", "wrong", "wrong"]

    mark(course, tmp_path, *options, out="again")
    mark(course, tmp_path, *options, "--seed", 1, out="other")
    for name in OUTPUTS:
        first, again, other = (tmp_path / out / name for out in ("marks", "again", "other"))
        assert first.read_bytes() == again.read_bytes()
        assert name == "marks.csv" or first.read_bytes() != other.read_bytes()


def start_build(course, folder, stage=None):
    """A folder of the build track, with the reference of `stage` as if the student wrote it."""
    track = course / "steps" / "build" / "track.py"
    assert run(course, track, "start", folder)[0] == 0
    if stage:
        assert run(course, track, "use-reference", stage, "--folder", folder)[0] == 0
        shutil.rmtree(folder / "saved")
    return folder / "mydezero" / "__init__.py"


def test_right_wrong_and_hanging_stages_give_three_rows_and_the_same_files_twice(course, tmp_path):
    additions = {
        "right": "open('here.txt', 'w').close()\nopen(__file__ + '.txt', 'w').close()",
        "wrong": "Variable.backward = lambda self: None",
        "hanging": "def endless(self):\n    while True: pass\nVariable.backward = endless",
        "crashing": "import os\nos._exit(0)",
    }
    for student, code in additions.items():
        file = start_build(course, tmp_path / "class" / student / "my work", 3)
        file.write_text(f"{file.read_text()}\n{code}\n")
    start_build(course, tmp_path / "class" / "started")
    (tmp_path / "class" / "absent").mkdir()
    # Only the present package counts, and not the one that the track has saved.
    file = start_build(course, tmp_path / "class" / "saved", 3)
    (file.parent.parent / "saved" / "1").mkdir(parents=True)
    file.parent.rename(file.parent.parent / "saved" / "1" / "mydezero")
    start_build(course, file.parent.parent, None)

    options = "--stages", "1-3", "--seconds", 4
    rows = mark(course, tmp_path, *options)
    assert "use-reference" in rows["saved"]["notes"]
    assert {student: list(row.values())[:-1] for student, row in rows.items()} == {
        "absent": ["0", "3", "missing", "missing", "missing"],
        "crashing": ["0", "3", "wrong", "not checked", "not checked"],
        "hanging": ["1", "3", "passed", "timed out", "not checked"],
        "right": ["3", "3", "passed", "passed", "passed"],
        "saved": ["0", "3", "not begun", "not checked", "not checked"],
        "started": ["0", "3", "not begun", "not checked", "not checked"],
        "wrong": ["1", "3", "passed", "wrong", "not checked"],
    }
    mark(course, tmp_path, *options, out="again")
    for name in OUTPUTS:
        assert (tmp_path / "marks" / name).read_bytes() == (tmp_path / "again" / name).read_bytes()


def test_each_kind_of_submission_gets_its_own_status(course, tmp_path):
    litter = "open('here.txt', 'w').close()\nopen(__file__ + '.txt', 'w').close()\n"
    cell = "%%exercise 1c\n"
    cases = {
        "a patches numpy": ("wrong", {NAME: "import numpy\nnumpy.cos = None\n" + WRONG}),
        "crashes": ("wrong", {NAME: "import os\nos._exit(0)"}),
        "cannot be parsed": ("wrong", {NAME: "def slope(\0"}),
        "writes files": ("passed", {NAME: litter + RIGHT}),
        "untouched": ("not begun", {NAME: UNTOUCHED}),
        "other exercise": ("missing", {PREDICT.file.name: PREDICT.solution.read_text()}),
        "renamed": ("passed", {"week 1/smith_EX01_C_repair (1).py": RIGHT.split('"""')[2]}),
        "known by its task": ("passed", {"homework.py": RIGHT}),
        "own solutions folder": ("passed", {f"solutions/{NAME}": RIGHT}),
        "whole course": (
            "not begun",
            {
                NAME: UNTOUCHED,
                f"solutions/{NAME}": RIGHT,
                f"checks/{NAME}": "",
                f".old/{NAME}": RIGHT,
            },
        ),
        "notebook": ("passed", {"a.ipynb": notebook("1 / 0", cell + RIGHT), NAME: UNTOUCHED}),
        "notebook, pasted": ("wrong", {"a.ipynb": notebook(WRONG)}),
        "notebook, untouched": ("not begun", {"a.ipynb": notebook(starting_cell(REPAIR))}),
        "notebook, broken": ("missing", {"a.ipynb": notebook(cell + RIGHT)[:-5]}),
        "two answers": ("passed", {"a.ipynb": notebook(cell + RIGHT, cell + WRONG)}),
        "archive": ("missing", {"work.zip": "", f"{NAME}.txt": RIGHT}),
        "empty": ("missing", {".DS_Store": ""}),
    }
    for student, (_, files) in cases.items():
        write(tmp_path / "class" / student, files)
    write(tmp_path / "class", {"list.txt": "", "__MACOSX/x": ""})
    rows = mark(course, tmp_path, "--exercises", "1c", "--seconds", 120)
    assert {s: row["exercise 1c"] for s, row in rows.items()} == {s: c[0] for s, c in cases.items()}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["class", "marks"]
    assert "not a valid notebook" in rows["notebook, broken"]["notes"]
    assert "unpack" in rows["archive"]["notes"] and f"{NAME}.txt" in rows["archive"]["notes"]
    details = {row["student"]: row for row in table(tmp_path / "marks" / "details.csv")}
    assert details["notebook"]["source"] == "a.ipynb, cell 2"
    assert "best of 2 answers" in details["two answers"]["message"]


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_a_process_that_an_answer_starts_neither_blocks_nor_outlives_the_marking(tmp_path):
    psutil = pytest.importorskip("psutil")
    course, record = copy_course(tmp_path / "course"), tmp_path / "pid"
    running = course / "steps" / "teacher" / "running.py"
    running.write_text(running.read_text().replace("START_SECONDS = 30", "START_SECONDS = 8"))
    code = (
        "import os, time\nif pid := os.fork():\n"
        f"    with open({str(record)!r}, 'w') as file: file.write(str(pid))\ntime.sleep(100)"
    )
    write(tmp_path / "class", {f"a/{NAME}": code, f"b/{NAME}": RIGHT})
    rows = mark(course, tmp_path, "--exercises", "1c", "--seconds", 2)
    assert [row["exercise 1c"] for row in rows.values()] == ["timed out", "passed"]
    pid = int(record.read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_names_and_messages_stay_text(course, tmp_path):
    converted = ["=1+1", "+x", "-2", "@a", "007", "1e5", "3-4", "TRUE", "May 5", "'t Hooft", " =1"]
    kept = ["Doe, J", "O'Neil", "山田 太郎", "Müller", "student01", "mark1", "a & b"]
    kept += ['The "A" team', "a<b>"] * (os.name == "posix")
    for name in converted + kept:
        (tmp_path / "class" / name).mkdir(parents=True)
    message = "from checker.report import Wrong\nraise Wrong('=1+1 \\x00\\x1b[0m \\ud800 <é>')"
    write(tmp_path / "class", {f"Müller/={NAME}": message})
    rows = mark(course, tmp_path, "--exercises", "1c", "--seconds", 120)
    assert set(rows) == {"'" + name for name in converted} | set(kept)
    for name in "marks.csv", "details.csv":
        assert (tmp_path / "marks" / name).read_bytes().startswith(b"\xef\xbb\xbf")

    escaped = r"=1+1 \x00\x1b[0m \ud800 <é>"
    details = {row["student"]: row for row in table(tmp_path / "marks" / "details.csv")}
    assert set(details) == set(rows)
    assert (details["Müller"]["message"], details["Müller"]["source"]) == (
        f"'{escaped}",
        f"'={NAME}",
    )
    suites = {s.get("name"): s for s in ElementTree.parse(tmp_path / "marks/junit.xml").getroot()}
    assert set(suites) == set(converted + kept)
    assert suites["Müller"].find("testcase/failure").get("message") == escaped


def test_choosing_tasks(course, tmp_path):
    (tmp_path / "class" / "a").mkdir(parents=True)

    def tasks(*options):
        return list(mark(course, tmp_path, *options)["a"])[2:-1]

    every = ["exercise 1a", "exercise 1b", "exercise 1c"]
    assert tasks() == every + [f"stage {n}" for n in range(1, 22)]
    assert tasks("--exercises", "1c", "1-1") == every
    assert tasks("--stages", "10", "2-3", "3") == ["stage 2", "stage 3", "stage 10"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nowhere", "a subfolder for each student"),
        ("class/a", "a subfolder for each student"),
        ("class --exercises 1z", "does not exist"),
        ("class --exercises 1-2", "does not exist"),
        ("class --exercises 1a,1b", "is not like"),
        ("class --exercises 1a-1c", "is not like"),
        ("class --stages 22", "from 1 to 21"),
        ("class --stages 3-2", "is not like"),
        ("class --seconds nan", "--seconds must"),
        ("class --seed -1", "--seed from 0"),
        ("class --out class/marks", "among the submissions"),
        ("class --out taken", "Cannot use taken"),
    ],
)
def test_a_bad_command_is_explained(course, tmp_path, arguments, words):
    write(tmp_path, {f"class/a/{NAME}": RIGHT, "taken": ""})
    before = contents(tmp_path)
    status, shown = run(tmp_path, course / "steps/teacher/mark.py", *arguments.split())
    assert status != 0 and words in shown and contents(tmp_path) == before


def test_a_handout_works_by_itself_and_has_no_solutions(tmp_path):
    course, handout = copy_course(tmp_path / "course"), tmp_path / "handout"
    write(course / "steps", {"exercises/my_answer.py": RIGHT, "notes.md": "[a](b)"})
    assert run(tmp_path, course / "steps/teacher/handout.py", "handout")[0] == 0
    start_build(course, tmp_path / "mine", 10)
    shutil.rmtree(course)

    names = {path.name for path in handout.rglob("*")}
    assert not names & {"solutions", "reference", "teacher", "my_answer.py", "notes.md"}
    assert {"LICENSE", "penguins.csv", *(path.name for path in STEPS.glob("step*.py"))} <= names
    for page in handout.rglob("*.md"):
        assert list(broken_links(page)) == []
    for chapter in handout.glob("steps/step*.py"):
        links = re.findall(r"\]\(([\w./-]+\.(?:md|py))", chapter.read_text("utf-8"))
        assert all((chapter.parent / link).exists() for link in links)

    check = "steps/exercises/check.py"
    assert "Find the one mistake" in run(handout, check, "1c")[1]
    write(handout / "steps" / "exercises", {NAME: RIGHT})
    status, shown = run(handout, check, "1c")
    assert status == 0 and "Passed" in shown and "solution" not in shown
    assert run(handout, "steps/step01_nudging.py")[0] == 0

    track, mine = "steps/build/track.py", ("--folder", tmp_path / "mine")
    assert run(handout, track, "milestone", "newton", *mine)[0] == 0  # it checks stages 1 to 10
    assert "Stage 21" in run(handout, track, "lesson", 21)[1]
    assert "no reference" in run(handout, track, "use-reference", 11, *mine)[1]


def test_a_handouts_notebooks_check_answers_and_can_be_marked(course, tmp_path):
    pytest.importorskip("nbclient")
    pytest.importorskip("jupytext")
    from tools.notebooks import execute

    assert run(tmp_path, course / "steps/teacher/handout.py", "class/a", "--notebooks")[0] == 0
    file = tmp_path / "class" / "a" / "steps" / "step01_nudging.ipynb"
    file.write_text(file.read_text("utf-8").replace("- h)) / h", "- h)) / (2 * h)"), "utf-8")
    assert "Passed" in "".join(output.text for output in execute(file).cells[-1].outputs)
    row = mark(course, tmp_path, "--exercises", "1", "--seconds", 120)["a"]
    assert list(row.values()) == ["1", "3", "not begun", "not begun", "passed", ""]


def test_the_teachers_page_agrees_with_the_course():
    page = STEPS / "teacher" / "README.md"
    text = page.read_text("utf-8")
    assert list(broken_links(page)) == []

    parts = re.findall(r"(?m)^\| [A-Z][\w ]+ \| (\d+)–(\d+) \| \d+ \| (\d+) \|", text)
    chapters = [range(int(first), int(last) + 1) for first, last, _ in parts]
    counts = [sum(exercise.chapter in part for exercise in exercises()) for part in chapters]
    assert counts == [int(count) for *_, count in parts] and sum(counts) == len(exercises())

    guide = (STEPS / "build" / "README.md").read_text("utf-8")
    minutes = re.findall(r"\(lessons/\w+\.md\) \| (\d+) \|", guide)
    assert ", ".join(re.findall(r"\| (\d+(?:, \d+)+) \|", text)) == ", ".join(minutes) != ""


def test_a_handout_never_overwrites(course, tmp_path):
    write(tmp_path, {"folder/mine.txt": "mine", "file": "mine"})
    before = contents(tmp_path)
    for name in "folder", "file":
        status, shown = run(tmp_path, course / "steps/teacher/handout.py", name)
        assert status == 1 and "exists already" in shown and contents(tmp_path) == before


@pytest.mark.skipif(not shutil.which("git"), reason="needs Git")
def test_a_teachers_own_answers_stay_out_of_the_handout(tmp_path):
    course = copy_course(tmp_path / "course")
    home, script = course / "steps" / "exercises", course / "steps" / "teacher" / "handout.py"

    def git(*arguments):
        identity = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
        subprocess.run(["git", *identity, *arguments], cwd=course, check=True, capture_output=True)

    write(home, {NAME: RIGHT})
    status, shown = run(tmp_path, script, "handout")
    assert status == 1 and "fresh copy" in shown and not (tmp_path / "handout").exists()

    write(home, {NAME: UNTOUCHED})
    git("init")
    git("add", "steps/exercises")
    git("commit", "-m", "The course")
    write(home, {NAME: RIGHT})
    git("commit", "-am", "My answer")
    write(home, {IMPLEMENT.file.name: IMPLEMENT.solution.read_text()})
    write(home, {PREDICT.file.name: PREDICT.file.read_text() + "# It is b + 1.\n"})
    assert run(tmp_path, script, "handout")[0] == 0
    for exercise in PREDICT, IMPLEMENT, REPAIR:
        copy = tmp_path / "handout" / "steps" / "exercises" / exercise.file.name
        assert copy.read_text() == exercise.file.read_text()
    assert (home / NAME).read_text() == RIGHT

"""What a reader is told about a broken file, and how the command line behaves."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from checker import command
from checker.catalog import HOME, Exercise, exercises, matching
from checker.comparing import Tolerance, agree, usual_fault, wrong_form

from dezero import Variable

SAMPLES = Path(__file__).with_name("samples")
PREDICT, IMPLEMENT, REPAIR = exercises(SAMPLES)
SLOPE = "def slope(f, x):\n    "
RIGHT = SLOPE + "return (f(x + 1e-5) - f(x - 1e-5)) / 2e-5\n"


@pytest.fixture
def marked(worker, tmp_path):
    def marked(code, exercise=REPAIR, seconds=120):
        file = tmp_path / "exercícios" / exercise.file.name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content := code if isinstance(code, bytes) else code.encode())
        report = worker.mark(file, exercise.check, 0, seconds)
        assert file.read_bytes() == content
        shown = command.described(exercise, file, report)
        assert "Traceback" not in shown
        assert report.passed or (file.name in shown and f"FAILED  {report.stages[-1]}" in shown)
        return report

    return marked


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        (SLOPE + "return (1 +\n", 2, "Python cannot read this line"),
        (SLOPE + "y = 1\n  return y", 3, "Python cannot read this line"),
        (b"x = 1\ny = '\xe9'\n", 2, "Python cannot read this line"),
        ("\nimport no_such_package", 2, "ModuleNotFoundError"),
        (SLOPE + "return 1 / 0", 2, "raised ZeroDivisionError"),
        (SLOPE + "return f('text')", 2, "raised TypeError"),
        (SLOPE + "return slope(f, x)", 2, "recursion limit"),
        (SLOPE + "raise NotImplementedError", 2, "not written yet"),
        (SLOPE + "return float(input())", 2, "waits for the keyboard"),
        (SLOPE + "breakpoint()\n    return 1", 2, "--debug"),
        ("import sys\nsys.exit(0)", 2, "ends the program"),
        ("import sys\n" + SLOPE + "sys.exit()", 3, "ends the program"),
        ("import os\nos._exit(0)", None, "Python itself stopped"),
        ("", None, "no longer defines `slope`"),
        (RIGHT.replace("slope", "my_slope"), None, "no longer defines `slope`"),
        ("\nslope = 3", 2, "should be a function"),
        ("\ndef slope(x):\n    return x", 2, "Compare the arguments"),
        (SLOPE + "pass", 1, "Is a `return` missing?"),
        (SLOPE + "return ...", 1, "still `...`"),
        (SLOPE + "return '0.5'", 1, "is a string, and should be a number"),
        (SLOPE + "return f", 1, "should be a number"),
        (SLOPE + "return [1, [2]]", 1, "is a list, and should be a number"),
        (SLOPE + "return [1, 2]", 1, "has shape (2,), and should have shape ()"),
        (SLOPE + "return float('nan')", 1, "Look for an overflow"),
        (SLOPE + "return 0.9627", 1, "the same result for every input"),
    ],
)
def test_a_broken_file_gets_a_plain_message(marked, code, line, words):
    report = marked(code)
    assert words in report.problem
    assert line is None or report.line == line


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("print('started')\nwhile True: print('again')", 2),
        ("print('started')\n" + SLOPE + "return sum(iter(int, 1))", 3),  # never leaves C
    ],
)
def test_an_endless_loop_is_stopped_and_the_next_answer_is_marked(marked, code, line):
    report = marked(code, seconds=1)
    assert "still running after 1 seconds" in report.problem
    assert report.line == line
    assert report.printed.startswith("started\n") and len(report.printed) < 2100
    assert marked(RIGHT).passed


def test_a_missing_file(worker, tmp_path):
    assert "no such file" in worker.mark(tmp_path / "gone.py", REPAIR.check).problem


def test_windows_text_and_stray_output_do_no_harm(marked):
    code = "\ufeffimport os\nos.write(1, b'noise')\nprint('∂')\n" + RIGHT
    report = marked(code.replace("\n", "\r\n"))
    assert report.passed and report.printed == "∂\n"


def test_one_answer_cannot_switch_gradients_off_for_the_next(marked):
    marked("import dezero\ndezero.Config.enable_backprop = False")
    assert marked(IMPLEMENT.solution.read_text(), IMPLEMENT).passed


@pytest.mark.parametrize(
    ("right", "wrong", "stage", "place", "words"),
    [
        ("(Function)", "", "runs", "class Softplus", "subclass of dezero.Function"),
        ("return np", "np", "runs", "def forward", "returned None"),
        ("(0, x)", "(0, x, out=x)", "runs", "def forward", "changes an array"),
        ("(0, x)", "(0, x).T", "shapes", "def forward", "transposed"),
        ("np.log", "-np.log", "values", "def forward", "sign is wrong"),
        ("gy * F", "-gy * F", "first derivative", "def backward", "wrong sign"),
        ("gy * F", "gz * F", "first derivative", "return gz", "NameError"),
        ("return gy", "gy", "first derivative", "def backward", "gives None"),
        ("s[0]", "s[0].data", "second derivative", "def backward", "differentiated again"),
    ],
)
def test_the_first_stage_to_fail_is_reported(marked, right, wrong, stage, place, words):
    code = IMPLEMENT.solution.read_text().replace(right, wrong)
    report = marked(code, IMPLEMENT)
    assert report.stages[-1] == stage
    assert place in code.splitlines()[report.line - 1]
    assert words in report.problem


def test_an_answer_copied_from_a_complaint_fails_next_time(worker, tmp_path):
    file = tmp_path / "answer.py"
    file.write_text("def gradient_of_a(a, b):\n    return 1.5\n")
    first, second = (worker.mark(file, PREDICT.check, seconds=120).problem for _ in range(2))
    assert "should be" in first and first != second


def test_comparisons():
    close = Tolerance()
    assert agree((Variable([1.0, 2.0]), {"n": 3}), [np.array([1, 2 + 1e-9]), {"n": 3.0}], close)
    assert not agree(10**9 + 1, 10**9, close)
    assert not agree(np.nan, 0.0, close)
    assert not agree("relu", "tanh", close)
    assert "keepdims" in wrong_form(np.ones(3), np.ones((3, 1)), "y")
    assert "2 item(s), and should have 3" in wrong_form((4, 5), (4, 5, 1), "y")
    x = np.array([1.0, 2.0, 4.0])
    assert "3 times" in usual_fault([3 * x], [x])
    assert "too small by 1" in usual_fault([x - 1], [x])
    assert "close" in usual_fault([x + 1e-5], [x])
    assert usual_fault([x**2], [x]) == usual_fault([3.0], [1.0]) == ""


def test_names_of_exercises():
    for name in ["1c", "01_c", "1C", "ex01_c_repair", "steps/exercises/ex01_c_repair.py"]:
        assert matching(name, SAMPLES) == [REPAIR]
    assert len(matching("1", SAMPLES)) == 3
    assert matching("11", SAMPLES) == matching("1d", SAMPLES) == matching("c", SAMPLES) == []


def test_only_a_change_of_code_counts_as_work(tmp_path):
    file, text = tmp_path / "copy.py", REPAIR.file.read_text()
    file.write_bytes((text + "\n# a thought\n").replace("\n", "\r\n").encode())
    assert REPAIR.is_untouched(file)
    file.write_text(text.replace("/ h", "/ h / 2"))
    assert not REPAIR.is_untouched(file)


@pytest.fixture
def course(tmp_path):
    """A copy of the checker with the samples as its exercises, and a way to run its files."""
    home = shutil.copytree(SAMPLES, tmp_path / "my exercises")
    shutil.copytree(HOME / "checker", home / "checker")
    shutil.copy(HOME / "check.py", home)

    def run(name, *arguments, typed=""):
        result = subprocess.run(
            [sys.executable, home / name, *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONIOENCODING": "cp1252"},
            input=typed,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in result.stderr
        return result.returncode, result.stdout + result.stderr

    return Exercise(REPAIR.name, home).file, run


def test_a_reader_works_through_an_exercise(course):
    file, run = course
    status, shown = run(file.name)
    assert status == 1 and "Find the one mistake" in shown and "2 times" not in shown

    first, second = run(file.name, "--hint")[1], run("check.py", "1c", "--hint", "2")[1]
    assert REPAIR.hints[0] in first and REPAIR.hints[1] not in first
    assert REPAIR.hints[1] in second and "solutions" in second
    assert "has 2 hint(s)" in run(file.name, "--hint", "3")[1]

    file.write_text(file.read_text().replace("/ h", "/ (2 * h)") + "print('∂')\n", "utf-8")
    status, shown = run(file.name)
    assert status == 0 and "Passed" in shown
    shown = run("check.py")[1]
    assert "passes     1c" in shown and "not begun  1a" in shown and "1 of 3 pass" in shown
    assert "no exercise 9z" in run("check.py", "9z")[1]


def test_running_a_broken_file_directly(course):
    file, run = course
    text = file.read_text()
    last = f"line {len(text.splitlines()) + 1}"
    file.write_text(text + "while True: pass\n")
    shown = run(file.name, "--seconds", "1")[1]
    assert last in shown and "still running" in shown

    file.write_text(text + "while True\n")
    shown = run(file.name)[1]  # Python stops before any line runs, so the words are its own
    assert last in shown and "SyntaxError" in shown
    shown = run("check.py", "1c")[1]
    assert last in shown and "Python cannot read this line" in shown


def test_a_breakpoint_works_under_debug(course):
    file, run = course
    file.write_text("secret = 6 * 7\nbreakpoint()\n" + RIGHT)
    status, shown = run("check.py", "1c", "--debug", typed="p secret\ncontinue\n")
    assert status == 0 and "(Pdb) 42" in shown


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return x^2", "Write a power with `**`"),
        ("return __import__('numpy').ones(2)^2", "Write a power with `**`"),
        ("return __import__('dezero').Variable(x)^2", "Write a power with `**`"),
        ("x ^= 2", "Write a power with `**`"),
        ("return (f(x + 10^-5) - f(x)) / 1e-5", "Write a power with `**`"),
        ("h = 10^-5; return (f(x + h) - f(x - h)) / (2 * h)", "Line 2 uses `^`"),
    ],
)
def test_a_caret_is_not_a_power(marked, body, words):
    assert words in marked(SLOPE + body).problem


def test_a_caret_is_mentioned_only_where_it_may_be_the_cause(marked):
    assert marked("flag = True ^ False\n" + RIGHT).passed
    assert "`^`" not in marked(SLOPE + "return 0.0  # x^2").problem


@pytest.mark.parametrize("place", ["notebook", "browser"])
@pytest.mark.parametrize(
    ("code", "words"),
    [
        (REPAIR.file.read_text(), "not changed the code yet"),
        (RIGHT, "Passed"),
        (SLOPE + "return 1 / 0", "Line 2:\n    return 1 / 0"),
        (SLOPE + "breakpoint()", "cannot stop at a breakpoint"),
        ("while True: pass", "still running"),
        (None, "no such file"),
    ],
    ids=["untouched", "right", "raises", "breakpoint", "endless", "missing"],
)
def test_only_a_terminal_is_told_of_flags_and_files(worker, tmp_path, place, code, words):
    file = tmp_path / REPAIR.file.name
    if code:
        file.write_text(code)
    report = worker.mark(file, REPAIR.check, 0, 0.5 if words == "still running" else 120)
    shown = command.described(REPAIR, file, report, place)
    assert words in shown
    assert not [word for word in ("--", "git ", ".py", "command") if word in shown]
    assert place == "notebook" or "%" not in shown


def test_a_file_in_another_folder_is_the_one_that_is_checked(course, tmp_path):
    file, run = course
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / file.name).write_text(RIGHT)
    assert run("check.py", f"elsewhere/{file.name}")[0] == 0
    assert run("check.py", file.name)[0] == 1  # no folder and no such file here: a short name

    file.write_text(RIGHT)
    status, shown = run("check.py", f"nowhere/{file.name}")
    assert status == 1 and "no such file" in shown and "nowhere" in shown and "git" not in shown
    assert "does not name one exercise" in run("check.py", "elsewhere/ex01.py")[1]


def test_everything_works_without_solutions(course):
    file, run = course
    shutil.rmtree(file.with_name("solutions"))
    shown = run("check.py")[1] + run(file.name)[1]
    assert shown.count(REPAIR.heading) == 2
    shown += run(file.name, "--hint", "2")[1] + run(file.name, "--hint", "3")[1]
    file.write_text(RIGHT)  # the heading is gone too
    shown += run("check.py", "1c")[1]
    assert REPAIR.hints[1] in shown and "Passed" in shown and "solution" not in shown


def test_progress_fails_only_if_an_exercise_that_was_begun_fails(course):
    file, run = course
    assert run("check.py")[0] == 0
    file.write_text(SLOPE + "return 0")
    assert run("check.py")[0] == run("check.py", "1")[0] == 1
    file.write_text(RIGHT)
    assert run("check.py")[0] == 0
    file.unlink()
    assert "missing    1c" in run("check.py")[1]

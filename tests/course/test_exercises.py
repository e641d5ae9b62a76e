"""Every exercise, and the three samples that the checker's own tests use.

Only the test of the untouched file reads the reader's files, and it skips those that have been
worked on. Where the variable CI is set, nobody has been working, so it fails on them instead.
DEZERO_TEST_SEEDS=50 tries the solutions and the wrong answers on that many sets of inputs.
"""

import copy
import os
import re
import runpy
from collections import Counter
from pathlib import Path

import pytest
from checker.catalog import HOME, docstring, exercises
from checker.command import described
from checker.exam import Exam
from checker.marking import mark

from tests.course import STEPS

HERE = Path(__file__).parent
SAMPLES = HERE / "samples"
SEEDS = int(os.environ.get("DEZERO_TEST_SEEDS", "0"))
PATIENCE = 120  # seconds: a busy machine is no fault of an exercise
KINDS = {"predict", "implement", "repair"}

each_exercise = pytest.mark.parametrize(
    "exercise",
    [pytest.param(e, id=e.name) for e in exercises()]
    + [pytest.param(e, id=f"sample_{e.label}") for e in exercises(SAMPLES)],
)


def kind_of(exercise):
    found = re.fullmatch(rf"{exercise.label} \((\w+)\): .+", exercise.heading)
    return found and found[1]


def wrong_answers(exercise):
    file = HERE / "wrong_answers" / f"step{exercise.chapter:02}.py"
    file = SAMPLES / "wrong.py" if exercise.home == SAMPLES else file
    return runpy.run_path(str(file))["WRONG"][exercise.label]


@each_exercise
def test_the_untouched_file_fails_and_prints_its_task(exercise, worker):
    reseal = f"python -m tools.seal {exercise.label}"
    assert exercise.seal, f"Run {reseal}"
    if not exercise.is_untouched(exercise.file):
        assert not os.environ.get("CI"), f"The exercise has changed. Run {reseal}"
        pytest.skip(f"{exercise.label} has been worked on. If you changed the task, run {reseal}")
    task = docstring(exercise.file)
    assert task.partition("\n")[0] == exercise.heading
    code = exercise.file.read_text("utf-8").split('"""', 2)[2]
    assert code.startswith("\n\nfrom checker import check_when_run\n\ncheck_when_run(__name__)")

    report = worker.mark(exercise.file, exercise.check, 0, PATIENCE)
    assert not report.passed
    assert report.stages != ["loads"], report.problem
    assert described(exercise, exercise.file, report).startswith(task)


@each_exercise
def test_the_solution_passes_and_says_why(exercise, worker):
    assert kind_of(exercise) in KINDS
    assert docstring(exercise.solution) != exercise.heading
    assert 1 <= len(exercise.hints) <= 3
    for seed in range(SEEDS or 2):
        report = worker.mark(exercise.solution, exercise.check, seed, PATIENCE)
        assert report.passed, f"seed {seed}, line {report.line}: {report.problem}"
        assert not report.printed


@each_exercise
def test_wrong_answers_get_their_diagnoses(exercise, worker, tmp_path):
    solution, file = exercise.solution.read_text("utf-8"), tmp_path / exercise.file.name
    code = solution.split('"""', 2)[2]
    assert wrong_answers(exercise)
    for right, wrong, diagnosis in wrong_answers(exercise):
        assert code.count(right) == 1, f"The solution's code must hold {right!r} exactly once."
        file.write_text(code.replace(right, wrong), "utf-8")
        for seed in range(SEEDS or 1):
            report = worker.mark(file, exercise.check, seed, PATIENCE)
            assert diagnosis in (report.problem or ""), f"{wrong}, seed {seed}: {report.problem}"


@each_exercise
def test_memorised_results_fail(exercise):
    """This answer gives, at each comparison, what the solution gave there in an earlier check."""
    memory = []

    class Memorising(Exam):
        def _compare(self, actuals, *rest):
            memory.append(copy.deepcopy(actuals))
            super()._compare(actuals, *rest)

    def recited(seed):
        results = iter(memory)

        class Reciting(Exam):
            def _compare(self, actuals, *rest):
                super()._compare(next(results, actuals), *rest)

        return mark(exercise.solution, exercise.check, seed, exam_class=Reciting)

    assert mark(exercise.solution, exercise.check, 0, exam_class=Memorising).passed
    assert recited(0).passed, "The same seed must give the same inputs. Draw them from exam.rng."
    assert not recited(1).passed, "Compare at least one result that depends on exam.rng."


def test_every_chapter_has_two_exercises_and_every_kind_is_there():
    counts = Counter(exercise.chapter for exercise in exercises())
    chapters = [int(path.name[4:6]) for path in STEPS.glob("step[0-9][0-9]_*.py")]
    assert sorted(counts) == sorted(chapters) == list(range(1, 32))
    assert min(counts.values()) >= 2
    assert {kind_of(exercise) for exercise in exercises()} == KINDS


def test_checks_and_solutions_pair_up():
    names = [exercise.name for exercise in exercises()]
    assert sorted(path.stem for path in HOME.glob("solutions/*.py")) == names
    assert len({exercise.label for exercise in exercises()}) == len(names)

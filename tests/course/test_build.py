"""The build track's checks accept sound packages and diagnose the others. Its lessons are true."""

import contextlib
import doctest
import gc
import io
import re
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from tests.course.build_track import SEEDS, TRACK, changed, write_package
from tests.course.build_track.mistakes import IMPORTS, MISTAKES

# isort: split
from buildtrack.catalog import MILESTONES, NOT_YET, STAGES, reference
from buildtrack.folder import EMPTY_PACKAGE
from buildtrack.loading import loaded
from buildtrack.marking import CALLERS, mark

each_stage = pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.name)


def files_after(number):
    return reference(number) if number else {"__init__.py": EMPTY_PACKAGE}


def first_failure(package, last, seed=0):
    reports = (mark(package, stage.check, seed) for stage in STAGES[:last])
    return next((report for report in reports if not report.passed), None)


def test_every_stage_has_all_its_parts():
    assert [stage.number for stage in STAGES] == list(MISTAKES) == list(range(1, 22))
    guide = (TRACK / "README.md").read_text()
    for stage in STAGES:
        minutes = re.search(r"About (\d+) minutes", stage.lesson.read_text())[1]
        assert f"[{stage.title}](lessons/{stage.lesson.name}) | {minutes} |" in guide
        assert len(stage.hints) == 3


def test_links_lead_to_files():
    for page in [TRACK / "README.md", *(stage.lesson for stage in STAGES)]:
        for link in re.findall(r"\]\(([^)]+\.(?:py|md))\)", page.read_text()):
            assert (page.parent / link).is_file(), f"{page.name} links to {link}"


@each_stage
def test_the_reference_passes_its_stage_and_all_earlier_ones(stage, tmp_path):
    package = write_package(tmp_path, reference(stage.number))
    for seed in SEEDS:
        assert first_failure(package, stage.number, seed) is None


@each_stage
def test_the_reference_of_the_stage_before_has_not_begun(stage, tmp_path):
    package = write_package(tmp_path, files_after(stage.number - 1))
    for seed in SEEDS:
        assert mark(package, stage.check, seed).problem.startswith(NOT_YET)


def test_the_reference_subtracts_unsigned_integers(tmp_path):
    with loaded(write_package(tmp_path, reference(21))) as dz:
        assert (dz.Variable(5.0) - np.array([3], np.uint8)).data.tolist() == [2.0]


def test_the_finished_reference_is_small():
    assert sum(len(text.splitlines()) for text in reference(21).values()) < 700


@pytest.mark.parametrize(
    ("number", "mistake"),
    [
        pytest.param(number, mistake, id=f"{number}-{i}")
        for number, mistakes in MISTAKES.items()
        for i, mistake in enumerate(mistakes)
    ],
)
def test_a_typical_mistake_gets_its_diagnosis(number, mistake, tmp_path):
    name, right, wrong, words, *place = mistake
    files = changed(reference(number), name := f"{name}.py", right, wrong)
    files[name] = "".join(line for use, line in IMPORTS.items() if use in wrong) + files[name]
    package = write_package(tmp_path, files)
    for seed in SEEDS:
        report = first_failure(package, number, seed)
        assert report is not None and words in report.problem.split(CALLERS)[0]
        if place:
            assert Path(report.file) == package / name
            assert place[0] in files[name].splitlines()[report.line - 1]


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("variable.py", "as_tuple(f.backward(*gys))", "f.backward(*gys)"),
        ("arithmetic.py", "return gy, gy", "return [gy, gy]"),
        ("arithmetic.py", "gy * b.data, gy * a.data", "[gy * b.data, gy * a.data]"),
    ],
)
def test_a_missing_tuple_is_diagnosed_when_zip_raises_nothing(name, right, wrong, tmp_path):
    files = changed(changed(reference(4), "variable.py", ", strict=True", ""), name, right, wrong)
    assert "in a tuple before the loop" in first_failure(write_package(tmp_path, files), 4).problem


def test_an_exception_shows_the_calls_that_led_to_it(tmp_path):
    files = changed(reference(20), "recurrent.py", "matmul(x, self.Wx)", "matmul(x, self.Wh)")
    report = first_failure(write_package(tmp_path, files), 20)
    assert report.file.endswith("matrices.py")
    callers = report.problem.split(CALLERS)[1]
    assert re.search(r"recurrent.py, line \d+: a = matmul\(x, self.Wh\)", callers)
    assert "function.py" not in callers


def test_another_design_passes_everything(tmp_path):
    code = (Path(__file__).with_name("build_track") / "other_design.py").read_text()
    package = write_package(tmp_path, {"__init__.py": code})
    for seed in SEEDS:
        assert first_failure(package, 21, seed) is None


BY_CREATION = """
def backward_order(y):
    found, pending = set(), [y]
    while pending:
        f = pending.pop().creator
        if f is not None and f not in found:
            found.add(f)
            pending += f.inputs
    return sorted(found, key=lambda f: -f.serial)
"""
BY_RECURSION = """
def visit(f, found):
    if f is not None and f not in found:
        for x in f.inputs:
            visit(x.creator, found)
        found[f] = None
    return found

def backward_order(y):
    return list(visit(y.creator, {}))[::-1]
"""


@pytest.mark.parametrize("number", [6, 9, 21])
def test_creation_order_passes(number, tmp_path):
    files = {**reference(number), "graph.py": BY_CREATION}
    files["function.py"] += (
        "\nimport itertools\nserials = itertools.count()\n"
        "call = Function.__call__\n"
        "Function.__call__ = lambda f, *xs: setattr(f, 'serial', next(serials)) or call(f, *xs)\n"
    )
    assert first_failure(write_package(tmp_path, files), number) is None


def test_a_recursive_sort_is_told_to_use_a_loop(tmp_path):
    package = write_package(tmp_path, {**reference(6), "graph.py": BY_RECURSION})
    report = first_failure(package, 6)
    assert "must be a loop" in report.problem and report.file.endswith("graph.py")


@pytest.mark.parametrize(
    "code",
    [
        "import dezero",
        "from dezero.functions import exp",
        "import importlib\nimportlib.import_module('dez' + 'ero')",
        "__import__('torch')",
        "import jax.numpy",
        "try:\n    import autograd\nexcept:\n    pass",
        "def square(x):\n    import dezero\n    return x",
    ],
)
def test_another_framework_does_not_pass(code, tmp_path):
    import dezero

    files = reference(1)
    files["__init__.py"] += code
    report = first_failure(write_package(tmp_path, files), 1)
    assert "would do the work for you" in report.problem
    assert report.file.endswith("__init__.py")
    assert sys.modules["dezero"] is dezero


def output_of(code, folder, number):
    """What an example prints on the reference, and then the exception that ends it."""
    printed = io.StringIO()
    with (
        loaded(write_package(folder / str(number), files_after(number))),
        contextlib.redirect_stdout(printed),
        np.errstate(all="ignore"),
    ):
        try:
            exec(code, {"__name__": "example"})
        except Exception as error:
            print(f"{type(error).__name__}: {error}")
    return printed.getvalue()


@pytest.fixture
def interpreter_settings():
    """Some examples change these, and a reader runs each in a process of its own."""
    yield
    gc.enable()
    tracemalloc.stop()


@each_stage
def test_the_examples_of_a_lesson_print_what_it_says(stage, tmp_path, interpreter_settings):
    text, code = stage.lesson.read_text(), None
    for heading, number in [("The problem", stage.number - 1), ("Try it", stage.number)]:
        section = text.split(f"## {heading}\n")[1].split("\n## ")[0]
        blocks = dict(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL))
        code = blocks.get("python", code)
        printed = output_of(code, tmp_path, number)
        tracemalloc.stop()
        assert doctest.OutputChecker().check_output(blocks["text"], printed, doctest.ELLIPSIS), (
            printed
        )


@pytest.mark.parametrize(
    ("name", "file", "right", "wrong"),
    [
        ("newton", "arithmetic.py", "self.inputs[0] **", "self.inputs[0].data **"),
        ("spiral", "optimizers.py", "p.data -=", "p.data +="),
    ],
)
def test_a_milestone_can_fail(name, file, right, wrong, tmp_path):
    package = write_package(tmp_path, changed(reference(MILESTONES[name]), file, right, wrong))
    assert not mark(package, TRACK / "milestones" / f"{name}.py", 0).passed

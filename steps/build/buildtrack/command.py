"""The command line of the build track."""

import argparse
import importlib.util
import io
import json
import sys
import textwrap
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from checker.messages import printed, short
from checker.report import Report
from checker.worker import SECONDS, Worker

from buildtrack import folder as folders
from buildtrack.catalog import HOME, MILESTONES, NOT_YET, PACKAGE, STAGES, Stage, reference

Options = argparse.Namespace


def main(arguments: list[str], folder: Path | None = None) -> int:
    """Return the exit status. `folder` is given by the check.py in the reader's folder."""
    first = arguments[0] if arguments else "-"
    if folder and first not in ("-h", "--help") and not first[:1].isalpha():
        arguments = ["check", *arguments]
    options = _parser(folder or Path.cwd()).parse_args(arguments)
    options.folder = options.folder.expanduser().resolve()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console may lack what the reader prints
    if not importlib.util.find_spec("numpy"):
        return _refuse("This Python has no NumPy. Use the one in .venv, or run: pip install numpy")
    try:
        return options.run(options)
    except OSError as error:
        return _refuse(f"A file or folder could not be used: {error}")


def _parser(folder: Path) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Build your own framework, stage by stage.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    start = commands.add_parser("start", help="make a folder to work in")
    start.add_argument("folder", type=Path)
    start.set_defaults(run=_start)
    made = {}
    for name, run, text in [
        ("check", _check, "check every stage, or the stages up to one"),
        ("lesson", _lesson, "show a lesson, by default the next one"),
        ("hint", _hint, "give hint 1, 2 or 3 for a stage"),
        ("milestone", _milestone, "run an experiment on your package, and draw it"),
        ("use-reference", _use_reference, "save your package, and take the reference of a stage"),
        ("restore", _restore, "list the saved packages, or bring one back"),
    ]:
        made[name] = command = commands.add_parser(name, help=text, description=text)
        command.add_argument("--folder", type=Path, default=folder, help="the one that start made")
        command.set_defaults(run=run, seed=None, seconds=SECONDS, debug=False)
    made["check"].add_argument("stage", nargs="?", type=_stage, default=STAGES[-1])
    made["check"].add_argument("--json", action="store_true", help="print the results as JSON")
    made["lesson"].add_argument("stage", nargs="?", type=_stage)
    made["hint"].add_argument("stage", type=_stage)
    made["hint"].add_argument("number", nargs="?", type=int, choices=[1, 2, 3], default=1)
    made["milestone"].add_argument("name", choices=MILESTONES)
    made["use-reference"].add_argument("stage", type=_stage, help="the last stage that is solved")
    made["restore"].add_argument("number", nargs="?", type=int)
    for command in made["check"], made["milestone"]:
        command.add_argument("--seed", type=_seed, help="draw the same random inputs every time")
        command.add_argument("--seconds", type=_seconds, help="the time limit for each stage")
        command.add_argument("--debug", action="store_true", help="no limit; breakpoint() works")
    made["check"].set_defaults(seconds=SECONDS)
    made["milestone"].set_defaults(seconds=120.0, seed=0)
    return parser


def _stage(text: str) -> Stage:
    if not (text.isdecimal() and 1 <= int(text) <= len(STAGES)):
        raise argparse.ArgumentTypeError(f"give a number from 1 to {len(STAGES)}")
    return STAGES[int(text) - 1]


def _seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**32):
        raise argparse.ArgumentTypeError("give a whole number from 0 to 2**32 - 1")
    return int(text)


def _seconds(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError("give a positive number, below a million")
    return float(text)


def _start(options: Options) -> int:
    for path in folders.start(options.folder):
        print(f"{short(path)} already exists, and was not changed.")
    print(
        f"Your package is {short(options.folder / PACKAGE)}. Work from its folder:\n\n"
        f'    cd "{short(options.folder)}"\n'
        "    python check.py lesson    # show the next lesson\n"
        "    python check.py           # check your code"
    )
    return 0


def _check(options: Options) -> int:
    stages = STAGES[: options.stage.number]
    if options.json:
        return _check_as_json(stages, options)
    if not _passes(stages, options):
        return 1
    last = options.stage.number
    print("\nStage 1 passes." if last == 1 else f"\nStages 1 to {last} pass.")
    _announce_milestone(last)
    print(_next(STAGES[last]) if STAGES[last:] else "You have finished the track. Well done!")
    return 0


def _check_as_json(stages: list[Stage], options: Options) -> int:
    reports = list(_reports([stage.check for stage in stages], options))
    skipped = Report(problem=f"Not checked, because stage {len(reports)} fails.")
    reports += [skipped] * (len(stages) - len(reports))
    rows = [
        {
            "stage": stage.number,
            "title": stage.title,
            "passed": report.passed,
            "problem": report.problem,
            "timed_out": report.timed_out,
        }
        for stage, report in zip(stages, reports)
    ]
    print(json.dumps(rows))
    return 0 if reports[-1].passed else 1


def _reports(checks: list[Path], options: Options) -> Iterator[Report]:
    """A report for each check, up to the first that fails."""
    package = options.folder / PACKAGE
    if not (package / "__init__.py").is_file():
        yield Report(problem=_no_package(options.folder))
        return
    with closing(Worker(options.folder, "buildtrack.marking", HOME)) as worker:
        for check in checks:
            if options.debug:
                from buildtrack.marking import mark

                report = mark(package, check, options.seed)
            else:
                report = worker.mark(package, check, options.seed, options.seconds)
            yield report
            if not report.passed:
                return


def _passes(stages: list[Stage], options: Options) -> bool:
    """Check the stages, and explain the first failure."""
    for stage, report in zip(stages, _reports([stage.check for stage in stages], options)):
        problem = report.problem or ""
        if not report.stages:  # there is no package
            return not _refuse(problem)
        state = "ok" if report.passed else "to do" if problem.startswith(NOT_YET) else "FAILED"
        print(f"  {state:<7}{stage.number:>2}  {stage.title}", flush=True)
        if state == "to do":
            print(f"\n{_wrapped(problem)}\n")
            _announce_milestone(stage.number - 1)
            print(_next(stage))
        elif state == "FAILED":
            print(f"\n{_described(report)}\n")
            print(f"For the lesson:  python check.py lesson {stage.number}")
            print(f"For a hint:      python check.py hint {stage.number}")
            print("If this stage passed before, look at your latest change.")
        elif stage is stages[-1] and report.printed:
            print(f"\n{printed(report)}")
        if not report.passed:
            return False
    return True


def _described(report: Report) -> str:
    *passed, failed = report.stages
    lines = [f"      ok      {name}" for name in passed if name not in ("loads", failed)]
    parts = ["\n".join([*lines, f"      FAILED  {failed}"]), printed(report)]
    if report.file and report.line and (file := Path(report.file)).is_file():
        source = file.read_text(encoding="utf-8", errors="replace").split("\n")
        code = "".join(source[report.line - 1 : report.line]).strip()
        parts.append(f"{short(file)}, line {report.line}:\n    {code}")
    return "\n\n".join(filter(None, [*parts, _wrapped(report.problem or "")]))


def _announce_milestone(number: int) -> None:
    for name, needed in MILESTONES.items():
        if needed == number:
            print(f"You can now run a milestone:  python check.py milestone {name}")


def _next(stage: Stage) -> str:
    return (
        f"The next lesson is {short(stage.lesson)}\n"
        f"To read it here:  python check.py lesson {stage.number}"
    )


def _lesson(options: Options) -> int:
    stage = options.stage
    if stage is None:
        stage = STAGES[len(list(_reports([stage.check for stage in STAGES], options))) - 1]
    print(f"{stage.lesson.read_text(encoding='utf-8')}\nThis lesson is {short(stage.lesson)}")
    return 0


def _hint(options: Options) -> int:
    stage, number = options.stage, options.number
    print(_wrapped(f"Hint {number} of 3: {stage.hints[number - 1]}"))
    if number < 3:
        print(f"\nFor the next hint:  python check.py hint {stage.number} {number + 1}")
    elif reference(stage.number):
        print("\nIf you are still stuck, this saves your package and gives you a solution:")
        print(f"    python check.py use-reference {stage.number}")
    return 0


def _milestone(options: Options) -> int:
    needed = MILESTONES[options.name]
    if not importlib.util.find_spec("matplotlib"):
        return _refuse("A milestone draws with Matplotlib. Run: pip install matplotlib")
    if not _passes(STAGES[:needed], options):
        print(f"\nThe milestone '{options.name}' needs stages 1 to {needed}.")
        return 1
    print(f"\nRunning the milestone '{options.name}' on your package.\n", flush=True)
    (report,) = _reports([HOME / "milestones" / f"{options.name}.py"], options)
    print(f"{report.printed}\nMilestone reached." if report.passed else _described(report))
    return 0 if report.passed else 1


def _use_reference(options: Options) -> int:
    number = options.stage.number
    if not (files := reference(number)):
        return _refuse("This copy of the course has no reference. Use the hints, or ask a teacher.")
    if not ((options.folder / PACKAGE).is_dir() or folders.saved(options.folder)):
        return _refuse(_no_package(options.folder))
    _say_where(folders.use_reference(options.folder, files))
    print(f"{short(options.folder / PACKAGE)} is now the reference, with stage {number} solved.")
    if STAGES[number:]:
        print(_next(STAGES[number]))
    return 0


def _restore(options: Options) -> int:
    saved = folders.saved(options.folder)
    if options.number in saved:
        _say_where(folders.restore(options.folder, saved[options.number]))
        print(f"{short(options.folder / PACKAGE)} is now a copy of number {options.number}.")
        return 0
    if options.number is not None:
        print(f"No saved package has the number {options.number}.")
    for number, path in saved.items():
        print(f"To bring back {short(path)}:  python check.py restore {number}")
    if not saved:
        print("Nothing is saved yet. use-reference saves your package before it replaces it.")
    return 0 if options.number is None else 1


def _say_where(place: Path | None) -> None:
    if place:
        print(f"Your package was saved in {short(place)}.")
        print(f"To bring it back:  python check.py restore {place.parent.name}\n")


def _no_package(folder: Path) -> str:
    return (
        f"There is no {PACKAGE}/__init__.py in {folder}. Name your folder with --folder, or make "
        "one with: track.py start FOLDER"
    )


def _refuse(message: str) -> int:
    print(_wrapped(message), file=sys.stderr)
    return 1


def _wrapped(text: str) -> str:
    wrapper = textwrap.TextWrapper(88, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.splitlines()))

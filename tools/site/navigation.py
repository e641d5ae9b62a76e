"""The sidebar, in the form that MkDocs takes: a page, {title: page} or {title: [entries]}."""

import re
from pathlib import Path
from typing import Any

from checker.catalog import exercises

from tools.notebooks import ROOT, chapters
from tools.site import stepper
from tools.site.chapters import page_of
from tools.site.exercises import page_for
from tools.site.pages import Pages

MANUAL = {  # names of pages in docs/
    "Derivatives": ["architecture", "calculus", "transformations", "loops", "numerics"],
    "NumPy": ["numpy", "numpy-functions"],
    "Training": ["training", "losses", "optimizers", "data", "vision", "sequences"],
    "Debugging": ["debugging", "pictures"],
    "Speed": ["tape", "gpu", "distributed", "performance"],
    "Files": ["formats", "export"],
}
CHAPTER_ROW = re.compile(r"(?m)^\| *(\d+) *\| *\[(.+?)\]\((step\d\d_\w+\.py)\)")


def manual(pages: Pages) -> list[Any]:
    groups = {title: [f"docs/{name}.md" for name in names] for title, names in MANUAL.items()}
    listed = {page for group in groups.values() for page in group}
    groups["More"] = [page for page in published(pages, "docs/*.md") if page not in listed]
    sections = [{title: group} for title, group in groups.items() if group]
    return [{"Overview": pages.page_for(Path("README.md")).as_posix()}, *sections]


def course(pages: Pages) -> list[Any]:
    appendices = ["steps/glossary.md", "steps/book-map.md", "steps/teacher/README.md"]
    return [
        {"The course": pages.page_for(Path("steps", "README.md")).as_posix()},
        stepper.PAGE.as_posix(),
        *parts((ROOT / "steps" / "README.md").read_text("utf-8")),
        {"Build your own framework": published(pages, "steps/build/README.md") + lessons(pages)},
        {"Appendices": published(pages, *appendices)},
    ]


def lessons(pages: Pages) -> list[Any]:
    return published(pages, "steps/build/lessons/[0-9][0-9]_*.md")


def parts(contents: str) -> list[Any]:
    """Each `###` heading that has a table of chapters, with the exercises below each chapter."""
    sections, unlisted = [], {chapter.name for chapter in chapters()}
    for part in re.split(r"(?m)^### ", contents)[1:]:
        entries = []
        for number, title, name in CHAPTER_ROW.findall(part):
            unlisted.discard(name)
            title = f"{number}. {title}"
            own = [page_for(e.file).as_posix() for e in exercises() if e.chapter == int(number)]
            entries.append({title: [{title: page_of(ROOT / "steps" / name).as_posix()}, *own]})
        if entries:
            sections.append({part.partition("\n")[0]: entries})
    if unlisted:
        raise ValueError(f"Add {', '.join(sorted(unlisted))} to a table in steps/README.md.")
    return sections


def published(pages: Pages, *patterns: str) -> list[str]:
    files = [file for pattern in patterns for file in sorted(ROOT.glob(pattern))]
    return [pages.page_for(file.relative_to(ROOT)).as_posix() for file in files]

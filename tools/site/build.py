"""Gathers the pages, and runs MkDocs on them."""

import logging
import shutil
from pathlib import Path
from typing import Any

import jupytext
from checker.catalog import exercises
from mkdocs.commands.build import build
from mkdocs.config import load_config

from tools.notebooks import ROOT, chapters
from tools.site import navigation, pyodide
from tools.site.chapters import add_chapter, executed, page_of
from tools.site.exercises import add_exercises, page_for
from tools.site.pages import Pages
from tools.site.reference import add_reference
from tools.site.stepper import add_stepper


def build_site(out: Path, *, offline: bool, run_chapters: bool, strict: bool = True) -> Path:
    """Build `out`/site. If `strict`, a broken link is an error."""
    pages, site = Pages(out / "site-source"), out / "site"
    sidebar = gather(pages, offline, run_chapters)
    # In our docstrings [i][j] is an index, which this plugin would report as a broken reference.
    logging.getLogger("mkdocs.plugins.mkdocs_autorefs").setLevel(logging.ERROR)
    folders = {"docs_dir": str(pages.folder), "site_dir": str(site)}
    build(load_config(str(ROOT / "mkdocs.yml"), nav=sidebar, strict=strict, **folders))
    return site


def gather(pages: Pages, offline: bool, run_chapters: bool) -> list[dict[str, Any]]:
    """Write every page, and return the sidebar."""
    shutil.copytree(Path(__file__).with_name("assets"), pages.folder / "assets")
    if offline:
        shutil.copytree(pyodide.LOCAL, pages.folder / pyodide.LOCAL.name)

    for chapter in chapters():
        pages.reserve(chapter.relative_to(ROOT), page_of(chapter))
    for exercise in exercises():
        for file in (exercise.file, exercise.solution):
            pages.reserve(file.relative_to(ROOT), page_for(file))

    for chapter in chapters():
        notebook = executed(chapter) if run_chapters else jupytext.read(chapter, fmt="py:percent")
        add_chapter(pages, page_of(chapter), notebook)
    add_exercises(pages, f"{pyodide.LOCAL.name}/" if offline else pyodide.CDN)
    add_stepper(pages)
    return [
        {"Manual": navigation.manual(pages)},
        {"Course": navigation.course(pages)},
        {"Reference": add_reference(pages)},
    ]

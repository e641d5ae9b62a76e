"""A chapter as a page, with what its cells print and draw."""

import base64
import html
import re
import tempfile
from pathlib import Path
from typing import Any

import jupytext

from tools.notebooks import ROOT, execute, write_notebook
from tools.site import stepper
from tools.site.pages import Pages, fenced

EXECUTED = ROOT / "out" / "site-cache"
STEPPER = re.compile(r'<iframe\b[^>]*?\bsrcdoc="([^"]*)"')


def page_of(chapter: Path) -> Path:
    return chapter.relative_to(ROOT).with_suffix(".md")


def executed(chapter: Path) -> Any:
    """A chapter as a notebook with outputs. It runs again only if what it uses has changed."""
    path = EXECUTED / f"{chapter.stem}.ipynb"
    inputs = [chapter, ROOT / "steps" / "pictures.py"]
    inputs += [*ROOT.glob("steps/data/*"), *ROOT.glob("dezero/**/*.py")]
    if not path.exists() or path.stat().st_mtime < max(p.stat().st_mtime for p in inputs):
        print(f"Running {chapter.name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            notebook = execute(write_notebook(chapter, Path(folder), with_exercises=False))
        EXECUTED.mkdir(parents=True, exist_ok=True)
        jupytext.write(notebook, path)
    return jupytext.read(path)


def add_chapter(pages: Pages, page: Path, notebook: Any) -> None:
    parts = []
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown":
            parts.append(re.sub(r"(?<!\[)`(exercises/ex\w+\.py)`", r"[`\1`](\1)", cell.source))
            continue
        parts.append(fenced(cell.source, "python"))
        printed = ""
        for position, output in enumerate(cell.outputs):
            data = output.get("data", {})
            if drawn := drawing(pages, page, f"{page.stem}_{number}_{position}", data):
                parts += [as_output(printed), drawn]
                printed = ""
            else:
                printed += output.get("text") or data.get("text/plain", "") + "\n"
        parts.append(as_output(printed))
    pages.add(page, "\n\n".join(filter(None, parts)))


def drawing(pages: Pages, page: Path, name: str, data: dict[str, str]) -> str | None:
    """Save an output that is a stepper or a picture, and return the Markdown that shows it."""
    if found := STEPPER.search(data.get("text/html", "")):
        return stepper.embedded(pages, page, name, html.unescape(found[1]))
    if "image/png" in data:
        file, picture = f"images/{name}.png", base64.b64decode(data["image/png"])
    elif "image/svg+xml" in data:
        file, picture = f"images/{name}.svg", data["image/svg+xml"].encode()
    else:
        return None
    pages.write(page.parent / file, picture)
    return f"[![What the code draws]({file})]({file})"


def as_output(printed: str) -> str:
    printed = re.sub(r"(?m)^.*\r(?!\n)", "", printed)  # a progress bar redraws its line
    printed = re.sub(r'[^"\s]*ipykernel_\d+.\d+\.py', "<cell>", printed)  # a temporary file's name
    return fenced(printed, "{.text .output}") if printed.strip() else ""

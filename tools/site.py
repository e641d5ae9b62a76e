"""Build the site into out/site: the manual, the chapters with their output, and the reference.

The pages are gathered in out/site-source, laid out like the repository, so that the same relative
links work in both. A link to any other file of the repository gets a page that shows the file.
"""

import base64
import logging
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import jupytext
from mkdocs.commands.build import build
from mkdocs.config import load_config

from tools.api import MODULES, reference_page
from tools.notebooks import ROOT, chapters, execute, write_notebook

SOURCE = ROOT / "out" / "site-source"
EXECUTED = ROOT / "out" / "site-cache"
PICTURES = {".png", ".svg", ".jpg", ".gif"}
CODE_OR_LINK = re.compile(r"```.*?```|(?<=\]\()(?!\w+:)([^)#\s]+)", re.DOTALL)


def executed(chapter: Path) -> Any:
    """A chapter as a notebook with outputs. It runs again only if it or the package has changed."""
    path = EXECUTED / f"{chapter.stem}.ipynb"
    inputs = [chapter, ROOT / "steps" / "pictures.py", *ROOT.glob("dezero/**/*.py")]
    if not path.exists() or path.stat().st_mtime < max(p.stat().st_mtime for p in inputs):
        print(f"Running {chapter.name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            notebook = execute(write_notebook(chapter, Path(folder)))
        EXECUTED.mkdir(parents=True, exist_ok=True)
        jupytext.write(notebook, path)
    return jupytext.read(path)


def chapter_page(chapter: Path) -> str:
    parts = []
    for number, cell in enumerate(executed(chapter).cells):
        if cell.cell_type == "markdown":
            parts.append(re.sub(r"(?<!\[)`(exercises/ex\w+\.py)`", r"[`\1`](\1)", cell.source))
            continue
        parts.append(fenced(cell.source, "python"))
        printed = ""
        for position, output in enumerate(cell.outputs):
            data, name = output.get("data", {}), f"{chapter.stem}_{number}_{position}"
            if "image/png" in data:
                name, picture = f"{name}.png", base64.b64decode(data["image/png"])
            elif "image/svg+xml" in data:
                name, picture = f"{name}.svg", data["image/svg+xml"].encode()
            else:
                printed += output.get("text") or data.get("text/plain", "") + "\n"
                continue
            write(Path("steps", "images", name), picture)
            parts += [as_output(printed), f"[![What the code draws](images/{name})](images/{name})"]
            printed = ""
        parts.append(as_output(printed))
    return "\n\n".join(filter(None, parts))


def as_output(printed: str) -> str:
    printed = re.sub(r"(?m)^.*\r(?!\n)", "", printed)  # a progress bar redraws its line
    printed = re.sub(r'[^"\s]*ipykernel_\d+.\d+\.py', "<cell>", printed)  # a temporary file's name
    return fenced(printed, "{.text .output}") if printed.strip() else ""


def fenced(text: str, language: str) -> str:
    return f"````{language}\n{text.rstrip()}\n````"


def page_for(path: Path) -> Path:
    """Where a file or folder of the repository is on the site. It is put there if need be."""
    original = ROOT / path
    if original in chapters():
        return path.with_suffix(".md")
    if (original / "README.md").exists():
        return page_for(path / "README.md")
    as_it_is = path.suffix == ".md" or path.suffix in PICTURES
    page = path if as_it_is else Path(f"{path}.md".replace("/.", "/").lstrip("."))
    if (SOURCE / page).exists() or not original.exists():  # MkDocs reports what is missing
        return page
    write(page, b"")  # pages link to each other in circles
    if path.suffix in PICTURES:
        write(page, original.read_bytes())
    elif path.suffix == ".md":
        add_page(page, original.read_text("utf-8"))
    elif original.is_dir():
        names = sorted(p.name for p in original.iterdir() if not p.name.startswith((".", "__py")))
        links = "".join(f"\n- [`{name}`]({path.name}/{name})" for name in names)
        add_page(page, f"# `{path.as_posix()}/`\n{links}")
    else:
        code = fenced(original.read_text("utf-8"), "python" if path.suffix == ".py" else "text")
        write(page, f"# `{path.as_posix()}`\n\n{code}".encode())
    return page


def add_page(page: Path, markdown: str) -> None:
    def relinked(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        target = page_for(Path(os.path.normpath(page.parent / found[1])))
        return Path(os.path.relpath(target, page.parent)).as_posix()

    write(page, CODE_OR_LINK.sub(relinked, markdown).encode())


def write(path: Path, content: bytes) -> None:
    (SOURCE / path).parent.mkdir(parents=True, exist_ok=True)
    (SOURCE / path).write_bytes(content)


def gather() -> list[dict[str, Any]]:
    """Write every page into SOURCE, and return the navigation."""
    shutil.rmtree(SOURCE, ignore_errors=True)
    write(Path("site.css"), Path(__file__).with_name("site.css").read_bytes())

    readme = (ROOT / "README.md").read_text("utf-8")
    names = sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))
    names.sort(key=lambda name: readme.rfind(name) % (len(readme) + 1))  # as the README lists them
    manual = [page_for(Path(name)).as_posix() for name in ["README.md", *names]]

    course = [page_for(Path("steps", "README.md")).as_posix()]
    for chapter in chapters():
        course.append(f"steps/{chapter.stem}.md")
        add_page(Path(course[-1]), chapter_page(chapter))

    for module in MODULES:
        write(Path("api", f"{module}.md"), reference_page(module).encode())
    reference = [f"api/{module}.md" for module in MODULES]
    return [{"Manual": manual}, {"Course": course}, {"Reference": reference}]


if __name__ == "__main__":
    navigation = gather()
    logging.basicConfig(format="%(levelname)s: %(message)s")  # any warning fails the build
    # In our docstrings [i][j] is an index, which this plugin would report as a broken reference.
    logging.getLogger("mkdocs.plugins.mkdocs_autorefs").setLevel(logging.ERROR)
    build(load_config(str(ROOT / "mkdocs.yml"), nav=navigation))
    print("Open out/site/index.html. To search it too, serve it: python -m http.server -d out/site")

"""An exercise as a page with an editor, its solution, and the Python files that check it."""

import hashlib
import html
import io
import re
import textwrap
import zipfile
from pathlib import Path
from string import Template

from checker.catalog import HOME, Exercise, docstring, exercises

from tools.notebooks import ROOT, chapters
from tools.site.chapters import page_of
from tools.site.pages import UNSEARCHED, Pages, fenced, link

HERE = Path(__file__).parent
ARCHIVE = Path("assets", "course.zip")
WIDE = "---\nhide: [toc]\n---\n\n"  # front matter
# The task and the call of the checker. The editor holds the rest of the file.
PREAMBLE = re.compile(r"\A.*?^check_when_run\(.*?\n+", re.DOTALL | re.MULTILINE)


def page_for(file: Path) -> Path:
    return file.relative_to(ROOT).with_suffix(".py.md")


def add_exercises(pages: Pages, pyodide: str) -> None:
    """`pyodide` is the address of Pyodide's folder, absolute or from the root of the site."""
    pages.write(ARCHIVE, content := archive())
    version = hashlib.sha256(content).hexdigest()[:12]  # so that no browser keeps an older one
    for exercise in exercises():
        if not exercise.is_untouched(exercise.file):
            print(f"{exercise.file.name} has been edited, and its page starts from those edits.")
        pages.write(page_for(exercise.file), exercise_page(exercise, pyodide, version))
        if exercise.solution.exists():
            pages.write(page_for(exercise.solution), solution_page(exercise))


def archive() -> bytes:
    """What the browser unpacks into its working folder: dezero, the checker and the checks."""
    files = {path.relative_to(ROOT): path for path in ROOT.glob("dezero/**/*.py")}
    files |= {path.relative_to(HOME): path for path in HOME.glob("*/**/*.py")}
    files[Path("in_browser.py")] = HERE / "in_browser.py"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as zipped:
        for name, path in sorted(files.items()):
            entry = zipfile.ZipInfo(name.as_posix())  # no date, so equal files give equal bytes
            zipped.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def exercise_page(exercise: Exercise, pyodide: str, version: str) -> str:
    page, text = page_for(exercise.file), exercise.file.read_text("utf-8-sig")
    code = PREAMBLE.sub("", text)
    form = Template((HERE / "exercise.html").read_text("utf-8")).substitute(
        name=exercise.name,
        preamble=on_one_line(text.removesuffix(code)),
        code=on_one_line(code),
        hints="".join(f"<li hidden>{prose(hint)}</li>" for hint in exercise.hints),
        pyodide=pyodide,
        archive=f"{ARCHIVE.as_posix()}?{version}",
        assets=link(page, ARCHIVE.parent),
    )
    links = [
        f"[Read chapter {exercise.chapter}]({link(page, page_of(chapter))})"
        for chapter in chapters()
        if chapter.name.startswith(f"step{exercise.chapter:02}")
    ]
    if exercise.solution.exists():
        links.append(f"[See the solution]({link(page, page_for(exercise.solution))})")
    task = docstring(exercise.file).partition("\n")[2]
    return "\n\n".join([f"{WIDE}# {exercise.heading}", prose(task), form, " · ".join(links)])


def solution_page(exercise: Exercise) -> str:
    explanation = docstring(exercise.solution).partition("\n")[2]
    code = exercise.solution.read_text("utf-8").split('"""', 2)[2].lstrip("\n")
    back = link(page_for(exercise.solution), page_for(exercise.file))
    title = f"{UNSEARCHED}# Solution of {exercise.heading}"
    parts = [title, prose(explanation), fenced(code, "python"), f"[Back to the exercise]({back})"]
    return "\n\n".join(parts)


def prose(text: str) -> str:
    """A docstring as HTML. It is not Markdown: in `x**2 * y**2`, nothing is bold."""
    blocks = []
    for block in re.split(r"\n\s*\n", text.strip("\n")):
        if block.startswith(" "):
            blocks.append(f"<pre><code>{html.escape(textwrap.dedent(block))}</code></pre>")
        elif block.startswith(("- ", "1. ")):
            items = re.split(r"(?m)^(?:-|\d+\.) ", block)[1:]
            tag = "ul" if block.startswith("-") else "ol"
            blocks.append(f"<{tag}>{''.join(f'<li>{inline(i)}</li>' for i in items)}</{tag}>")
        else:
            blocks.append(f"<p>{inline(block)}</p>")
    return "\n".join(blocks)


def inline(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(" ".join(text.split())))


def on_one_line(text: str) -> str:
    """HTML for `text` that Markdown leaves unchanged, even in its blank lines and tabs."""
    return html.escape(text).replace("\n", "&#10;").replace("\t", "&#9;")

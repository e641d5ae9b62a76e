"""The folder that MkDocs reads. A link to any file of the repository gets a page that shows it."""

import os
import re
import shutil
from pathlib import Path

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from tools.notebooks import ROOT

PICTURES = {".png", ".svg", ".jpg", ".gif"}
CODE_OR_LINK = re.compile(r"```.*?```|`[^`\n]*`|(?<=\]\()(?!\w+:)([^)#\s]+)", re.DOTALL)
UNSEARCHED = "---\nsearch:\n  exclude: true\n---\n\n"  # front matter


class Pages:
    """Paths are relative: to the repository for an original, and to `folder` for a page."""

    def __init__(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        self.folder = folder
        self._places: dict[Path, Path] = {}

    def reserve(self, original: Path, page: Path) -> None:
        """Send links to `original` to `page`, which the caller will write."""
        self._places[original] = page

    def page_for(self, path: Path) -> Path:
        """Where a file or folder of the repository is on the site. It is added if necessary."""
        original = ROOT / path
        if path in self._places:
            return self._places[path]
        if (original / "README.md").exists():
            return self.page_for(path / "README.md")
        if not original.exists():  # a generated page, or a broken link that MkDocs will report
            return path
        unchanged = path.suffix == ".md" or path.suffix in PICTURES
        page = path if unchanged else Path(f"{path.as_posix()}.md".replace("/.", "/").lstrip("."))
        self.reserve(path, page)  # before the page is written, since links can form a cycle
        title = f"{UNSEARCHED}# `{path.as_posix()}`\n\n"
        if path.suffix in PICTURES:
            self.write(page, original.read_bytes())
        elif path.suffix == ".md":
            self.add(page, original.read_text("utf-8"))
        elif original.is_dir():
            names = sorted(p.name for p in original.glob("[!.]*") if p.name != "__pycache__")
            self.add(page, title + "".join(f"- [`{n}`]({path.name}/{n})\n" for n in names))
        elif path.suffix == ".py":
            self.write(page, title + numbered(original.read_text("utf-8")))
        else:
            self.write(page, title + fenced(original.read_text("utf-8"), "text"))
        return page

    def add(self, page: Path, markdown: str) -> None:
        """Write a page whose links name files of the repository."""

        def relinked(found: re.Match[str]) -> str:
            if not found[1]:
                return found[0]
            return link(page, self.page_for(Path(os.path.normpath(page.parent / found[1]))))

        self.write(page, CODE_OR_LINK.sub(relinked, markdown))

    def write(self, path: Path, content: str | bytes) -> None:
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)


def link(page: Path, target: Path) -> str:
    return Path(os.path.relpath(target, page.parent)).as_posix()


def fenced(text: str, language: str) -> str:
    return f"````{language}\n{text.rstrip()}\n````"


def numbered(code: str) -> str:
    """Python as HTML in which line 7 has the anchor `line-7`."""
    formatter = HtmlFormatter(cssclass="highlight numbered", linespans="line", wrapcode=True)
    return highlight(code, PythonLexer(stripnl=False), formatter)

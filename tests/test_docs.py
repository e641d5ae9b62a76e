"""The manual's examples run, its links lead somewhere, and every public name has a docstring.

The Python blocks of a page run as one program. A block that needs the reader's own files, a
download, a GPU or MPI is only compiled, if a comment like this one comes before it:

    <!-- not run: needs a download -->
"""

import inspect
import pkgutil
import re
import shutil
import textwrap
from urllib.parse import unquote

import pytest

from tests.course import ROOT, STEPS
from tests.course.running import run_plainly
from tools import numpy_functions
from tools.api import MODULES, public_names

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^>]+ -->\s*)?^ *```python\n(.*?)^ *```$", re.M | re.S)
CODE = re.compile(r"^ *```.*?^ *```$", re.M | re.S)
LINK = re.compile(r'(?:\]\(|(?:src|href)=")(?!\w+:)([^)"\s]+)')
# On the package index, the name dezero belongs to the book's package.
BY_NAME = re.compile(r"""dezero\[|pip3? +install +(-\S+ +)*[\\"'\s]*dezero\b""", re.I)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda p: p.relative_to(ROOT).as_posix())


def program(text):
    """The blocks that should run, each on the lines that it has in the page."""
    lines = []
    for block in BLOCK.finditer(text):
        code, start = textwrap.dedent(block[2]), text.count("\n", 0, block.start(2))
        compile("\n" * start + code, "the page", "exec")
        if not block[1]:
            lines += [""] * (start - len(lines)) + code.splitlines()
    return "\n".join(lines)


def broken_links(page):
    prose = re.sub(r"`[^`]*`", "", CODE.sub("", page.read_text("utf-8")))
    for link in LINK.findall(prose):
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in ids(target)):
            yield link


def ids(page):
    headings = re.findall(r"(?m)^#+ (.*)", CODE.sub("", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each([page for page in PAGES if "```python" in page.read_text("utf-8")])
def test_examples_run(page, tmp_path):
    script = tmp_path / f"page_{page.stem}.py"
    empty_cache = '__import__("dezero").files.cache_dir = "cache"'  # on the title's line
    script.write_text(empty_cache + program(page.read_text("utf-8")), "utf-8")
    try:
        run_plainly(script, tmp_path, graphviz=True, hide_extras=False)
    except AssertionError as error:
        if "Drawing needs Graphviz" in str(error) and not shutil.which("dot"):
            pytest.skip("needs Graphviz's dot program")
        raise


@each([*PAGES, STEPS / "README.md"])
def test_links_resolve(page):
    assert list(broken_links(page)) == []


@each([*PAGES, *sorted(STEPS.rglob("*.py"))])
def test_source_files_that_are_mentioned_exist(page):
    paths = re.findall(r"(?<![\w./])dezero/[\w/]+(?:\.py)?", page.read_text("utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_list_of_numpys_functions_is_up_to_date():
    assert numpy_functions.PAGE.read_text("utf-8") == numpy_functions.page()


def test_nothing_advises_installing_dezero_by_name():
    folders = [ROOT / name for name in ("dezero", "examples", "benchmarks", "steps", "tools")]
    sources = [
        path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".md")
    ]
    assert [path for path in PAGES + sources if BY_NAME.search(path.read_text("utf-8"))] == []


def test_advice_to_install_by_name_is_found():
    for advice in (
        "pip install 'dezero[draw]'",
        "pip install -U dezero",
        'pip install "\n "dezero',
    ):
        assert BY_NAME.search(advice)
    assert not BY_NAME.search("""Run `pip install ".[draw]"` in dezero's checkout""")


def test_the_architecture_page_teaches_only_names_that_can_be_imported():
    prose = CODE.sub("", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    names = set(re.findall(r"`((?:dezero|F)\.[\w.]*\w)", prose))
    assert len(names) > 20
    for name in names:
        pkgutil.resolve_name(re.sub(r"^F\.", "dezero.functions.", name))
    assert re.findall(r"`_[a-z]\w*", prose) == []


@pytest.mark.parametrize("module", MODULES)
def test_public_names_have_docstrings(module):
    assert [name for name, value in public_names(module).items() if not value.__doc__] == []


@pytest.mark.parametrize("module", MODULES)
def test_public_methods_have_docstrings(module):
    """A method that overrides another may rely on the other's. `forward` and `backward` are
    the class's own work, which its docstring describes."""
    missing = {
        method.__qualname__
        for value in public_names(module).values()
        if inspect.isclass(value)
        for name, method in inspect.getmembers(value, inspect.isroutine)
        if not name.startswith("_")
        and name not in ("forward", "backward")
        and str(getattr(method, "__module__", None)).startswith("dezero")
        and not any(getattr(base, name).__doc__ for base in value.__mro__ if name in vars(base))
    }
    assert sorted(missing) == []


def test_marked_blocks_are_compiled_and_not_run():
    page = "Text\n```python\na = 1\n```\n<!-- not run: needs a GPU -->\n\n```python\nb = 2\n```\n"
    assert program(page) == "\n\na = 1"
    with pytest.raises(SyntaxError):
        program(page.replace("b = 2", "b ="))


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n[1](#a-b-c) [2](page.md#d) [3](gone.md) `f[0](x)` [4](https://x)")
    assert list(broken_links(page)) == ["page.md#d", "gone.md"]

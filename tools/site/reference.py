"""The API reference. `reference.md` has its subjects, and mkdocstrings adds the docstrings.

In that file, each `#` heading starts a page. A line such as `::: dezero.functions exp log` stands
for the entries of those names. An object with several public names is listed under one of them.
"""

import inspect
import re
from pathlib import Path
from typing import Any

from tools.api import MODULES, public_names
from tools.notebooks import ROOT
from tools.site.pages import Pages, fenced

SUBJECTS = Path(__file__).with_suffix(".md")
ENTRIES = re.compile(r"(?m)^::: (\S+) (.+)")
USUAL_IMPORTS = {"dezero.functions": "F", "dezero.layers": "L"}


def subjects() -> dict[str, str]:
    """The Markdown of each page, by its title."""
    texts = re.split(r"(?m)^(?=# )", SUBJECTS.read_text("utf-8"))[1:]
    return {text.partition("\n")[0].removeprefix("# "): text for text in texts}


def public_objects() -> dict[str, Any]:
    return {f"{m}.{name}": value for m in MODULES for name, value in public_names(m).items()}


def listed(text: str) -> list[str]:
    return [f"{module}.{name}" for module, names in ENTRIES.findall(text) for name in names.split()]


def add_reference(pages: Pages) -> list[str]:
    """Write the pages, and return them in order."""
    objects, added = public_objects(), []

    def entries(line: re.Match[str]) -> str:
        return "\n\n".join(entry(name, objects) for name in listed(line[0])) + "\n"

    for title, text in subjects().items():
        added.append(f"api/{re.sub(r'[^a-z]+', '-', title.lower())}.md")
        pages.add(Path(added[-1]), ENTRIES.sub(entries, text))
    return added


def entry(full_name: str, objects: dict[str, Any]) -> str:
    value = objects[full_name]
    module, _, name = full_name.rpartition(".")
    title = f"{USUAL_IMPORTS[module]}.{name}" if module in USUAL_IMPORTS else name
    names = ", ".join(f"`{other}`" for other, same in objects.items() if same is value)
    definition = inspect.unwrap(value)
    file = Path(inspect.getfile(definition)).resolve().relative_to(ROOT).as_posix()
    source = f"[source](../{file}#line-{inspect.getsourcelines(definition)[1]})"
    # `dezero.functions.softmax` is both a function and the module that defines it.
    target = f"{full_name}.{name}" if value.__module__ == full_name else full_name
    heading = f"### `{title}` {{#{full_name}}}\n\n{names} · {source}\n{{.origin}}"
    call = fenced(title + parameters, "python") if (parameters := signature(value)) else ""
    return f"{heading}\n\n{call}\n\n::: {target}"


def signature(value: Any) -> str:
    """The parameters and their defaults, without the annotations, which are often very long."""
    if inspect.isclass(value) and not inspect.isfunction(value.__init__):
        return ""
    parameters = inspect.signature(value).parameters.values()
    text = str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
    text = re.sub(r"<[\w.]+ object at \w+>", "...", text)
    return re.sub(r"<(?:class|function|module) '?([\w.]+)[^>]*>", r"\1", text)

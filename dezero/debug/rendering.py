"""Rendering DOT text with Graphviz, and escaping names for DOT."""

import importlib
from pathlib import Path

from dezero.files import StrPath


def printable(name: object) -> str:
    """A name with its control characters escaped, since SVG cannot hold them. Newlines stay."""
    return "".join(
        c if c.isprintable() or c in "\n\xa0\u3000" else ascii(c)[1:-1] for c in str(name)
    )


def quoted(name: object) -> str:
    """A DOT string that shows `name` as it is."""
    text = printable(name).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return '"' + text.replace("&", "&amp;") + '"'  # Graphviz decodes entities even in quotes


def format_of(path: StrPath) -> str:
    """The format that a file's suffix specifies."""
    suffix = Path(path).suffix[1:].lower()
    if not suffix:
        raise ValueError(f"Cannot tell the format of {path}. End the name in .svg, .png or .pdf.")
    return suffix


def render(source: str, format: str) -> bytes:
    """Lay out DOT text, with the `dot` program or else with pygraphviz."""
    if format in ("dot", "gv"):
        return source.encode()
    import graphviz

    if format not in graphviz.FORMATS:
        raise ValueError(f"Graphviz has no format {format!r}. Use .svg, .png, .pdf or .dot.")
    try:
        return bytes(graphviz.pipe("dot", format, source.encode(), quiet=True))
    except graphviz.ExecutableNotFound:
        pass
    except graphviz.CalledProcessError as error:
        raise RuntimeError(
            f"Graphviz could not draw this graph as {format}: "
            f"{error.stderr.decode(errors='replace').strip() or error}. "
            "Try .svg, or a smaller graph."
        ) from None
    try:
        pygraphviz = importlib.import_module("pygraphviz")
    except ImportError:
        raise RuntimeError(
            "Drawing needs Graphviz's `dot` program, which is not on the PATH. Install it (apt "
            "install graphviz, brew install graphviz, or from graphviz.org), or run pip install "
            '".[draw]" in dezero\'s checkout. Saving as .dot needs neither.'
        ) from None
    return bytes(pygraphviz.AGraph(string=source).draw(format=format, prog="dot"))

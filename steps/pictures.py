"""`show` and `show_steps`, with which the chapters show pictures and backward passes."""

import html
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
from matplotlib.figure import Figure


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


if not _in_notebook():
    matplotlib.use("Agg")  # draws without a screen, so no window can open


def show(picture: Any, name: str) -> None:
    """Show a matplotlib Figure or a `dezero.draw` drawing in a notebook, or else save it in out/.

    `name` is the file's name, without a suffix.
    """
    if isinstance(picture, Figure):
        _show_figure(picture, name)
    elif hasattr(picture, "source") and hasattr(picture, "save"):
        _show_drawing(picture, name)
    else:
        raise TypeError(
            f"show was given a {type(picture).__name__}. Give the Figure that plt.subplots "
            "returns first, or what dezero.draw returns."
        )


def show_steps(drawing: Any, name: str) -> None:
    """Show the backward pass of a `dezero.draw` drawing, as a page with Next and Back buttons.

    A notebook displays the page. A script saves it as out/`name`.html, to open in a browser.
    """
    if not (hasattr(drawing, "source") and hasattr(drawing, "save")):
        raise TypeError(f"show_steps was given a {type(drawing).__name__}. Give dezero.draw(y).")
    try:
        drawing._repr_svg_()  # tested alone, so that an error in the backward pass is not hidden
    except RuntimeError as error:
        _save_as_text(drawing, name, error)
        return
    if _in_notebook():
        from IPython.display import display

        with TemporaryDirectory() as folder:
            drawing.save(path := Path(folder, "steps.html"))
            page = html.escape(path.read_text("utf-8"))
        style = "width: 100%; height: 640px; border: 1px solid #d5dde8"
        frame = f'<iframe srcdoc="{page}" title="A backward pass" style="{style}"></iframe>'
        display({"text/html": frame}, raw=True)
    else:
        drawing.save(path := _place(f"{name}.html"))
        print(f"The backward pass is in {path}. Open it in a browser.")


def _show_figure(figure: Figure, name: str) -> None:
    import matplotlib.pyplot as plt

    if _in_notebook():
        from io import BytesIO

        from IPython.display import Image, display

        figure.savefig(png := BytesIO(), format="png", dpi=110, bbox_inches="tight")
        display(Image(png.getvalue()))
    else:
        figure.savefig(path := _place(f"{name}.png"), dpi=110, bbox_inches="tight")
        print(f"The picture is in {path}")
    plt.close(figure)  # or a notebook would show it again at the end of the cell


def _show_drawing(drawing: Any, name: str) -> None:
    try:
        if _in_notebook():
            from IPython.display import SVG, display

            display(SVG(drawing._repr_svg_()))
        else:
            drawing.save(path := _place(f"{name}.png"))
            print(f"The picture is in {path}")
    except RuntimeError as error:
        _save_as_text(drawing, name, error)


def _save_as_text(drawing: Any, name: str, error: RuntimeError) -> None:
    """Without Graphviz there is no picture, but the chapter can continue."""
    drawing.save(path := _place(f"{name}.dot"))
    print(f"{error}\nThe graph is in {path}, as text that any Graphviz viewer can draw.")


def _place(file_name: str) -> Path:
    Path("out").mkdir(exist_ok=True)
    return Path("out", file_name)

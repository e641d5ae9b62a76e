"""`draw`: the picture of a graph, for a notebook or a file."""

from collections.abc import Sequence
from typing import Any

from dezero.core import Variable
from dezero.debug.dot import to_dot
from dezero.debug.rendering import format_of, render
from dezero.debug.scene import Scene
from dezero.debug.stepper import stepper_page
from dezero.files import StrPath, atomic_write
from dezero.storage.keys import LayerBase


class Drawing:
    """What `draw` returns. A notebook displays it, and `source` is its DOT text."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.source = to_dot(scene)

    def save(self, path: StrPath) -> None:
        """Write the picture as .svg, .png, .pdf or .dot, or the backward pass as .html.

        The HTML page steps through a backward pass that is run now and changes no `.grad`.
        """
        format = format_of(path)
        if format in ("html", "htm"):
            content = stepper_page(self._scene).encode()
        else:
            content = render(self.source, format)
        with atomic_write(path) as file:
            file.write(content)

    def _repr_svg_(self) -> str:
        return render(self.source, "svg").decode()

    def __repr__(self) -> str:
        return f"<Drawing of {len(self._scene.nodes)} nodes: see it with .save('graph.svg')>"


def draw(
    y: Variable | Sequence[Variable],
    to_file: StrPath | None = None,
    *,
    model: LayerBase | None = None,
    fold: int | None = None,
    max_nodes: int = 250,
) -> Drawing:
    """A picture of the graph that computed y, with the current values and `.grad`s.

    With `model`, each call of a sublayer is drawn as a cluster. `fold=1` folds each of the model's
    own layers into one node, `fold=2` the layers inside those, and so on. A graph of more than
    `max_nodes` nodes is folded until it fits, or else refused. `to_file` goes to `Drawing.save`.
    """
    results: list[Any] = list(y) if isinstance(y, tuple | list) else [y]
    if not results or not all(isinstance(result, Variable) for result in results):
        raise TypeError(
            f"draw was given a {type(y).__name__}. Give a dezero.Variable or a list of them, as in "
            "draw(model(x), model=model)."
        )
    if model is not None and not isinstance(model, LayerBase):
        raise TypeError(f"draw: model is a {type(model).__name__}. Give the Layer that made y.")
    if fold is not None and (model is None or not isinstance(fold, int) or fold < 1):
        raise ValueError(
            f"draw: fold={fold!r} needs a model, and a depth from 1 upwards, as in "
            "draw(y, model=model, fold=1)."
        )

    scene = Scene(results, model)
    for depth in [fold] if fold else [None, *range(scene.depth, 0, -1)]:
        scene.arrange(depth)
        if len(scene.nodes) <= max_nodes:
            break
    else:
        raise ValueError(
            f"This graph has {len(scene.nodes):,} nodes, too many to read. "
            f"{_advice(scene, model, fold)}Draw an earlier result or fewer time steps, cut the "
            f"graph with unchain(), or raise max_nodes from {max_nodes}."
        )
    drawing = Drawing(scene)
    if to_file is not None:
        drawing.save(to_file)
    return drawing


def _advice(scene: Scene, model: LayerBase | None, fold: int | None) -> str:
    if model is None:
        return "If layers made it, draw(y, model=model) folds them into boxes. "
    if not scene.depth:
        return "No layer could be folded: draw y before the model is called again. "
    return "Leave out fold to have it chosen. " if fold and fold > 1 else ""

"""The interactive backward pass: a page of its own, and a frame for the chapters."""

import tempfile
from pathlib import Path

import dezero
from tools.site.pages import Pages, fenced

PAGE = Path("steps", "stepper.md")
INTRODUCTION = """# Step through a backward pass

Press **Next** to run the backward pass one operation at a time. Each operation multiplies the
gradient of its output by its local derivative, and adds the product to the gradient of its input.
Try to predict each number before you see it."""
EXAMPLES = {  # from the text to code that computes y
    """## The chain rule

Here $y = \\tanh(w x + b)$. Only one path leads from $y$ to each input.
[Chapter 3](step03_reverse_mode.py) explains this case.""": """\
import dezero
import dezero.functions as F

x = dezero.Variable(2.0, "x")
w, b = dezero.Parameter(0.5, "w"), dezero.Parameter(-0.5, "b")
y = F.tanh(w * x + b)
y.name = "y"
""",
    """## Gradient accumulation

Here $a = x^2$ and $y = a + a^2$. The value $a$ is used three times, so its gradient is a sum of
three terms. [Chapter 4](step04_paths_that_meet.py) explains this case.""": """\
x = dezero.Variable(2.0, "x")
a = x * x
y = a + a * a
a.name, y.name = "a", "y"
""",
}
ENDING = """## Your own graph

`dezero.draw(y).save("backward.html")` makes such a page for any `y`. See
[Visualization](../docs/pictures.md)."""


def embedded(pages: Pages, page: Path, name: str, document: str) -> str:
    """Save a stepper's HTML beside `page`, and return the Markdown that shows it there."""
    file = f"steppers/{name}.html"
    pages.write(page.parent / file, document)
    return (
        f'<iframe class="stepper" src="{file}" title="A backward pass, step by step"></iframe>\n\n'
        f"[Open this backward pass on a full page]({file})"
    )


def add_stepper(pages: Pages) -> None:
    parts, names = [INTRODUCTION], {}
    for number, (text, code) in enumerate(EXAMPLES.items(), 1):
        exec(code, names)
        with tempfile.TemporaryDirectory() as folder:
            dezero.draw(names["y"]).save(file := Path(folder, "stepper.html"))
            frame = embedded(pages, PAGE, f"example_{number}", file.read_text("utf-8"))
        parts += [text, fenced(code, "python"), frame]
    pages.add(PAGE, "\n\n".join([*parts, ENDING]))

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import dezero
import dezero.functions as F
from dezero import Variable, draw
from dezero.models import MLP
from tests.debug.pictures import AWKWARD_NAMES, needs_dot, neuron

pytestmark = needs_dot
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""

# Presses each button or key as a user would, and notes what the page shows after it.
USER = """<script>
const wordsOf = (root, selector) => [...root.querySelectorAll(selector)].map(e => e.textContent);
const seen = ACTIONS.map(action => {
  const button = [...document.querySelectorAll("button")].find(b => b.textContent === action);
  if (button) button.click();
  else document.body.dispatchEvent(new KeyboardEvent("keydown", {key: action, bubbles: true}));
  const nodes = [...document.querySelectorAll(".node")];
  const isLit = node => getComputedStyle(node.firstElementChild).fill === "rgb(255, 228, 92)";
  return {
    lit: nodes.filter(isLit).map(node => wordsOf(node, "text")[0]),
    nodes: nodes.map(node => wordsOf(node, "text").join(" ").replace(/\\s+/g, " ").trim()),
    rows: [...document.querySelectorAll("tbody tr")].map(row => wordsOf(row, "td")),
  };
});
document.body.textContent = JSON.stringify(seen);
</script>"""


@pytest.fixture
def play(tmp_path):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")

    def play(drawing, actions):
        page = tmp_path / "page.html"
        drawing.save(page)
        with page.open("a") as file:
            file.write(USER.replace("ACTIONS", json.dumps(actions)))
        command = [CHROMIUM, *FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--no-sandbox")  # it does not start as root otherwise
        command += ["--dump-dom", page.as_uri()]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
        return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))

    return play


def test_buttons_and_keys_step_both_ways_and_gradients_add_up(play):
    x = Variable(3.0, "x")
    actions = ["Back", "Next", "ArrowRight", "Next", "End", "Next", "ArrowLeft", "Back", "Home"]
    seen = play(draw(x**2 - x), actions)
    start, _, sub, power, end, past_the_end, power_again, sub_again, home = seen
    assert (start["lit"], sub["lit"], power["lit"], end["lit"]) == ([], ["Sub"], ["Pow"], [])
    assert "x value 3 grad" in start["nodes"]
    assert "x value 3 grad -1" in sub["nodes"]
    assert "x value 3 grad 5" in power["nodes"] and end["nodes"] == power["nodes"]
    assert power["rows"] == [["x", "-1", "6", "5"]]
    assert (past_the_end, power_again, sub_again, home) == (end, power, sub, start)
    assert x.grad is None


def test_names_stay_text_in_the_browser(play):
    names = [*AWKWARD_NAMES, '<img src="" onerror="document.body.remove()">']
    *_, stack = play(draw(F.stack([Variable(1.0, name) for name in names])), ["Next", "Next"])
    assert [row[0] for row in stack["rows"]] == names
    assert {f"{name} value 1 grad 1".replace("\n", " ") for name in names} <= set(stack["nodes"])


def steps_of(drawing, tmp_path):
    drawing.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert not re.search(r"\b(src|href)=|url\(|@import", page)
    return json.loads(re.search("const steps = (.*);", page)[1])


def final(steps):
    return {row["name"]: row["now"] for step in steps for row in step["rows"]}


def test_the_pass_ignores_gradients_that_are_there(tmp_path):
    y = neuron()
    y.backward(retain_grad=True)
    found = final(steps_of(draw(y), tmp_path))
    assert [found[name] for name in ("x1", "w1", "x2", "w2")] == [["-1.5"], ["1"], ["0.5"], ["0"]]


def test_a_derivative_and_a_dropped_output(tmp_path):
    x = Variable([2.0, 5.0], "x")
    (gx,) = dezero.grad(F.split(x, 2)[0] ** 3, x, create_graph=True)
    assert final(steps_of(draw(gx), tmp_path))["x"] == ["[12 0]"]


def test_a_box_is_one_step(tmp_path):
    model, x = MLP((1, 1), activation=F.relu), Variable(np.ones((1, 1, 1)), "x")
    model.l0.W.data, model.l1.W.data = [[2.0]], [[3.0]]
    steps = steps_of(draw(model(x), model=model, fold=1), tmp_path)
    assert [step["text"].split()[0] for step in steps[2:-1]] == ["l1", "ReLU", "l0"]
    assert final(steps)["x (1, 1, 1)"] == ["norm 6"]


def test_what_has_no_backward_pass(tmp_path):
    with dezero.no_grad():
        untracked = neuron()
    with pytest.raises(RuntimeError, match="no_grad"):
        draw(untracked, tmp_path / "page.html")
    with pytest.raises(ValueError, match="constant"):
        draw(F.sin(1.0), tmp_path / "page.html")
    with pytest.raises(ValueError, match="one result"):
        draw([neuron(), neuron()], tmp_path / "page.html")

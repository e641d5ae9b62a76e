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
    rows: [...document.querySelectorAll(".row")].map(row => wordsOf(row, "b, pre")),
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
    assert power["rows"] == [["x", "1", "6", "6", "-1", "6", "5"]]  # 1 * 6 = 6, and -1 + 6 = 5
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


def equations(y, tmp_path, name):
    """Each equation shown for the Variable `name`, as one line."""
    rows = [row for step in steps_of(draw(y), tmp_path) for row in step["rows"]]
    return [
        " ".join(word for sign, _, lines in terms for word in [sign, *lines] if word)
        for row in rows
        if row["name"].split()[0] == name
        for terms in row["equations"]
    ]


@pytest.mark.parametrize("incoming", [3.0, 0.0])
@pytest.mark.parametrize(
    ("f", "derivative"),
    [
        (F.sin, np.cos(0.7)),
        (F.tanh, 1 / np.cosh(0.7) ** 2),
        (F.exp, np.exp(0.7)),
        (F.sqrt, 0.5 / np.sqrt(0.7)),
        (F.relu, 1),
        (lambda x: x**3, 3 * 0.7**2),
        (lambda x: 2 / x, -2 / 0.7**2),
        (lambda x: 2 - x, -1),
    ],
)
def test_the_local_derivative_is_right_whatever_arrives(f, derivative, incoming, tmp_path):
    product = f"{incoming * derivative + 0:.4g}"
    assert equations(f(Variable(0.7, "x")) * incoming, tmp_path, "x") == [
        f"{incoming:g} × {derivative:.4g} = {product}",
        f"0 + {product} = {product}",
    ]


def test_each_use_of_a_variable_has_its_own_multiplication(tmp_path):
    x = Variable(3.0, "x")
    assert equations(x / x * 6, tmp_path, "x") == [
        "6 × 0.3333 = 2",
        "0 + 2 = 2",
        "6 × -0.3333 = -2",
        "2 + -2 = 0",
    ]


def test_elementwise_broadcast_and_summed_arrays(tmp_path):
    x, c = Variable([1.0, 2.0], "x"), Variable(5.0, "c")
    y = x * c * np.array([0.0, 3.0])
    assert equations(y, tmp_path, "x")[0] == "[0 3] × [5 5] = [0 15]"
    assert equations(y, tmp_path, "c") == ["[0 3] × [1 2] = [0 6] → 6", "0 + 6 = 6"]
    assert equations(F.max(x) * 4, tmp_path, "x")[0] == "4 × [0 1] = [0 4]"
    large = equations(Variable(np.ones(9), "x") * 2, tmp_path, "x")
    assert large == ["shape (9,) × shape (9,) = shape (9,)", "0 + shape (9,) = norm 6"]


def test_other_operations_show_a_vector_jacobian_product(tmp_path):
    x = Variable([1.0, 2.0], "x")
    matrix = np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    assert equations(x @ matrix, tmp_path, "x")[0] == "[1 1 1] × output (3,) input (2,) = [6 15]"
    assert (
        equations(F.split(x, 2)[1] * 3, tmp_path, "x")[0]
        == "zeros (unused) [3] × 2 outputs input (2,) = [0 3]"
    )
    assert "output ()" in equations(abs(Variable(3 + 4j, "z")), tmp_path, "z")[0]


def test_a_users_backward_runs_once(tmp_path):
    calls = []

    class ClipGradient(dezero.Function, traceable=True, kind="elementwise"):
        def forward(self, x):
            return x.copy()

        def backward(self, gy):
            calls.append(float(gy))
            return F.clip(gy, -2, 2)

    y = ClipGradient()(Variable(1.0, "x")) * 5
    assert equations(y, tmp_path, "x")[0] == "5 × output () input () = 2"
    assert calls == [5]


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
    assert "vector-Jacobian product" in steps[2]["note"] and "(1, 1, 1)" in steps[2]["note"]
    assert "local derivative" not in str(steps[2])


def test_what_has_no_backward_pass(tmp_path):
    with dezero.no_grad():
        untracked = neuron()
    with pytest.raises(RuntimeError, match="no_grad"):
        draw(untracked, tmp_path / "page.html")
    with pytest.raises(ValueError, match="constant"):
        draw(F.sin(1.0), tmp_path / "page.html")
    with pytest.raises(ValueError, match="one result"):
        draw([neuron(), neuron()], tmp_path / "page.html")

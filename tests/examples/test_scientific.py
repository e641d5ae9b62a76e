"""The two examples whose models are plain NumPy."""

import importlib.util
import re
import subprocess
import sys

import numpy as np
import pytest

from tests.examples.running import ROOT, assert_picture, number_after, run_example

# In a process of its own, because JAX starts threads. It prints the largest difference.
AGAINST_JAX = """
import jax, numpy as np, dezero
from examples import gaussian_process, spectral_pde

jax.config.update("jax_enable_x64", True)
example, f, arguments = {}
ours = [d(f)(*arguments) for d in (dezero.gradient, dezero.hessian)]
example.np = jax.numpy
theirs = [d(f)(*arguments) for d in (jax.grad, jax.hessian)]
assert all(type(a) is np.ndarray and (abs(a) > 0.01).all() for a in ours)
print(max(abs(a - b).max() for a, b in zip(ours, theirs)))
"""
PROBLEMS = {
    "gaussian_process": "gaussian_process, gaussian_process.negative_log_likelihood, "
    "(np.log([0.7, 1.5, 0.3]), *gaussian_process.sample_data().T)",
    "spectral_pde": "spectral_pde, spectral_pde.misfit, (np.log([0.2, 0.05]), spectral_pde.START)",
}


@pytest.mark.skipif(
    not importlib.util.find_spec("jax"), reason="JAX is not installed (extra: peers)"
)
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_gradient_and_the_hessian_match_jax(name):
    script = AGAINST_JAX.format(PROBLEMS[name])
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert float(result.stdout) < 1e-8


def test_the_coefficients_are_recovered(tmp_path):
    output = run_example("spectral_pde", "--noise", 0, cwd=tmp_path)
    assert (number_after("viscosity", output), number_after("dispersion", output)) == (0.1, 0.03)
    assert_picture(tmp_path / "out" / "spectral_pde.png")


@pytest.mark.parametrize(
    ("header", "delimiter"), [("", ","), ('\ufeff"time";"level"\r\n\r\n', ";")]
)
def test_a_gaussian_process_finds_the_noise_in_a_file(header, delimiter, tmp_path):
    x = np.linspace(1990, 2020, 100)
    y = 500 + 40 * np.sin(x / 2) + 5 * np.random.randn(100)
    text = header + "".join(f"{a}{delimiter}{b}\n" for a, b in zip(x, y))
    (tmp_path / "data.csv").write_text(text, "utf-8")
    output = run_example("gaussian_process", "data.csv", "--delimiter", delimiter, cwd=tmp_path)
    assert number_after("noise", output) == pytest.approx(5, rel=0.15)
    assert_picture(tmp_path / "out" / "gaussian_process.png")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n1;2\n", "line 1 .* --delimiter"),
        ("x,y\n1,2\n2,\n3,5\n", "line 3"),
        ("1,n/a\n2,3\n", "line 1"),
        ("1,2\n2,2\n3,2\n", "differ in x and in y"),
    ],
)
def test_a_bad_file_is_explained(text, message, tmp_path):
    (tmp_path / "data.csv").write_text(text)
    assert re.search(message, run_example("gaussian_process", "data.csv", cwd=tmp_path, status=2))

import re

import pytest

from tests.examples.running import assert_picture, run_example


def test_descent_gets_near_the_minimum_and_newton_reaches_it(tmp_path):
    output = run_example("rosenbrock", cwd=tmp_path)
    descent, newton = (
        [float(number.replace(",", "")) for number in found]
        for found in re.findall(r"\((\S+), (\S+)\) after (\S+) steps", output)
    )
    assert descent == pytest.approx([0.994, 0.989, 10_000], abs=1e-3)
    assert newton[:2] == [1, 1]
    assert newton[2] <= 10
    picture = tmp_path.resolve() / "out" / "rosenbrock.png"
    assert str(picture) in output
    assert_picture(picture)

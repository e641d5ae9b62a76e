"""Every row of the operation table is exported with its gradient, or refused for a known reason."""

import re

import numpy as np
import pytest

import dezero
from tests.derivatives import directional, outputs
from tests.export.running import assert_same, eager, exported
from tests.functions.test_table import every_row

pytestmark = pytest.mark.slow

LACKING = """
    Solve SolveTriangular Inv Pinv LogDet SLogDet Cofactors Cholesky QR svd eigh Interval RFFT
    partition log_ndtr erfinv logit gamma gammaln psi betaln xlogy
"""
REFUSAL = f"({'|'.join(LACKING.split())})( on float32)? has no counterpart|compute with complex"


def with_gradients(row):
    def f(*xs):
        ys = outputs(row.ours(*xs))
        if not row.differentiable:
            return ys
        return [*ys, *dezero.grad(directional(row.ours, xs, 0), xs)]

    return f


@every_row
def test_values_and_gradients(row, tmp_path):
    f, examples = with_gradients(row), [x.astype(np.float32) for x in row.inputs]
    try:
        run = exported(f, tmp_path, *examples, batch_axes=None)
    except dezero.ExportError as error:
        is_training = row.name.startswith("batch_n") and "test mode" not in row.name
        assert re.search("UpdateRunningStat" if is_training else REFUSAL, str(error))
        assert not list(tmp_path.iterdir())
        return
    xs = [np.asarray(x * np.float32(0.9)) for x in examples]
    expected = eager(f, *xs)
    assert_same(run(*xs), expected, 1e-4 * max(1, *[abs(y * 1.0).max(initial=0) for y in expected]))

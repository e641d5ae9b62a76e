"""Long sums in float16 and float32 are as accurate on the GPU as on the CPU."""

import pytest

from dezero import cuda
from tests.functions.test_accumulation import check_case, every_case, narrow


@every_case
@narrow
@pytest.mark.parametrize("fuse", [None, False], ids=["eager", "tape"])
def test_long_sums(name, dtype, fuse):
    check_case(name, dtype, "C", fuse, cuda.as_cupy)

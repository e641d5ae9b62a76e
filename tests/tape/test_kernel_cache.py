"""The kernel cache saves compile time, and nothing that happens to it can change a result."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dezero
from dezero.tape.codegen import cache as kernel_cache
from tests.tape.twins import needs_llvm

pytestmark = needs_llvm

# It checks two kernels that take the same arguments, and prints how many it had to compile.
SCRIPT = """
import sys, numpy as np, dezero, dezero.functions as F
from dezero.tape.codegen import jit
dezero.files.cache_dir, c, host = sys.argv[1], 2.0, jit.processor()
exec(sys.argv[2])
compiled, compile_ = [], jit._compile
jit._compile = lambda text: compiled.append(text) or compile_(text)
x = np.linspace(-1, 1, 50)
for ours, theirs in (F.tanh, np.tanh), (F.exp, np.exp):
    step = dezero.Tape(lambda x: ours(x) * c, fuse=True)
    for _ in range(3):
        np.testing.assert_allclose(step(x).data, theirs(x) * c, rtol=1e-14)
    assert step.plan().groups == (2,)
print(len(compiled))
"""


def start(folder, setup="", prefix=()):
    command = [*prefix, sys.executable, "-c", SCRIPT, folder, setup]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def compilations(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return int(output)


def contents(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def flip(content, position):
    changed = bytearray(content)
    changed[position] ^= 1 << position % 8
    return bytes(changed)


def zero_sector(content, position):
    sector = content[position : position + 512]
    return content[:position] + bytes(len(sector)) + content[position + 512 :]


def truncate(content, position):
    return content[:position]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    assert compilations(start(folder)) == 2
    return folder


@pytest.fixture
def filled(original, tmp_path):
    return shutil.copytree(original, tmp_path / "filled")


def test_kernels_are_reused_whatever_their_constants(filled):
    before = contents(filled)
    assert compilations(start(filled, "c = 3.0")) == 0
    assert contents(filled) == before


@pytest.mark.parametrize(("damage", "step"), [(flip, 1), (zero_sector, 512), (truncate, 7)])
def test_damage_is_found_anywhere_in_any_file(damage, step, filled, monkeypatch):
    monkeypatch.setattr(dezero.files, "cache_dir", str(filled))
    files = contents(filled)
    assert len(files) == 2
    for path, content in files.items():
        assert kernel_cache.load(path.stem)
        for position in range(0, len(content), step):
            damaged = damage(content, position)
            path.unlink()  # overwriting a file is much slower on some file systems
            path.write_bytes(damaged)
            assert damaged == content or kernel_cache.load(path.stem) is None


@pytest.mark.parametrize("damage", [flip, zero_sector, truncate, "swap"])
def test_damaged_files_are_replaced(damage, filled):
    files = contents(filled)
    for (path, content), other in zip(files.items(), reversed(files.values())):
        path.write_bytes(other if damage == "swap" else damage(content, 512))
    assert [compilations(start(filled)) for _ in range(2)] == [2, 0]
    assert contents(filled).keys() == files.keys()


@pytest.mark.parametrize(
    "setup",
    [
        "jit.processor = lambda: host._replace(model='generic')",
        "jit.processor = lambda: host._replace(features='')",
        "import llvmlite; llvmlite.__version__ += '.post1'",
    ],
)
def test_another_processor_or_compiler_has_its_own_files(setup, filled):
    before = contents(filled)
    assert compilations(start(filled, setup)) == 2
    assert contents(filled).items() > before.items()


def test_a_read_only_folder_is_read_and_verified(filled):
    path, content = contents(filled).popitem()
    path.write_bytes(zero_sector(content, 512))
    before = contents(filled)
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if prefix and not shutil.which("setpriv"):
        pytest.skip("root ignores permissions, unless setpriv takes that right away")
    path.parent.chmod(0o555)
    try:
        assert compilations(start(filled, prefix=prefix)) == 1
    finally:
        path.parent.chmod(0o755)
    assert contents(filled) == before


def test_a_folder_that_cannot_be_created_does_no_harm(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(dezero.files, "cache_dir", str(tmp_path / "file"))
    step = dezero.Tape(lambda x: x * 3 - x * x, fuse=True)
    assert_array_equal([step(np.full(1237, 2.0))[0] for _ in range(3)], 2)


def test_two_processes_fill_the_cache_at_once(tmp_path):
    processes = [start(tmp_path) for _ in range(2)]
    assert sum(map(compilations, processes)) >= 2
    assert len(contents(tmp_path)) == 2
    assert compilations(start(tmp_path)) == 0

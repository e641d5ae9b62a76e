"""Every name, parameter and default that a release has offered is still offered."""

import json
import subprocess
import sys

import pytest

import dezero
from tests.released.api import SNAPSHOT, accepts_every_call, extended, lookup, parameters

RELEASED = json.loads(SNAPSHOT.read_text("utf-8"))


def still_holds(name, released):
    if name.endswith(".__bases__"):
        kind = lookup(name.removesuffix(".__bases__"))
        return all(issubclass(kind, lookup(base)) for base in released)
    value = lookup(name)
    if isinstance(released, str):
        return value is lookup(released)
    return released is None or accepts_every_call(released, parameters(value))


@pytest.mark.parametrize("module", sorted({name.partition(":")[0] for name in RELEASED}))
def test_released_names_still_hold(module):
    own = {name: value for name, value in RELEASED.items() if name.startswith(f"{module}:")}
    assert [name for name, value in own.items() if not still_holds(name, value)] == []


@pytest.mark.parametrize(
    ("old", "new", "accepted"),
    [
        ("x axis=1", "x axis=1 keepdims=False", True),
        ("x * fuse=None", "x axis=0 * fuse=None audit=True", True),
        ("x axis=1", "x axis=-1", False),
        ("x axis=1", "a axis=1", False),
        ("x axis=1", "x keepdims=False axis=1", False),
        ("x axis=1", "x * axis=1", False),
        ("x", "x y", False),
        ("x", "x /", False),
        ("f *inputs", "f order=1 *inputs", False),
    ],
)
def test_the_comparison_of_signatures(old, new, accepted):
    assert accepts_every_call(old.split(), new.split()) == accepted


def test_a_release_adds_names_and_parameters_but_drops_none():
    released = {"grown": ["x"], "renamed": ["x"], "removed": None}
    current = {"grown": ["x", "axis=0"], "renamed": ["a"], "new": ["x"]}
    expected = {"grown": ["x", "axis=0"], "renamed": ["x"], "removed": None, "new": ["x"]}
    assert extended(released, current) == expected


def test_released_modules_are_attributes_after_a_bare_import():
    modules = sorted({name.partition(":")[0] for name in RELEASED} - {"dezero.core_simple"})
    subprocess.run([sys.executable, "-c", f"import dezero; {', '.join(modules)}"], check=True)


@pytest.mark.parametrize("module", [dezero.files, dezero.utils])
def test_assigning_cache_dir_moves_the_cache(module, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("here")
    monkeypatch.setattr(module, "cache_dir", str(tmp_path))
    assert dezero.utils.get_file("unused/a.txt") == str(tmp_path / "a.txt")
    assert dezero.files.cache_dir == dezero.utils.cache_dir == str(tmp_path)


def test_a_moved_module_is_an_attribute_of_its_package():
    assert dezero.config.Config is dezero.Config
    assert dezero.functions.pools.pooling is dezero.functions.pooling

"""The switches that change how operations behave. Each thread has its own."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Switches(threading.local):
    enable_backprop = True  # whether Function calls build a graph
    train = True  # whether operations such as dropout behave as in training
    _in_backward = False  # whether a backward pass is running
    _seeds: Any = None  # where that pass started, as {result: its gradient}, if this is known
    _watcher: Any = None  # a `tracing.watcher.Watcher` that every Function call goes through


Config = _Switches()


@contextmanager
def using_config(name: str, value: Any) -> Iterator[None]:
    """Set one switch of `Config` inside a `with` block or a decorated function."""
    if not hasattr(Config, name):
        raise AttributeError(f"Config has no switch {name!r}. Use 'enable_backprop' or 'train'.")
    previous = getattr(Config, name)
    setattr(Config, name, value)
    try:
        yield
    finally:
        setattr(Config, name, previous)


class BackwardPass:
    """Set the switches for a backward pass. A class is 3 times faster than `contextmanager`."""

    def __init__(self, create_graph: bool) -> None:
        self.create_graph = create_graph

    def __enter__(self) -> None:
        self.previous = Config.enable_backprop, Config._in_backward, Config._seeds
        Config.enable_backprop, Config._in_backward = self.create_graph, True

    def __exit__(self, *exception: object) -> None:
        Config.enable_backprop, Config._in_backward, Config._seeds = self.previous


@contextmanager
def no_grad() -> Iterator[None]:
    """Build no graph, which saves time and memory where no gradient is needed."""
    with using_config("enable_backprop", False):
        yield


@contextmanager
def test_mode() -> Iterator[None]:
    """Evaluate rather than train: for example, turn dropout off. Gradients still work."""
    with using_config("train", False):
        yield


# Otherwise pytest would collect it from every test file that imports it.
test_mode.__test__ = False  # type: ignore[attr-defined]

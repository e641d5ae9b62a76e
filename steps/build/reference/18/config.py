"""Settings that change for the length of a `with` block."""

from contextlib import contextmanager

settings = {"recording": True, "training": True}


@contextmanager
def using(name, value):
    before = settings[name]
    settings[name] = value
    try:
        yield
    finally:
        settings[name] = before


def no_grad():
    return using("recording", False)


def test_mode():
    return using("training", False)

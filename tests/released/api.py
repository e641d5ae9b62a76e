"""Describe the public names. At a release, `python -m tests.released.api` adds the new ones."""

import importlib
import inspect
import json
from functools import partial
from pathlib import Path

from tools.api import MODULES

SNAPSHOT = Path(__file__).parents[1] / "fixtures" / "public-api.json"

_ENGINE = """Variable Function Config using_config no_grad as_array as_variable setup_variable
    add sub rsub mul div rdiv neg pow Add Sub Mul Div Neg Pow"""
# What the manual, the examples and the book use outside the API reference.
OTHER_NAMES = {
    "dezero": "xp __version__",
    "dezero.core": f"""{_ENGINE} Parameter test_mode grad constant lift matmul reshape transpose
        broadcast_to sum_to get_item Abs BroadcastTo Copy GetItem Log MatMul Max Min Reshape
        Scatter Sum SumTo Transpose""",
    "dezero.core_simple": _ENGINE,
    "dezero.dataloaders": "DataLoader SeqDataLoader",
    "dezero.files": "cache_dir get_file show_progress",
    "dezero.models.hub": "locate",
    "dezero.debug.drawing": "Drawing",
    "dezero.trainer": "Trainer",
}
OTHER_MODULES = ["dezero.calculus", "dezero.storage", "dezero.tape"]


def lookup(dotted):
    """The object at "module:attribute.attribute"."""
    module, _, path = dotted.partition(":")
    found = importlib.import_module(module)
    for name in path.split("."):
        found = getattr(found, name)
    return found


def public_names():
    for module in [*MODULES, *OTHER_MODULES]:
        yield from (f"{module}:{name}" for name in importlib.import_module(module).__all__)
    for module, names in OTHER_NAMES.items():
        yield from (f"{module}:{name}" for name in names.split())


def written(value):
    """A default value, without the addresses and paths that `repr` may show."""
    if inspect.isfunction(value) or inspect.ismodule(value):
        return value.__name__
    if isinstance(value, list | tuple):
        return f"({', '.join(map(written, value))})"
    if type(value).__repr__ is object.__repr__:
        return type(value).__name__ + written([v for k, v in vars(value).items() if k[0] != "_"])
    return repr(value)


def parameters(function):
    """Each parameter as Python writes it, with "/" and "*" where the signature has them."""
    signature = inspect.signature(function)
    texts, kinds = [], []
    for p in signature.parameters.values():
        name = str(p.replace(annotation=p.empty, default=p.empty))
        texts.append(name if p.default is p.empty else f"{name}={written(p.default)}")
        kinds.append(p.kind)
    if inspect.Parameter.KEYWORD_ONLY in kinds and inspect.Parameter.VAR_POSITIONAL not in kinds:
        texts.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    if count := kinds.count(inspect.Parameter.POSITIONAL_ONLY):
        texts.insert(count, "/")
    return texts


def members(kind):
    """The public attributes and special methods that dezero's own classes give to a class."""
    hidden = {"__init__", "__getstate__", "__setstate__", "__setattr__", "__getattr__"}
    hidden |= {"__post_init__", "__delattr__", "__init_subclass__", "__reduce__", "__get__"}
    hidden |= {"__getattribute__"}
    hidden |= {"__array_ufunc__", "__array_function__"}  # NumPy calls these, and users do not
    for base in kind.__mro__:
        for name, value in vars(base).items() if base.__module__.startswith("dezero") else ():
            is_special = name.startswith("__") and inspect.isfunction(value) and name not in hidden
            if is_special or not name.startswith("_"):
                yield name


def describe():
    """Each name's parameters, or None if it is not called. ".__bases__" lists base classes."""
    found, classes = {}, {}
    for name in public_names():
        value = lookup(name)
        if inspect.isclass(value) and classes.setdefault(value, name) != name:
            found[name] = classes[value]  # another name of a class that is described already
        elif inspect.isclass(value):
            has_signature = inspect.isfunction(value.__init__)
            found[name] = parameters(value) if has_signature else None
            for member in filter(partial(hasattr, value), members(value)):
                method = getattr(value, member)
                found[f"{name}.{member}"] = parameters(method) if callable(method) else None
        else:
            found[name] = parameters(value) if inspect.isfunction(value) else None
    for kind, name in classes.items():
        found[f"{name}.__bases__"] = [
            classes.get(base, f"builtins:{base.__name__}")
            for base in kind.__mro__[1:-1]
            if base in classes or base.__module__ == "builtins"
        ]
    return found


def accepts_every_call(old, new):
    """Whether `new` is `old` plus optional parameters that move none of the old ones."""
    added = [p for p in new if p not in old]
    positional = next((i for i, p in enumerate(old) if p.startswith("*")), len(old))
    takes_any_number = any(p[0] == "*" and p[1:2] not in ("", "*") for p in old)
    unmoved = positional + takes_any_number
    return (
        [p for p in new if p in old] == old
        and new[:unmoved] == old[:unmoved]
        and all("=" in p or p.startswith("*") for p in added)
    )


def extended(released, current):
    """Add the new names and parameters. An entry with any other change stays as it was."""
    grown = {
        name: new
        for name, new in current.items()
        if isinstance(new, list)
        and isinstance(old := released.get(name), list)
        and accepts_every_call(old, new)
    }
    return current | released | grown


if __name__ == "__main__":
    released = json.loads(SNAPSHOT.read_text("utf-8")) if SNAPSHOT.exists() else {}
    entries = sorted(extended(released, describe()).items())
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in entries]
    SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")

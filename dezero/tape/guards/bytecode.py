"""Find the global names and the attributes that a function uses, from its bytecode."""

import dis
import functools
from itertools import pairwise
from types import CodeType
from typing import NamedTuple


class Names(NamedTuple):
    global_names: tuple[str, ...]  # and the modules that it imports
    # Each attribute, with the name just before its dot. That is None for a local variable or an
    # expression, which could be anything.
    attributes: frozenset[tuple[str | None, str]]
    strings: frozenset[str]  # constants, which could be passed to getattr


@functools.lru_cache(maxsize=4096)
def used_names(code: CodeType) -> Names:
    """The names that some code uses, including those in its nested functions."""
    instructions = [i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG"]
    names = [i.argval for i in instructions if i.opname.endswith(("_GLOBAL", "_NAME"))]
    attributes = set()
    for before, i in pairwise(instructions):
        if i.opname.endswith(("_ATTR", "_METHOD", "IMPORT_FROM")):
            is_named = before.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR")
            owner = before.argval if is_named or before.argval == "self" else None
            attributes.add((owner, i.argval))
    strings = {constant for constant in code.co_consts if isinstance(constant, str)}
    for inner in (used_names(c) for c in code.co_consts if isinstance(c, CodeType)):
        names += inner.global_names
        attributes |= inner.attributes
        strings |= inner.strings
    return Names(tuple(dict.fromkeys(names)), frozenset(attributes), frozenset(strings))

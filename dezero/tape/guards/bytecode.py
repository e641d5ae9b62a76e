"""Find the names that a function uses, and how it uses them, from its bytecode."""

import dis
import functools
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NamedTuple

ANY = "*"  # the attribute that `vars(x)` or `getattr(x, name)` reads
_READ_ATTRIBUTES = {"getattr", "hasattr", "vars", "asdict", "astuple"}
_CALLS = ("PRECALL", "CALL")


@dataclass
class Names:
    """In `a.b.c`, the owner of the attribute c is "b". The owner is None after an expression."""

    global_names: dict[str, None] = field(default_factory=dict)  # and imported modules, in order
    attributes: set[tuple[str | None, str]] = field(default_factory=set)  # (owner, attribute)
    of_locals: set[tuple[str | None, str]] = field(default_factory=set)  # those of unknown objects
    optional: set[str] = field(default_factory=set)  # attributes given to getattr or hasattr
    values: set[str] = field(default_factory=set)  # used other than before a dot or in len()
    strings: set[str] = field(default_factory=set)  # constants, which could name an attribute

    def update(self, other: "Names") -> None:
        for name, mine in vars(self).items():
            mine |= getattr(other, name)


class _Instruction(NamedTuple):
    kind: str  # "local", "free", "global", "attribute", "import", or else Python's name for it
    argument: Any


@functools.lru_cache(maxsize=4096)
def used_names(code: CodeType, self_name: str = "self") -> Names:
    """The names in some code and its nested functions, with `self` renamed to `self_name`."""
    found, instructions = Names(), _instructions(code, self_name)
    in_len = set()

    def add(position: int, attribute: str) -> None:
        kind, name = instructions[position]
        owner = name if kind in ("local", "free", "global", "attribute") else None
        found.attributes.add((owner, attribute))
        if owner is None or (kind == "local" and owner != self_name):
            found.of_locals.add((owner, attribute))

    for i, (kind, name) in enumerate(instructions):
        if kind == "attribute":
            add(i - 1, ANY if name == "__dict__" else name)
        elif kind in ("global", "import"):
            found.global_names[name] = None
        elif kind not in ("local", "free"):
            continue
        if kind == "import":
            found.values |= set(name.split("."))
        elif instructions[i + 1].kind != "attribute" and i not in in_len:
            found.values.add(name)
        if name == "len" or name in _READ_ATTRIBUTES:
            last = i + 1  # of the first argument, if that is a dotted name
            while instructions[last + 1].kind == "attribute":
                last += 1
            rest = instructions[last + 1 :]
            if name == "len":
                in_len |= {last} if rest[0].kind in _CALLS else set()
            elif name.endswith("attr") and (attribute := _constant_argument(rest)):
                found.optional.add(attribute)
                add(last, attribute)
            else:
                add(last, ANY)
                if rest[0].kind not in _CALLS and not name.endswith("attr"):
                    add(-1, ANY)  # the argument is an expression

    found.strings = {constant for constant in code.co_consts if isinstance(constant, str)}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            found.update(used_names(inner, self_name))
        elif isinstance(inner, tuple | frozenset):
            found.strings |= {constant for constant in inner if isinstance(constant, str)}
    return found


def _constant_argument(rest: list[_Instruction]) -> str | None:
    """The "w" of `getattr(x, "w")` or `getattr(x, "w", default)`, from the instructions after x."""
    (kind, name), second, third = rest[:3]
    has_default = second.kind.startswith(("LOAD", "local", "free", "global"))
    is_complete = second.kind in _CALLS or (has_default and third.kind in _CALLS)
    return name if kind == "LOAD_CONST" and isinstance(name, str) and is_complete else None


def _instructions(code: CodeType, self_name: str) -> list[_Instruction]:
    """The bytecode in one form for all versions of Python, and padded at its end."""
    found = []
    for i in dis.get_instructions(code):
        op, name = i.opname, i.argval
        if i.is_jump_target:  # in `(a if c else b).w`, the owner is not simply b
            found.append(_Instruction("JUMP_TARGET", None))
        if "LOAD_FAST" in op:  # from Python 3.13, one instruction can handle two variables
            names = name if isinstance(name, tuple) else [name]
            loaded = names[1:] if op.startswith("STORE") else names
            found += [_Instruction("local", self_name if n == "self" else n) for n in loaded]
        elif op.endswith("DEREF") and op.startswith("LOAD"):
            kind = "free" if name in code.co_freevars else "local"
            found.append(_Instruction(kind, self_name if name == "self" else name))
        elif op.endswith(("_ATTR", "_METHOD", "IMPORT_FROM")):
            found.append(_Instruction("attribute", name))
        elif op.endswith(("_GLOBAL", "_GLOBALS", "_NAME")):
            found.append(_Instruction("import" if op == "IMPORT_NAME" else "global", name))
        elif op not in ("EXTENDED_ARG", "PUSH_NULL", "NOP", "NOT_TAKEN"):
            found.append(_Instruction(op, name))
    return found + [_Instruction("END", None)] * 4

"""Find the names that a function uses, and how it uses them, from its bytecode.

An object is known by the last part of the expression that gives it, its alias. That is "a" for `a`,
".b" for `a.b`, ".b['c']" for `a.b["c"]`, and None for other expressions.
"""

import dis
import functools
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NamedTuple

ANY = "*"  # the attribute that `vars(x)` or `getattr(x, name)` reads
_BUILTINS = {"len", "getattr", "hasattr", "vars", ".asdict", "asdict", ".astuple", "astuple"}
_NAMED = ("local", "free", "global", "part")
_CALLS = ("PRECALL", "CALL")


@dataclass
class Names:
    global_names: dict[str, None] = field(default_factory=dict)  # and imported modules, in order
    parts: set[tuple[str | None, str]] = field(default_factory=set)  # (alias, attribute or item)
    of_locals: set[tuple[str | None, str]] = field(default_factory=set)  # those of unknown objects
    optional: set[str] = field(default_factory=set)  # attributes given to getattr or hasattr
    values: set[str] = field(default_factory=set)  # aliases that are used as a whole
    strings: set[str] = field(default_factory=set)  # constants, which could name an attribute

    def update(self, other: "Names") -> None:
        for name, mine in vars(self).items():
            mine |= getattr(other, name)


class _Instruction(NamedTuple):
    kind: str  # one of _NAMED, "import", or else Python's name for it
    argument: Any
    start: Any = None  # its position in the source


@functools.lru_cache(maxsize=4096)
def used_names(code: CodeType, self_name: str = "self") -> Names:
    """The names in some code and its nested functions, with `self` renamed to `self_name`."""
    found, instructions = Names(), _instructions(code, self_name)
    in_len = set()

    def add(position: int, part: str) -> None:
        kind, name, _ = instructions[position]
        alias = name if kind in _NAMED else None
        found.parts.add((alias, part))
        if alias is None or (kind == "local" and alias != self_name):
            found.of_locals.add((alias, part))

    for i, (kind, name, _) in enumerate(instructions):
        if kind == "part":
            add(i - 1, ANY if name == ".__dict__" else name.removeprefix("."))
        if kind in ("global", "import"):
            found.global_names[name] = None
        if kind == "import":
            found.values |= {name.partition(".")[0], name}
        if kind in _NAMED and instructions[i + 1].kind != "part" and i not in in_len:
            found.values.add(name)
        if kind in _NAMED and name.endswith(("attrgetter", "methodcaller")):
            add(-1, ANY)
        if kind in _NAMED and name in _BUILTINS:
            first, rest = _arguments(instructions, i)
            if name == "len":
                in_len.add(first)
                add(first, "__len__")
            elif name.endswith("attr") and first >= 0 and (attribute := _constant(rest)):
                found.optional.add(attribute)
                add(first, attribute)
            else:
                add(first, ANY)

    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            found.update(used_names(constant, self_name))
        else:
            items = constant if isinstance(constant, tuple | frozenset) else [constant]
            found.strings |= {item for item in items if isinstance(item, str)}
    return found


def _arguments(instructions: list[_Instruction], callee: int) -> tuple[int, list[_Instruction]]:
    """For a call, the position of its first argument's alias or else -1, and what follows that."""
    first = callee + 1
    while instructions[first + 1].kind == "part":
        first += 1
    rest = instructions[first + 1 :]
    # Anything that combines values may continue the first argument, as in getattr(a[i], name).
    ends = (*_CALLS, "BINARY_", "JUMP", "POP_JUMP", "END")
    end = next(i for i in rest if i.kind.startswith(ends))
    is_own_call = end.kind in _CALLS and end.start <= instructions[callee].start
    return first if is_own_call else -1, rest


def _constant(rest: list[_Instruction]) -> str | None:
    """The "w" of `getattr(x, "w")` or `getattr(x, "w", default)`, from the instructions after x."""
    first, second, third = rest[:3]
    has_default = second.kind.startswith(("LOAD", "local", "free", "global"))
    is_complete = second.kind in _CALLS or (has_default and third.kind in _CALLS)
    is_text = first.kind == "LOAD_CONST" and isinstance(first.argument, str)
    return first.argument if is_text and is_complete else None


def _instructions(code: CodeType, self_name: str) -> list[_Instruction]:
    """The bytecode in one form for all versions of Python, and padded at its end."""
    found: list[_Instruction] = []
    for i in dis.get_instructions(code):
        op, name = i.opname, self_name if i.argval == "self" else i.argval
        start = (i.positions.lineno or 0, i.positions.col_offset or 0) if i.positions else (0, 0)
        if i.is_jump_target:  # `(a if c else b).w` is not simply an attribute of b
            found.append(_Instruction("JUMP_TARGET", None))
        if "LOAD_FAST" in op:  # from Python 3.13, one instruction can handle two variables
            names = name if isinstance(name, tuple) else [name]
            loaded = names[1:] if op.startswith("STORE") else names
            found += [_Instruction("local", self_name if n == "self" else n, start) for n in loaded]
        elif op.endswith("DEREF") and op.startswith("LOAD"):
            kind = "free" if i.argval in code.co_freevars else "local"
            found.append(_Instruction(kind, name, start))
        elif op.endswith(("_ATTR", "_METHOD", "IMPORT_FROM")):
            found.append(_Instruction("part", f".{i.argval}", start))
        elif op.endswith(("_GLOBAL", "_GLOBALS", "_NAME")):
            found.append(_Instruction("import" if op == "IMPORT_NAME" else "global", name, start))
        elif (op == "BINARY_SUBSCR" or i.argrepr == "[]") and _is_key(found[-1]):
            found[-1] = _Instruction("part", f"{found[-2].argument}[{found[-1].argument!r}]", start)
        elif op not in ("EXTENDED_ARG", "PUSH_NULL", "NOP", "NOT_TAKEN"):
            found.append(_Instruction(op, i.argval, start))
    return found + [_Instruction("END", None)] * 4


def _is_key(i: _Instruction) -> bool:
    is_constant = i.kind in ("LOAD_CONST", "LOAD_SMALL_INT")
    return is_constant and (
        type(i.argument) is str or (type(i.argument) is int and i.argument >= 0)
    )

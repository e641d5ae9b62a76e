"""How a rule is declared, and how it gets NumPy's arguments.

    @rule("numpy.trace")
    def trace(a: Variable, offset: int = 0, ...) -> Variable: ...

A rule lists the parameters that it supports. If a call sets any other, the rule is not used. The
annotations say how arguments are converted:

    Variable, or Variable | None    a number, a list or an array becomes a constant
    list[Variable]                  the same, for each item of a sequence
    anything else                   no conversion
"""

import inspect
import pkgutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from dezero import pytree
from dezero.core import Variable, lift
from dezero.core.rules import RULES, NoRule
from dezero.functions import stack

Implementation = TypeVar("Implementation", bound=Callable[..., Any])
_SAME_AS_OMITTED = {"where": True, "subok": False, "casting": "same_kind"}
_SAME_AS_OMITTED |= {"order": "K", "reflect_type": "even"}  # defaults that no signature shows


def rule(*names: str) -> Callable[[Implementation], Implementation]:
    """Register a function as the rule for these names. Rules can still call it directly."""

    def register(implementation: Implementation) -> Implementation:
        RULES.update({name: Rule(name, implementation) for name in names})
        return implementation

    return register


def as_operand(x: Any, partners: Sequence[Any] = ()) -> Variable:
    """`lift`, which also stacks nested lists of Variables, as `np.array` does with arrays."""
    if not (isinstance(x, list | tuple) and (found := pytree.leaves(x, Variable))):
        return lift(x, partners)
    return stack([as_operand(item, found) for item in x])


def _as_optional(x: Any, partners: Sequence[Any]) -> Variable | None:
    return None if x is None else as_operand(x, partners)


def _as_list(xs: Any, partners: Sequence[Any]) -> list[Variable]:
    xs = list(xs)
    return [as_operand(x, xs) for x in xs]


_CONVERSIONS = {Variable: as_operand, Variable | None: _as_optional, list[Variable]: _as_list}


class Rule:
    """An implementation, with the checks and conversions of its arguments."""

    def __init__(self, name: str, implementation: Callable[..., Any]) -> None:
        self.name, self.implementation = name, implementation

    @cached_property  # so that `import dezero` reads no signature
    def _parameters(self) -> tuple[list[str], str | None, dict[str, Any]]:
        """The positional names, the name of *args, and the conversion of each parameter."""
        found = inspect.signature(self.implementation).parameters.values()
        positional = [p.name for p in found if p.kind <= p.POSITIONAL_OR_KEYWORD]
        rest = next((p.name for p in found if p.kind == p.VAR_POSITIONAL), None)
        return positional, rest, {p.name: _CONVERSIONS.get(p.annotation) for p in found}

    def __call__(self, *args: Any, **options: Any) -> Any:
        positional, rest, conversions = self._parameters
        options = {name: x for name, x in options.items() if x is not np._NoValue}
        if (len(args) > len(positional) and not rest) or not options.keys() <= conversions.keys():
            args, options = self._supported(args, options)
        names = [*positional, *[rest] * len(args)] if rest else positional
        partners = [x for x in (*args, *options.values()) if isinstance(x, Variable)]

        def converted(name: str, x: Any) -> Any:
            convert = conversions[name]
            return convert(x, partners) if convert else x

        named = {name: converted(name, x) for name, x in options.items()}
        return self.implementation(*map(converted, names, args), **named)

    def _supported(self, args: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The arguments without those that only repeat NumPy's defaults, such as `out=None`."""
        positional, rest, conversions = self._parameters
        theirs: Any = {}
        with suppress(ValueError):  # before NumPy 2.4, a compiled function has no signature
            theirs = inspect.signature(pkgutil.resolve_name(self.name)).parameters
        count = len(args) if rest else len(positional)
        if len(args) > max(count, len(theirs)):
            raise NoRule(f"{len(args)} positional arguments")
        kept = {}
        for name, x in [*list(zip(theirs, args))[count:], *options.items()]:
            defaults = [None, np._NoValue, _SAME_AS_OMITTED.get(name)]
            defaults += [theirs[name].default] if name in theirs else []
            if name in conversions:
                kept[name] = x
            elif not any(x is default or (type(x) is str and x == default) for default in defaults):
                raise NoRule(f"the argument {name}=")
        return args[:count], kept

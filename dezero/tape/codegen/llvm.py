"""Write LLVM's intermediate representation with Python's operators.

`a * b + 1` on Values appends two instructions to their Code. A Value is a scalar or a vector of any
length, and LLVM maps it to the registers of the processor.
"""

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partialmethod
from typing import Any

import numpy as np

INDEX, BOOL = np.dtype(np.int64), np.dtype(bool)
POINTER = np.dtype(np.void)  # adding an integer to a pointer moves it by so many bytes
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


def type_name(dtype: np.dtype[Any], lanes: int = 1) -> str:
    names = {"?": "i1", "f": "float", "d": "double", "V": "ptr"}
    name = names.get(dtype.char, f"i{8 * dtype.itemsize}")
    return name if lanes == 1 else f"<{lanes} x {name}>"


class Value:
    """A register or a constant. Its operands may be Python numbers, and scalars are broadcast."""

    def __init__(self, code: "Code", text: str, dtype: np.dtype[Any], lanes: int = 1) -> None:
        self.code, self.text, self.dtype, self.lanes = code, text, dtype, lanes
        self.type = type_name(dtype, lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def like(self, x: "Value | float") -> "Value":
        """A number or a scalar, with as many lanes as this value."""
        x = x if isinstance(x, Value) else self.code.constant(x, self.dtype)
        return x.broadcast(max(self.lanes, x.lanes))

    def binary(self, operation: str, other: "Value | float") -> "Value":
        if self.dtype is POINTER:
            offset = self.code.index(other)  # type: ignore[arg-type]
            return self.code.emit(f"getelementptr i8, {self}, {offset}", POINTER)
        b = self.like(other)
        a, kind = self.broadcast(b.lanes), self.dtype.kind
        if operation not in _COMPARISONS:
            prefix = "f" if kind == "f" else "u" * (operation in ("div", "rem"))
            return self.code.emit(f"{prefix}{operation} {a}, {b.text}", a.dtype, a.lanes)
        if kind == "f":  # with a NaN, only != is true
            test = f"fcmp {'u' if operation == 'ne' else 'o'}{operation}"
        else:
            test = f"icmp {'' if operation in ('eq', 'ne') else 'su'[kind != 'i']}{operation}"
        return self.code.emit(f"{test} {a}, {b.text}", BOOL, a.lanes)

    __add__ = __radd__ = partialmethod(binary, "add")
    __mul__ = __rmul__ = partialmethod(binary, "mul")
    __sub__ = partialmethod(binary, "sub")
    __truediv__ = __floordiv__ = partialmethod(binary, "div")  # integers must not be negative
    __mod__ = partialmethod(binary, "rem")
    __and__, __or__ = partialmethod(binary, "and"), partialmethod(binary, "or")
    __lshift__, __rshift__ = partialmethod(binary, "shl"), partialmethod(binary, "ashr")
    __lt__, __le__ = partialmethod(binary, "lt"), partialmethod(binary, "le")
    __gt__, __ge__ = partialmethod(binary, "gt"), partialmethod(binary, "ge")
    equals, differs = partialmethod(binary, "eq"), partialmethod(binary, "ne")

    def __neg__(self) -> "Value":
        if self.dtype.kind != "f":
            return self.like(0) - self
        return self.code.emit(f"fneg {self}", self.dtype, self.lanes)

    def __bool__(self) -> bool:
        raise TypeError("A Value is not known yet. Use Code.when or Value.select.")

    def select(self, a: "Value", b: "Value | float") -> "Value":
        """a where this is true, and b elsewhere."""
        b = a.like(self.like(b) if isinstance(b, Value) else b)
        b = b.broadcast(max(self.lanes, b.lanes))
        return self.code.emit(f"select {self}, {b.like(a)}, {b}", b.dtype, b.lanes)

    def minimum(self, other: "Value | float") -> "Value":
        """As NumPy's: a NaN in either operand is the result."""
        return ((self < other) | self.differs(self)).select(self, other)

    def maximum(self, other: "Value | float") -> "Value":
        return ((self > other) | self.differs(self)).select(self, other)

    def astype(self, dtype: Any) -> "Value":
        """A cast as in NumPy, other than from a float to an integer."""
        old, new = self.dtype, np.dtype(dtype)
        if new.kind == "b":
            return self if old == new else self.differs(0)
        if type_name(old) == type_name(new):
            return Value(self.code, self.text, new, self.lanes)
        narrows = new.itemsize < old.itemsize
        if old.kind == "f":
            cast = "fptrunc" if narrows else "fpext"
        elif new.kind == "f":
            cast = "sitofp" if old.kind == "i" else "uitofp"
        else:
            cast = "trunc" if narrows else "sext" if old.kind == "i" else "zext"
        return self.code.emit(f"{cast} {self} to {type_name(new, self.lanes)}", new, self.lanes)

    def view(self, dtype: Any) -> "Value":
        """The same bits as another dtype."""
        new = np.dtype(dtype)
        return self.code.emit(f"bitcast {self} to {type_name(new, self.lanes)}", new, self.lanes)

    def intrinsic(self, name: str, *others: "Value | float") -> "Value":
        """One of LLVM's own functions on floats of one type."""
        xs = list(map(self.like, others))
        lanes = max(x.lanes for x in (self, *xs))
        suffix = f"{f'v{lanes}' * (lanes > 1)}f{8 * self.dtype.itemsize}"
        xs = [x.broadcast(lanes) for x in (self, *xs)]
        y: Value = self.code.call(f"llvm.{name}.{suffix}", xs, self.dtype, lanes)
        return y

    def multiply_add(self, factor: "Value | float", term: "Value | float") -> "Value":
        """self * factor + term, in one instruction where the processor has it."""
        return self.intrinsic("fmuladd", factor, term)

    def broadcast(self, lanes: int) -> "Value":
        return self if lanes == self.lanes else self.shuffle([0] * lanes)

    def shuffle(self, indices: Sequence[int], other: "Value | None" = None) -> "Value":
        """The lanes at `indices` of this value followed by `other`."""
        code, lanes = self.code, len(indices)
        if lanes == 1:
            extract = f"extractelement {self}, i32 {indices[0]}"
            return self if self.lanes == 1 else code.emit(extract, self.dtype)
        kind, text = f"<{self.lanes} x {type_name(self.dtype)}>", self.text
        if self.lanes == 1:
            text = code.emit(f"insertelement {kind} poison, {self}, i32 0", self.dtype).text
        second = f"{kind} poison" if other is None else other
        mask = f"<{lanes} x i32> <{', '.join(f'i32 {i}' for i in indices)}>"
        return code.emit(f"shufflevector {kind} {text}, {second}, {mask}", self.dtype, lanes)

    def lane(self, i: "Value") -> "Value":
        return self.code.emit(f"extractelement {self}, {i}", self.dtype) if self.lanes > 1 else self

    def with_lane(self, i: "Value", x: "Value") -> "Value":
        insert = f"insertelement {self}, {x}, {i}"
        return self.code.emit(insert, self.dtype, self.lanes) if self.lanes > 1 else x

    def any(self) -> "Value":
        """Whether one of these booleans is true."""
        if self.lanes == 1:
            return self
        found: Value = self.code.call(f"llvm.vector.reduce.or.v{self.lanes}i1", [self], BOOL)
        return found

    def __iter__(self) -> Iterator["Value"]:
        return (self.shuffle([i]) for i in range(self.lanes))

    def load(self, dtype: Any, lanes: int = 1, stride: int | None = None) -> "Value":
        """Read through this pointer. By default the lanes are adjacent in memory."""
        dtype = np.dtype(dtype)
        if dtype == BOOL:  # one bit in a register, but one byte in memory
            return self.load(np.uint8, lanes, stride).astype(BOOL)
        if lanes > 1 and stride not in (None, dtype.itemsize):
            return self.code.vector([(self + i * stride).load(dtype) for i in range(lanes)])
        return self.code.emit(f"load {type_name(dtype, lanes)}, {self}, align 1", dtype, lanes)

    def store(self, x: "Value", stride: int | None = None) -> None:
        x = x.astype(np.uint8) if x.dtype == BOOL else x
        if x.lanes > 1 and stride not in (None, x.dtype.itemsize):
            for i, lane in enumerate(x):
                (self + i * stride).store(lane)
        else:
            self.code.lines.append(f"store {x}, {self}, align 1")

    def word(self, i: int, dtype: Any = INDEX) -> "Value":
        """Item i of the array of 64-bit words that this points to."""
        return (self + 8 * i).load(dtype)


class Local:
    """A variable that can be assigned again. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        code, self._like = initial.code, initial
        self._address = code.emit(f"alloca {initial.type}", POINTER)
        code.lines.insert(0, code.lines.pop())  # only those of the first block become registers
        self.set(initial)

    def get(self) -> Value:
        return self._address.load(self._like.dtype, self._like.lanes)

    def set(self, x: Value) -> None:
        self._address.store(x)


class Code:
    """The text of a function `void kernel(ptr arguments, i64 task, ptr thread)`."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._declarations: dict[str, str] = {}
        self._numbers = itertools.count()
        self.arguments = Value(self, "%arguments", POINTER)
        self.task = Value(self, "%task", INDEX)
        self.thread = Value(self, "%thread", POINTER)

    def module(self, name: str) -> str:
        head = f"define void @{name}({self.arguments}, {self.task}, {self.thread}) nounwind {{"
        return "\n".join([*self._declarations.values(), head, *self.lines, "ret void", "}"])

    def emit(self, instruction: str, dtype: np.dtype[Any], lanes: int = 1) -> Value:
        name = f"%v{next(self._numbers)}"
        self.lines.append(f"{name} = {instruction}")
        return Value(self, name, POINTER if dtype.kind == "V" else dtype, lanes)

    def constant(self, number: float, dtype: np.dtype[Any]) -> Value:
        if dtype.kind == "f":  # LLVM takes the bits of a float64, also for a float32
            return Value(self, "0x" + struct.pack(">d", dtype.type(number)).hex(), dtype)
        return Value(self, str(int(number)), dtype)

    def index(self, x: Value | int) -> Value:
        return x if isinstance(x, Value) else self.constant(x, INDEX)

    def vector(self, lanes: Sequence[Value]) -> Value:
        y = Value(self, "poison", lanes[0].dtype, len(lanes))
        for i, lane in enumerate(lanes if len(lanes) > 1 else ()):
            y = self.emit(f"insertelement {y}, {lane}, i32 {i}", y.dtype, y.lanes)
        return y if len(lanes) > 1 else lanes[0]

    def call(self, f: str | Value, xs: Sequence[Value], dtype: Any = None, lanes: int = 1) -> Any:
        """Call a function by its name or its address. Without a dtype, it has no result."""
        result = "void" if dtype is None else type_name(dtype, lanes)
        if isinstance(f, str):
            self._declarations[f] = f"declare {result} @{f}({', '.join(x.type for x in xs)})"
        target = f"@{f}" if isinstance(f, str) else f.text
        instruction = f"call {result} {target}({', '.join(map(str, xs))})"
        if dtype is not None:
            return self.emit(instruction, dtype, lanes)
        return self.lines.append(instruction)

    def prefetch(self, address: Value) -> None:
        """Start to load the cache line at an address, which need not be valid."""
        options = [self.constant(n, np.dtype(np.int32)) for n in (0, 3, 1)]  # read, keep, data
        self.call("llvm.prefetch.p0", [address, *options])

    def _label(self) -> str:
        return f"block{next(self._numbers)}"

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        inside, after = self._label(), self._label()
        self.lines += [f"br {condition}, label %{inside}, label %{after}", f"{inside}:"]
        yield
        self.lines += [f"br label %{after}", f"{after}:"]

    @contextmanager
    def repeat(self) -> Iterator[Callable[[Value], None]]:
        """An endless loop. It gives a function that leaves the loop if a condition holds."""
        top, after = self._label(), self._label()

        def leave_if(condition: Value) -> None:
            rest = self._label()
            self.lines += [f"br {condition}, label %{after}, label %{rest}", f"{rest}:"]

        self.lines += [f"br label %{top}", f"{top}:"]
        yield leave_if
        self.lines += [f"br label %{top}", f"{after}:"]

    @contextmanager
    def range(self, start: Value | int, stop: Value | int, step: int = 1) -> Iterator[Value]:
        counter = Local(self.index(start))
        with self.repeat() as leave_if:
            leave_if((i := counter.get()) >= stop)
            yield i
            counter.set(i + step)

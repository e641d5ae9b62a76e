"""Matrix products on the CPU: C = A @ B, for operands with any strides.

An axis may consist of several strided runs. So a convolution reads its patches from the images, and
never copies them. The method is that of a BLAS (Goto and van de Geijn, 2008):

- A task computes one block of C. It copies B in blocks that stay in the level 2 cache ("packing").
- A tile of C stays in the registers while it sums over the rows of such a block. Each step loads a
  few vectors of B, and multiplies them by single numbers of A, whose strides so do not matter.

The order of every sum is fixed, so the result does not depend on the number of threads.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dezero.tape.codegen import jit, tasks
from dezero.tape.codegen.llvm import POINTER, Code, Local, Value

_B_BYTES = 256 << 10  # of a block of B: half of a small level 2 cache
_DEPTH = 192  # rows of a block of B; a tile's part of A then stays in the level 1 cache
_MIN_ROWS = 96  # of a task that packs B; with fewer, packing takes much of its time
_SMALL_BYTES = 48 << 10  # of a B that is read in place
_TILE_MULTIPLE = 12  # every height of a full tile divides this
_A_BYTES = _DEPTH * _TILE_MULTIPLE * 8  # of a packed tile of A, at the end of the scratch memory


class Run(NamedTuple):
    """A number of steps, and the bytes by which each step moves in A, B and C."""

    length: int
    a: int
    b: int
    c: int


Runs = tuple[Run, ...]  # one axis, from its fastest run to its slowest


def size(runs: Runs) -> int:
    return math.prod(run.length for run in runs)


def _offset(runs: Runs, index: Any, operand: str) -> Any:
    """The bytes from the start of an axis to an index, in one operand."""
    total = 0
    for run in runs[:-1]:
        total, index = index % run.length * getattr(run, operand) + total, index // run.length
    return index * getattr(runs[-1], operand) + total if runs else 0


@dataclass(frozen=True)
class Product:
    """A kernel with the arguments C, A and B. C's columns are adjacent in memory.

    With several `splits` of the inner axis, C is that many partial results, `split_stride` apart.
    """

    dtype: str
    batch: Runs
    rows: Runs
    columns: Run
    inner: Runs
    block_rows: int
    block_columns: int
    splits: int = 1
    split_stride: int = 0

    @classmethod
    def tiled(cls, dtype: str, batch: Runs, rows: Runs, columns: Run, inner: Runs) -> "Product":
        """Choose blocks that fit the cache, and enough of them to share among threads."""
        M, N, K, itemsize = size(rows), columns.length, size(inner), np.dtype(dtype).itemsize
        panel = _panel_width(dtype)
        wanted = -(-tasks.count(_cost(dtype, size(batch) * M * N * K)) // size(batch))
        # The result is divided into `across` blocks of columns and `down` blocks of rows.
        across = -(-N * (min(K, _DEPTH) + 1) * itemsize // _B_BYTES)
        down = max(1, min(wanted // across, M // (4 * _MIN_ROWS)))
        # Smaller blocks repeat more packing and loading, so make only a few of them.
        while across * down < min(wanted, 4):
            if M // down >= 2 * _MIN_ROWS or (N // across < 4 * panel and M // down >= 24):
                down *= 2
            elif N // across >= 2 * panel:
                across *= 2
            else:
                break
        if across > 1 and across * down * size(batch) % 2:  # one task would be left for one thread
            across += 1
        height = tasks.share(M, tasks.power_of_two(down), _TILE_MULTIPLE // 2)
        return cls(dtype, batch, rows, columns, inner, height, tasks.share(N, across, panel))

    @property
    def grid(self) -> tuple[int, int, int, int]:
        """The numbers of tasks along the columns, the rows, the batch and the inner axis."""
        across = -(-self.columns.length // self.block_columns)
        return across, -(-size(self.rows) // self.block_rows), size(self.batch), self.splits

    @property
    def tasks(self) -> int:
        return math.prod(self.grid)

    @property
    def cost(self) -> float:
        axes = self.batch, self.rows, (self.columns,), self.inner
        return _cost(self.dtype, math.prod(map(size, axes)))

    @property
    def inner_blocks(self) -> tuple[int, int, int]:
        """A block has some whole first runs of the inner axis, or a piece of one.

        The result is the length of a piece, the runs in a block, and the number of blocks.
        """
        length, runs = self.inner[0].length, size(self.inner[1:])
        pieces = -(-length // _DEPTH)
        piece = min(length, tasks.share(length, pieces, 16))
        group = tasks.share(runs, -(-runs // max(1, _DEPTH // length)), 1)
        return piece, group, -(-length // piece) * -(-runs // group)

    def __call__(self, code: Code) -> None:
        _Writer(self, code).write()


def _cost(dtype: str, multiplications: int) -> float:
    return multiplications * np.dtype(dtype).itemsize * 0.006  # nanoseconds


def _lanes(dtype: str) -> int:
    return jit.processor().vector_bytes // np.dtype(dtype).itemsize


def _panel_width(dtype: str) -> int:
    """The columns of a full tile. Its six rows then fill three quarters of the registers."""
    return _lanes(dtype) * jit.processor().registers // 8


def _transposed(vectors: list[Value]) -> list[Value]:
    """Transpose a square, by exchanging its off-diagonal blocks of each size."""
    n = len(vectors)
    for half in (n >> shift for shift in range(1, n.bit_length())):
        low = [n + i - half if i & half else i for i in range(n)]
        high = [n + i if i & half else i + half for i in range(n)]
        vectors = [
            vectors[i & ~half].shuffle(high if i & half else low, vectors[i | half])
            for i in range(n)
        ]
    return vectors


class _Writer:
    """Writes the code of one task. i is a row, j a column, and k is on the inner axis."""

    def __init__(self, product: Product, code: Code) -> None:
        self.p, self.code = product, code
        self.dtype = np.dtype(product.dtype)
        self.lanes, self.panel = _lanes(product.dtype), _panel_width(product.dtype)
        self.piece, self.group, self.blocks = product.inner_blocks
        self.packed = code.thread.word(tasks.SCRATCH, POINTER)
        span = size(product.inner) * abs(product.inner[0].b)
        is_cached = span <= _SMALL_BYTES or product.block_rows <= 6
        self.packs_b = not (is_cached and product.columns.b == self.dtype.itemsize)
        # If no tile crosses the end of a run, its rows are a constant distance apart.
        self.is_regular = len(product.rows) == 1 or product.rows[0].length % _TILE_MULTIPLE == 0
        # A transposed A has a cache line for each k, and those would evict each other.
        is_transposed = product.rows[0].a == self.dtype.itemsize and product.inner[0].a % 512 == 0
        self.packs_a = is_transposed and self.is_regular and product.block_columns > 2 * self.panel

    def write(self) -> None:
        p, code = self.p, self.code
        across, down, count, _ = p.grid
        task, item = code.task, code.task // (across * down) % count
        split = task // (across * down * count)
        self.c, self.a, self.b = (
            code.arguments.word(i, POINTER) + _offset(p.batch, item, operand)
            for i, operand in enumerate("cab")
        )
        self.c += split * p.split_stride
        self.j0, i0 = task % across * p.block_columns, task // across % down * p.block_rows
        self.j1 = (self.j0 + p.block_columns).minimum(p.columns.length)
        i1 = (i0 + p.block_rows).minimum(size(p.rows))

        first, length = split * self.blocks // p.splits, p.inner[0].length
        pieces = -(-length // self.piece)
        with code.range(first, (split + 1) * self.blocks // p.splits) as block:
            self.accumulates = block > first
            self.k0, self.run0 = block % pieces * self.piece, block // pieces * self.group
            self.depth = (
                (code.index(length) - self.k0).minimum(self.piece) if pieces > 1 else length
            )
            self.run1 = (self.run0 + self.group).minimum(size(p.inner[1:]))
            if self.packs_b:
                self._pack_b()
            widest = -(-min(self.panel, p.columns.length) // self.lanes)
            height = 12 if 12 * widest + 4 <= jit.processor().registers else 6
            height = height if p.block_rows % height == 0 else 6
            for i, rows in self._steps(i0, i1, height, size(p.rows)):
                if self.packs_a:
                    self._pack_a(i, rows)
                for j, width in self._panels():
                    self._tile(i, rows, j, width)

    def _steps(self, start: Any, stop: Any, step: int, total: int) -> Iterator[tuple[Any, int]]:
        """A loop of full steps, and then the shorter step that ends an axis of `total` indices."""
        code, rest = self.code, total % step
        if total >= step:
            with code.range(start, stop - (step - 1), step) as i:
                yield i, step
        if rest:
            with code.when(stop.equals(total)):
                yield code.index(total - rest), rest

    def _panels(self) -> Iterator[tuple[Any, int]]:
        return self._steps(self.j0, self.j1, self.panel, self.p.columns.length)

    def _vectors(self, width: int) -> list[tuple[int, int]]:
        """The first column and the number of lanes of each vector in a panel."""
        return [(j, min(self.lanes, width - j)) for j in range(0, width, self.lanes)]

    @contextmanager
    def _runs(self) -> Iterator[Value]:
        with ExitStack() as stack:
            loop = self.code.range(self.run0, self.run1)
            yield stack.enter_context(loop) if self.group > 1 else self.run0

    def _inner_offset(self, run: Value, operand: str) -> Any:
        inner = self.p.inner
        return self.k0 * getattr(inner[0], operand) + _offset(inner[1:], run, operand)

    def _in_b(self, run: Value, j: Any) -> Any:
        return self.b + self._inner_offset(run, "b") + j * self.p.columns.b

    def _in_packed(self, run: Value, j: Any) -> Any:
        """Each panel's rows are adjacent. A row between panels keeps them in other cache sets."""
        start = (j - self.j0) * (self.group * self.piece + 1)
        return (
            self.packed
            + (start + (run - self.run0) * self.depth * self.panel) * self.dtype.itemsize
        )

    def _pack_b(self) -> None:
        code, lanes, itemsize = self.code, self.lanes, self.dtype.itemsize
        down, across, row = self.p.inner[0].b, self.p.columns.b, self.panel * itemsize
        with self._runs() as run:
            squares: Any = 0
            if down == itemsize and across != itemsize:  # B is transposed
                squares = self.depth // lanes * lanes
                for j, width in self._panels():
                    source, target = self._in_b(run, j), self._in_packed(run, j)
                    with code.range(0, squares, lanes) as k:
                        for first, count in self._vectors(width):
                            starts = [(first + min(n, count - 1)) * across for n in range(lanes)]
                            columns = [
                                (source + k * down + s).load(self.dtype, lanes) for s in starts
                            ]
                            for n, vector in enumerate(_transposed(columns)):
                                (target + k * row + (n * row + first * itemsize)).store(vector)
            with code.range(squares, self.depth) as k:
                for j, width in self._panels():
                    source, target = self._in_b(run, j), self._in_packed(run, j)
                    for first, count in self._vectors(width):
                        x = (source + k * down + first * across).load(self.dtype, count, across)
                        (target + k * row + first * itemsize).store(self._widened(x))

    def _in_packed_a(self, run: Value, height: int) -> Any:
        start = (run - self.run0) * self.depth * (height * self.dtype.itemsize)
        return self.packed + (tasks.SCRATCH_BYTES - _A_BYTES) + start

    def _pack_a(self, i: Value, height: int) -> None:
        rows = self.a + _offset(self.p.rows, i, "a")
        with self._runs() as run:
            source, target = rows + self._inner_offset(run, "a"), self._in_packed_a(run, height)
            for k in self._unrolled(self.depth):
                column = source + k * self.p.inner[0].a
                self.code.prefetch(column + 64)  # for the tiles below
                (target + k * (height * self.dtype.itemsize)).store(column.load(self.dtype, height))

    def _widened(self, x: Value) -> Value:
        return x.shuffle([min(n, x.lanes - 1) for n in range(self.lanes)])

    def _tile(self, i: Value, height: int, j: Value, width: int) -> None:
        p, code, dtype, itemsize = self.p, self.code, self.dtype, self.dtype.itemsize
        vectors, zero = self._vectors(width), code.constant(0, dtype).broadcast(self.lanes)
        sums = [[Local(zero) for _ in vectors] for _ in range(height)]

        def rows(start: Value, operand: str) -> list[Value]:
            if not self.is_regular:
                return [start + _offset(p.rows, i + n, operand) for n in range(height)]
            start += _offset(p.rows, i, operand)
            return [start + n * getattr(p.rows[0], operand) for n in range(height)]

        a_rows, c_rows = rows(self.a, "a"), rows(self.c + j * itemsize, "c")
        for c in c_rows:
            code.prefetch(c + (width - 1) * itemsize)
        with self._runs() as run:
            starts, across = [a + self._inner_offset(run, "a") for a in a_rows], p.inner[0].a
            if self.packs_a:
                starts = [self._in_packed_a(run, height) + n * itemsize for n in range(height)]
                across = height * itemsize
            b = self._in_packed(run, j) if self.packs_b else self._in_b(run, j)
            step = self.panel * itemsize if self.packs_b else p.inner[0].b
            for k in self._unrolled(self.depth):
                loaded = [
                    (b + k * step + first * itemsize).load(dtype, self.lanes if self.packs_b else n)
                    for first, n in vectors
                ]
                loaded = list(map(self._widened, loaded))
                for a, totals in zip(starts, sums):
                    x = (a + k * across).load(dtype).broadcast(self.lanes)
                    for y, total in zip(loaded, totals):
                        total.set(x.multiply_add(y, total.get()))

        results = [
            (c + first * itemsize, Local(total.get().shuffle(range(count))), count)
            for c, totals in zip(c_rows, sums)
            for (first, count), total in zip(vectors, totals)
        ]
        if self.blocks > p.splits:
            with code.when(self.accumulates):
                for c, total, count in results:
                    total.set(total.get() + c.load(dtype, count))
        for c, total, _ in results:
            c.store(total.get())

    def _unrolled(self, count: Any) -> Iterator[Value]:
        factor = 2 if self.p.inner[0].length % 2 == 0 else 1
        with self.code.range(0, count, factor) as k:
            yield from (k + n for n in range(factor))

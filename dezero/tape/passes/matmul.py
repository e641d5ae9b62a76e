"""Rewrite matrix products, which are fastest on few, large and dense operands."""

from collections import Counter, defaultdict
from typing import Any

from dezero.backend.accumulation import MAX_TERMS
from dezero.tape.ir.program import Buffer, Op, Program, View, constant, copy_op, temporary
from dezero.tape.passes.contraction import can_compile

_MIN_TERMS = 8  # products in one sum; with fewer, the copies cost more than joining saves
_INNER_SIZE = 320  # the joined inner size: efficient for BLAS, while the operands stay in the cache
_SMALL = 1 << 16  # elements of a right operand that is faster to copy than to read transposed


def join_summed_products(program: Program) -> None:
    """Turn a1 @ b1 + a2 @ b2 + ... into [a1 a2 ...] @ [b1; b2; ...].

    That is the gradient of a weight that is used at every time step. The last product of each
    batch becomes the joined one, and the others become zeros, which constant folding removes.
    """
    replacements: dict[Op, list[Op]] = {}
    for terms in _summed_products(program):
        inner = max(op.ins[1].shape[0] for op in terms)
        if len(terms) >= _MIN_TERMS and 2 * inner <= _INNER_SIZE:
            for start in range(0, len(terms), _INNER_SIZE // inner):
                replacements.update(_joined(terms[start : start + _INNER_SIZE // inner]))
    program.ops = [new for op in program.ops for new in replacements.get(op, [op])]


def _summed_products(program: Program) -> list[list[Op]]:
    """The lists of matrix products whose only use is to be added together."""
    reads = Counter(view.buffer for op in program.ops for view in op.ins)
    reads.update(view.buffer for view in program.outputs)
    writes = program.write_counts()
    total_of: dict[Buffer, tuple[Any, View]] = {}  # the sum that it goes into, and how it is read
    sums = defaultdict(list)
    for op in reversed(program.ops):
        if (op.kind, op.name) == ("map", "add"):
            total, read_as = total_of.get(op.outs[0].buffer, (op, None))
            total = total if read_as == op.outs[0] else op
            for view in op.ins:
                if reads[view.buffer] == writes[view.buffer] == 1 and not view.buffer.persistent:
                    total_of[view.buffer] = total, view
        elif op.kind == "product" and len(op.outs[0].shape) == 2 and op.outs[0].buffer in total_of:
            total, read_as = total_of[op.outs[0].buffer]
            sums[total, read_as[1:], op.outs[0][1:]].append(op)
    return [terms[::-1] for terms in sums.values()]


def _joined(terms: list[Op]) -> dict[Op, list[Op]]:
    out, origin = terms[-1].outs[0], terms[-1].origin
    inner = sum(op.ins[1].shape[0] for op in terms)
    left = temporary((out.shape[0], inner), out.dtype, out.buffer.gpu, order=(1, 0))
    right = temporary((inner, out.shape[1]), out.dtype, out.buffer.gpu)
    zeros = constant(0, out.dtype).broadcast(out.shape)
    replacements, start = {}, 0
    for op in terms:
        a, b = op.ins
        replacements[op] = [
            copy_op(left._replace(offset=start * left.strides[1], shape=a.shape), a, origin),
            copy_op(right._replace(offset=start * right.strides[0], shape=b.shape), b, origin),
            copy_op(op.outs[0], zeros, origin),
        ]
        start += b.shape[0]
    replacements[terms[-1]][-1] = Op("product", "matmul", (out,), (left, right), origin)
    return replacements


def expand_vector_products(program: Program) -> None:
    """A product with a vector becomes a multiplication and a sum, which fuse with other loops."""
    ops = []
    for op in program.ops:
        if not (can_compile(op) and 1 in op.outs[0].shape[-2:]):
            ops.append(op)
            continue
        (out,), (a, b) = op.outs, op.ins
        shape = *out.shape, a.shape[-1]  # (..., rows, columns, inner)
        a, b = (
            _with_axes(a, -2, None, -1).broadcast(shape),
            _with_axes(b, None, -1, -2).broadcast(shape),
        )
        matrix = a if out.shape[-1] == 1 else b
        order = sorted(
            range(len(shape)), key=lambda i: (i >= len(shape) - 3, -abs(matrix.steps[i]))
        )
        terms, total = temporary(shape, out.dtype, False, order), _with_axes(out, -2, -1, None)
        if shape[-1] > MAX_TERMS and out.dtype == "float32" and abs(matrix.steps[-1]) != 4:
            ops.append(op)  # that would be one long running sum
            continue
        ops.append(Op("map", "multiply", (terms,), (a, b), op.origin))
        ops.append(Op("reduce", "add", (total,), (terms,), op.origin))
    program.ops = ops


def _with_axes(view: View, *axes: int | None) -> View:
    """The view with its last two axes replaced by `axes`, where None is a new one."""
    shape = tuple(1 if axis is None else view.shape[axis] for axis in axes)
    strides = tuple(0 if axis is None else view.strides[axis] for axis in axes)
    return view._replace(shape=view.shape[:-2] + shape, strides=view.strides[:-2] + strides)


def make_operands_dense(program: Program, native: bool, repeated: bool) -> None:
    """Copy the operands that a product cannot read, or reads slowly.

    Our kernels read any layout. For them a copy pays only if many products then share it.
    """
    uses = Counter(op.ins[1] for op in program.ops if op.kind == "product")
    fixed = {view.buffer for view in program.inputs} if repeated else ()
    ops = []
    for op in program.ops:
        if op.kind == "product":
            operands = list(op.ins)
            for i, view in enumerate(operands):
                by_rows, by_columns = _is_dense(view, -1), _is_dense(view, -2)
                copies = not (by_rows or (by_columns and not (i == 1 and _is_small(view))))
                if native and can_compile(op):
                    is_shared = (
                        uses[view] >= 4
                        or view.buffer in fixed
                        or (repeated and view.buffer.persistent)
                    )
                    copies = copies and i == 1 and is_shared
                if copies:
                    operands[i] = temporary(view.shape, view.dtype, op.outs[0].buffer.gpu)
                    ops.append(copy_op(operands[i], view, op.origin))
            op.ins = tuple(operands)
        ops.append(op)
    program.ops = ops


def _is_dense(view: View, axis: int) -> bool:
    """Whether `axis` (-1 or -2) is contiguous, and the rows or columns do not overlap."""
    other, item = -3 - axis, view.dtype.itemsize
    along = view.shape[axis] == 1 or view.strides[axis] == item
    return along and (view.shape[other] == 1 or view.strides[other] >= item * view.shape[axis])


def _is_small(view: View) -> bool:
    return view.shape[-1] * view.shape[-2] <= _SMALL and not view.buffer.gpu

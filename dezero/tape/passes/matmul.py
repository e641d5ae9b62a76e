"""Rewrite matrix products for BLAS, which is fastest on few, large and dense operands."""

from collections import Counter, defaultdict
from typing import Any

from dezero.tape.ir.program import Buffer, Op, Program, View, constant, temporary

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
            _copy(left._replace(offset=start * left.strides[1], shape=a.shape), a, origin),
            _copy(right._replace(offset=start * right.strides[0], shape=b.shape), b, origin),
            _copy(op.outs[0], zeros, origin),
        ]
        start += b.shape[0]
    replacements[terms[-1]][-1] = Op("product", "matmul", (out,), (left, right), origin)
    return replacements


def make_operands_dense(program: Program) -> None:
    """Copy the operands that BLAS cannot read, or reads slowly. NumPy would allocate a copy."""
    ops = []
    for op in program.ops:
        if op.kind == "product":
            operands = list(op.ins)
            for i, view in enumerate(operands):
                by_rows, by_columns = _is_dense(view, -1), _is_dense(view, -2)
                if not (by_rows or (by_columns and not (i == 1 and _is_small(view)))):
                    operands[i] = temporary(view.shape, view.dtype, op.outs[0].buffer.gpu)
                    ops.append(_copy(operands[i], view, op.origin))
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


def _copy(out: View, source: View, origin: str) -> Op:
    return Op("map", "copy", (out,), (source,), origin)

"""The stand-in's functions. Every name here without an underscore is offered as `cupy.<name>`."""

import numpy as _np

from tests.gpu.standin import arrays as _arrays

_values, _computed, _derived = _arrays.values, _arrays.computed, _arrays.derived
ndarray = _arrays.ndarray


def array(obj, dtype=None, copy=True, order="K"):
    if _arrays.is_device(obj):
        return obj.astype(obj.dtype if dtype is None else dtype, order, copy=bool(copy))
    result = _arrays.fresh(_np.array(obj, dtype, order=order))
    _arrays.counts["uploads"] += 1
    return result


def asarray(a, dtype=None, order=None):
    return array(a, dtype, False, order or "K")


def ascontiguousarray(a, dtype=None):
    return _arrays.ndarray.astype(a, a.dtype if dtype is None else dtype, "C", copy=False)


def asnumpy(a):
    return a.get() if _arrays.is_device(a) else _np.asarray(a)


def empty(shape, dtype=float, order="C"):
    return ndarray(shape, dtype, order=order)


def full(shape, fill_value, dtype=None, order="C"):
    if dtype is None:
        dtype = getattr(fill_value, "dtype", None) or _np.array(fill_value).dtype
    result = ndarray(shape, dtype, order=order)
    copyto(result, fill_value, "unsafe")
    return result


def zeros(shape, dtype=float, order="C"):
    return full(shape, 0, _np.dtype(dtype), order)


def ones(shape, dtype=float, order="C"):
    return full(shape, 1, _np.dtype(dtype), order)


def empty_like(prototype, dtype=None, order="K", *, shape=None):
    # As in CuPy, a shape of () counts as none.
    model = _np.empty_like(_values(prototype), dtype, order, shape=shape or None)
    model[...] = _np.nan if model.dtype.kind in "fc" else 99
    return _arrays.fresh(model)


def full_like(a, fill_value, dtype=None, order="K", *, shape=None):
    result = empty_like(a, dtype, order, shape=shape)
    copyto(result, fill_value, "unsafe")
    return result


def zeros_like(a, dtype=None, order="K", *, shape=None):
    return full_like(a, 0, dtype, order, shape=shape)


def ones_like(a, dtype=None, order="K", *, shape=None):
    return full_like(a, 1, dtype, order, shape=shape)


def arange(start, stop=None, step=1, dtype=None):
    return _computed(_np.arange, start, stop, step, dtype=dtype)


def copyto(dst, src, casting="same_kind", where=None):
    if type(src) is _np.ndarray:
        if src.size != 1:
            raise ValueError("non-scalar numpy.ndarray cannot be used for copyto")
        src = src.squeeze()[()]
    mask = True if where is None else _values(where)
    with _np.errstate(all="ignore"):
        _np.copyto(_values(dst), _values(src, scalars=True), casting, mask)


def result_type(*arrays_and_dtypes):
    return _np.result_type(*[x.dtype if isinstance(x, ndarray) else x for x in arrays_and_dtypes])


def where(condition, x=None, y=None):
    return _computed(_np.where, _values(condition), _values(x, True), _values(y, True))


def clip(a, a_min, a_max, out=None):
    bounds = [None if bound is None else _values(bound, True) for bound in (a_min, a_max)]
    return _computed(_np.clip, _values(a), *bounds, out=out)


def sum(a, axis=None, dtype=None, out=None, keepdims=False):
    return a.sum(axis, dtype, out, keepdims)


def max(a, axis=None, out=None, keepdims=False):
    return a.max(axis, out, keepdims)


def min(a, axis=None, out=None, keepdims=False):
    return a.min(axis, out, keepdims)


def dot(a, b, out=None):
    return _computed(_np.dot, _values(a), _values(b), out=out)


def matmul(*args, out=None):
    return _computed(_np.matmul, *map(_values, args), out=out)


def concatenate(tup, axis=0):
    return _computed(_np.concatenate, [_values(x) for x in tup], axis)


def stack(tup, axis=0):
    return _computed(_np.stack, [_values(x) for x in tup], axis)


def split(ary, indices_or_sections, axis=0):
    return [_derived(ary, part) for part in _np.split(_values(ary), indices_or_sections, axis)]


def broadcast_to(array, shape):
    return _derived(array, _np.broadcast_to(_values(array), shape))


def moveaxis(a, source, destination):
    return _derived(a, _np.moveaxis(_values(a), source, destination))


def take(a, indices, axis=None, out=None):
    return a.take(indices, axis, out)


def take_along_axis(a, indices, axis):
    indices = _arrays.wrapped(_arrays.index_values(indices), a.shape[axis])
    return _computed(_np.take_along_axis, _values(a), indices, axis)


def triu(m, k=0):
    return _computed(_np.triu, _values(m), k)


def diagonal(a, offset=0, axis1=0, axis2=1):
    return _derived(a, _np.diagonal(_values(a), offset, axis1, axis2))


def around(a, decimals=0):
    return _computed(_np.around, _values(a), decimals)


def cumsum(a, axis=None):
    return _computed(_np.cumsum, _values(a), axis)


def convolve(a, v, mode="full"):
    return _computed(_np.convolve, _values(a), _values(v), mode)


def argsort(a, axis=-1, kind=None):
    if kind not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")
    return _computed(_np.argsort, _values(a), axis, "stable")


def partition(a, kth, axis=-1):
    return _computed(_np.partition, _values(a), kth, axis)


def searchsorted(a, v, side="left"):
    return _computed(_np.searchsorted, _values(a), _values(v), side)


def iscomplexobj(x):
    return x.dtype.kind == "c"


def shape(a):
    return a.shape


def ndim(a):
    return a.ndim

"""Convolutions, pooling and batch norm. The references are loops over the windows."""

import itertools
import warnings

import numpy as np
from scipy import ndimage

import dezero
import dezero.functions as F
from tests.functions.table.row import Row, normal, positive, torch


def functional():
    return torch.nn.functional


def windows(x, kernel, stride, pad, fill=0.0):
    """(N, C, OH, OW, KH, KW)."""
    x = np.pad(x, [(0, 0), (0, 0), *[(p, p) for p in pad]], constant_values=fill)
    every = np.lib.stride_tricks.sliding_window_view(x, kernel, (2, 3))
    return every[:, :, :: stride[0], :: stride[1]]


def overlaid(parts, size, stride, pad):
    """Images of `size` from parts (N, C, OH, OW, KH, KW)."""
    N, C, OH, OW, KH, KW = parts.shape
    y = np.zeros((N, C, size[0] + 2 * pad[0], size[1] + 2 * pad[1]), parts.dtype)
    for i, j in itertools.product(range(OH), range(OW)):
        top, left = i * stride[0], j * stride[1]
        y[:, :, top : top + KH, left : left + KW] += parts[:, :, i, j]
    return y[:, :, pad[0] : pad[0] + size[0], pad[1] : pad[1] + size[1]]


def plus(y, b):
    return y + b[0][:, None, None] if b else y


def conv(case, x, W, stride, pad, bias=True):
    def reference(x, W, *b):
        return plus(np.einsum("ncijkl,ockl->noij", windows(x, W.shape[2:], stride, pad), W), b)

    return Row(
        f"conv2d:{case}",
        lambda *xs: F.conv2d(*xs, stride=stride, pad=pad),
        reference,
        lambda *xs: functional().conv2d(*xs, stride=stride, padding=pad),
        [normal(*x), 0.2 * normal(*W), *[normal(W[0])] * bias],
    )


def dilated(W, dilation):
    """The kernels with zeros between their elements."""
    size = [(k - 1) * d + 1 for k, d in zip(W.shape[2:], dilation)]
    wide = np.zeros((*W.shape[:2], *size), W.dtype)
    wide[:, :, :: dilation[0], :: dilation[1]] = W
    return wide


def block_diagonal(W, groups):
    """Grouped kernels as ordinary ones, with zeros between the groups."""
    blocks = W.reshape(groups, -1, *W.shape[1:])
    full = np.einsum("gabkl,gh->gahbkl", blocks, np.eye(groups))
    return full.reshape(len(W), -1, *W.shape[2:])


def general_reference(x, W, *b, stride, pad, dilation, groups):
    W = block_diagonal(dilated(W, dilation), groups)
    if pad == "same":
        x, pad = np.pad(x, [(0, 0)] * 2 + [((k - 1) // 2, k // 2) for k in W.shape[2:]]), (0, 0)
    return plus(np.einsum("ncijkl,ockl->noij", windows(x, W.shape[2:], stride, pad), W), b)


def general_conv(case, x, W, stride=1, pad=0, dilation=1, groups=1):
    """conv1d or conv2d, by the number of axes."""
    name, options = f"conv{len(x) - 2}d", (stride, pad, dilation, groups)

    def reference(x, W, b):
        is_1d = x.ndim == 3

        def pair(n, first):
            return n if isinstance(n, tuple | str) else (first if is_1d else n, n)

        sizes = {"stride": pair(stride, 1), "pad": pair(pad, 0), "dilation": pair(dilation, 1)}
        images, kernels = (x[:, :, None], W[:, :, None]) if is_1d else (x, W)
        y = general_reference(images, kernels, b, groups=groups, **sizes)
        return y[:, :, 0] if is_1d else y

    def peer(*xs):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Using padding='same'")  # it may copy the input
            return getattr(functional(), name)(*xs, *options)

    inputs = [normal(*x), 0.2 * normal(*W), normal(W[0])]
    return Row(
        f"{name}:{case}",
        lambda *xs: getattr(F, name)(*xs, *options),
        reference,
        peer,
        inputs,
        has_new_options=True,
    )


def general_deconv(case, x, W, stride, pad, dilation, groups):
    def reference(x, W, b):
        W = block_diagonal(dilated(W, dilation), groups)
        sizes = zip(stride, x.shape[2:], W.shape[2:], pad)
        size = [s * (n - 1) + k - 2 * p for s, n, k, p in sizes]
        return plus(overlaid(np.einsum("ncij,cokl->noijkl", x, W), size, stride, pad), [b])

    return Row(
        f"deconv2d:{case}",
        lambda *xs: F.deconv2d(*xs, stride, pad, dilation=dilation, groups=groups),
        reference,
        lambda *xs: functional().conv_transpose2d(*xs, stride, pad, 0, groups, dilation),
        [normal(*x), 0.2 * normal(*W), normal(W[1] * groups)],
    )


def upsample(shape, scale, mode):
    def reference(x):
        if np.iscomplexobj(x):  # for which `zoom` ignores grid_mode
            return reference(x.real) + 1j * reference(x.imag)
        zoom = (1, 1, *np.broadcast_to(scale, x.ndim - 2))
        return ndimage.zoom(x, zoom, order=int(mode != "nearest"), mode="nearest", grid_mode=True)

    theirs = "linear" if len(shape) == 3 and mode == "bilinear" else mode
    return Row(
        f"upsample:{shape},{scale},{mode}",
        lambda x: F.upsample(x, scale, mode),
        reference,
        lambda x: functional().interpolate(x, scale_factor=scale, mode=theirs),
        [normal(*shape)],
    )


def group_norm(case, shape, groups, affine=True):
    def reference(x, gain=1.0, bias=0.0):
        rows = x.reshape(len(x), groups, -1)
        z = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + 1e-5)
        return (z.reshape(x.shape).swapaxes(1, -1) * gain + bias).swapaxes(1, -1)

    return Row(
        f"group_norm:{case}",
        lambda x, *rest: F.group_norm(x, groups, *rest),
        reference,
        lambda x, *rest: functional().group_norm(x, groups, *rest),
        [normal(*shape), *(normal(shape[1]) for _ in range(2 * affine))],
    )


def deconv(case, x, W, stride, pad, extra=(0, 0), bias=True):
    size = tuple(
        s * (n - 1) + k - 2 * p + e for s, n, k, p, e in zip(stride, x[2:], W[2:], pad, extra)
    )

    def reference(x, W, *b):
        return plus(overlaid(np.einsum("ncij,cokl->noijkl", x, W), size, stride, pad), b)

    return Row(
        f"deconv2d:{case}",
        lambda *xs: F.deconv2d(*xs, stride=stride, pad=pad, outsize=size if any(extra) else None),
        reference,
        lambda *xs: functional().conv_transpose2d(
            *xs, stride=stride, padding=pad, output_padding=extra
        ),
        [normal(*x), 0.2 * normal(*W), *[normal(W[1])] * bias],
    )


def pools(case, shape, *where):
    return [
        Row(
            f"pooling:{case}",
            lambda x: F.pooling(x, *where),
            lambda x: windows(x, *where, fill=-np.inf).max((4, 5)),
            lambda x: functional().max_pool2d(x, *where),
            [normal(*shape) - 1],
        ),
        Row(
            f"average_pooling:{case}",
            lambda x: F.average_pooling(x, *where),
            lambda x: windows(x, *where).mean((4, 5)),
            lambda x: functional().avg_pool2d(x, *where),
            [normal(*shape)],
        ),
    ]


WHERE = (2, 3), (1, 2), (1, 0)  # kernel, stride and pad; a 3 x 6 image has 4 x 2 such windows


def unfolded(x):
    return functional().unfold(x, WHERE[0], stride=WHERE[1], padding=WHERE[2])


def folded(x):
    return functional().fold(x, (3, 6), WHERE[0], stride=WHERE[1], padding=WHERE[2])


def batch_norm(case, shape, train):
    mean, var = normal(shape[1]), positive(shape[1])
    axes, per_channel = (0, *range(2, len(shape))), (-1,) + (1,) * (len(shape) - 2)

    def ours(x, gamma, beta):
        with dezero.using_config("train", train):
            return F.batch_norm(x, gamma, beta, mean.astype(x.dtype), var.astype(x.dtype))

    def reference(x, gamma, beta):
        statistics = (x.mean(axes), x.var(axes)) if train else (mean, var)
        m, v, gamma, beta = (a.reshape(per_channel) for a in (*statistics, gamma, beta))
        return gamma * (x - m) / np.sqrt(v + 2e-5) + beta

    def peer(x, gamma, beta):
        averages = torch.tensor(mean), torch.tensor(var)
        return functional().batch_norm(x, *averages, gamma, beta, train, eps=2e-5)

    inputs = [normal(*shape), normal(shape[1]), normal(shape[1])]
    return Row(f"batch_norm:{case}", ours, reference, peer, inputs)


ROWS = [
    conv("same", (2, 2, 4, 4), (3, 2, 3, 3), (1, 1), (1, 1)),
    conv("uneven", (2, 2, 6, 5), (3, 2, 3, 2), (2, 3), (1, 0), bias=False),
    conv("one channel", (2, 1, 3, 7), (2, 1, 2, 2), (1, 1), (0, 1)),
    conv("pointwise, strided", (1, 3, 4, 5), (2, 3, 1, 1), (2, 2), (0, 0)),
    conv("pad beyond the kernel", (1, 2, 2, 2), (2, 2, 1, 2), (1, 1), (2, 2)),
    deconv("doubling", (2, 2, 2, 3), (2, 3, 4, 4), (2, 2), (1, 1)),
    deconv("outsize", (1, 2, 3, 2), (2, 1, 3, 2), (2, 3), (1, 0), extra=(1, 2), bias=False),
    *pools("tiles", (2, 2, 4, 5), (2, 2), (2, 2), (0, 0)),
    *pools("overlapping", (1, 2, 4, 5), (3, 2), (1, 2), (1, 1)),
    *pools("gaps", (1, 2, 5, 4), (1, 1), (2, 3), (0, 0)),
    Row(
        "im2col",
        lambda x: F.im2col(x, *WHERE),
        lambda x: windows(x, *WHERE).transpose(0, 2, 3, 1, 4, 5).reshape(16, 12),
        lambda x: unfolded(x).transpose(1, 2).reshape(16, 12),
        [normal(2, 2, 3, 6)],
    ),
    Row(
        "im2col:six axes",
        lambda x: F.im2col(x, *WHERE, to_matrix=False),
        lambda x: windows(x, *WHERE).transpose(0, 1, 4, 5, 2, 3),
        lambda x: unfolded(x).reshape(2, 2, 2, 3, 4, 2),
        [normal(2, 2, 3, 6)],
    ),
    Row(
        "col2im",
        lambda x: F.col2im(x, (2, 2, 3, 6), *WHERE),
        lambda x: overlaid(np.moveaxis(x.reshape(2, 4, 2, 2, 2, 3), 3, 1), (3, 6), *WHERE[1:]),
        lambda x: folded(x.reshape(2, 8, 12).transpose(1, 2)),
        [normal(16, 12)],
    ),
    Row(
        "col2im:six axes",
        lambda x: F.col2im(x, (2, 2, 3, 6), *WHERE, to_matrix=False),
        lambda x: overlaid(x.transpose(0, 1, 4, 5, 2, 3), (3, 6), *WHERE[1:]),
        lambda x: folded(x.reshape(2, 12, 8)),
        [normal(2, 2, 2, 3, 4, 2)],
    ),
    batch_norm("rows", (6, 3), train=True),
    batch_norm("images", (2, 3, 2, 3), train=True),
    batch_norm("rows in test mode", (1, 3), train=False),
    batch_norm("images in test mode", (2, 3, 2, 3), train=False),
    general_conv("dilated", (2, 2, 6, 5), (3, 2, 3, 2), (2, 1), (1, 0), dilation=(2, 3)),
    general_conv("groups", (2, 4, 4, 3), (6, 2, 2, 3), (2, 1), 1, groups=2),
    general_conv("depthwise", (2, 3, 4, 4), (3, 1, 3, 3), 1, "same", groups=3),
    general_conv("depth multiplier, dilated", (1, 2, 5, 5), (4, 1, 2, 2), 2, 1, 2, groups=2),
    general_conv("same, even kernel", (1, 2, 3, 4), (2, 2, 2, 4), 1, "same", dilation=(2, 1)),
    general_conv("strided", (2, 2, 7), (3, 2, 3), 2, 1),
    general_conv("same, dilated, groups", (2, 4, 6), (2, 2, 2), 1, "same", 3, 2),
    general_deconv("dilated", (1, 2, 3, 2), (2, 3, 2, 3), (2, 1), (1, 1), (2, 2), 1),
    general_deconv("groups", (2, 4, 2, 3), (4, 3, 3, 2), (2, 2), (1, 0), (1, 1), 2),
    upsample((2, 2, 2, 3), 2, "nearest"),
    upsample((2, 2, 3), 3, "nearest"),
    upsample((2, 2, 3, 2), 2, "bilinear"),
    upsample((1, 2, 1, 3), (4, 3), "bilinear"),
    upsample((1, 2, 3), 2, "bilinear"),
    group_norm("images", (2, 4, 2, 3), 2),
    group_norm("rows, no gain", (3, 6), 2, affine=False),
]

"""NumPy's products, linear algebra and Fourier transforms."""

from dataclasses import replace

import numpy as np
import scipy.linalg

import dezero.functions as F
from tests.functions.table.row import Row, normal, of_numpy


def small(*shape):
    return 0.6 * normal(*shape)


def spread(*shape):
    """Matrices whose singular values, and whose eigenvalues if made Hermitian, are well apart."""
    m, n = shape[-2:]
    return 0.15 * normal(*shape) + np.eye(m, n) * (1 + 0.8 * np.arange(n))


ROWS = [
    of_numpy(f"np.{name}", *[small(*shape) for shape in shapes], **options)
    for name, shapes, options in [
        ("matmul", [(2, 2, 3), (3,)], {}),
        ("dot", [(), (2,)], {}),
        ("dot", [(3,), (3,)], {}),
        ("dot", [(2, 1, 3), (3, 2)], {}),
        ("vdot", [(2, 2), (4,)], {}),
        ("inner", [(2, 3), (2, 1, 3)], {}),
        ("inner", [(2,), ()], {}),
        ("outer", [(2, 2), (3,)], {}),
        ("tensordot", [(2, 3, 2), (3, 2)], {}),
        ("tensordot", [(2,), (3,)], {"axes": 0}),
        ("tensordot", [(3, 2, 2), (2, 3, 1)], {"axes": ([2, 0], [0, 1])}),
        ("kron", [(2, 3), (2,)], {}),
        ("kron", [(), (2, 2)], {}),
        ("cross", [(2, 3), (3,)], {}),
        ("cross", [(3, 2), (3, 1)], {"axis": 0}),
    ]
]
ROWS += [
    # NumPy 2.6 deprecates this case for arrays, so the reference is the call that replaces it.
    replace(
        of_numpy("np.dot", small(2, 3), small(2, 3, 2)),
        reference=of_numpy("np.tensordot", axes=(-1, -2)).reference,
    ),
    of_numpy("np.einsum", small(2, 3), small(3), f=lambda f, a, b: f("ij,j", a, b, optimize=True)),
    of_numpy(
        "np.einsum:lists",
        small(2, 2, 3),
        small(3, 2),
        f=lambda f, a, b: f(a, [..., 0, 30], b, [30, 1], [1, ..., 0]),
    ),
    of_numpy("np.einsum:implicit lists", small(2, 3), f=lambda f, a: f(a, [27, 2])),
    of_numpy("np.linalg.multi_dot", small(2), small(2, 2), f=lambda f, a, B: f([a, B, B])),
    of_numpy("np.linalg.solve", spread(2, 3, 3), normal(3)),
    of_numpy("np.linalg.inv", spread(3, 3)),
    of_numpy("np.linalg.det", 0.6 * spread(2, 3, 3)),
    of_numpy("np.linalg.det:rank 2", np.arange(9.0).reshape(3, 3) / 8),
    of_numpy("np.linalg.det:rank 1", np.outer([1, 0.5, -0.5], [0.5, 1, 0.25])),
    of_numpy("np.linalg.slogdet", -spread(2, 3, 3), then=lambda y: y.sign * y.logabsdet),
    of_numpy("np.linalg.cholesky", spread(2, 3, 3)),
    of_numpy("np.linalg.cholesky", spread(3, 3), upper=True),
    of_numpy("np.linalg.eigvalsh", spread(2, 3, 3)),
    of_numpy("np.linalg.svdvals", spread(2, 2, 3)),
    of_numpy("np.linalg.svd", spread(3, 2), compute_uv=False),
    of_numpy("np.linalg.qr", spread(3, 2), mode="r"),
    of_numpy("np.linalg.pinv", spread(3, 2), rcond=1e-6),
    of_numpy("np.linalg.pinv", spread(2, 2, 3)),
    of_numpy("np.linalg.lstsq", spread(4, 2), small(4), then=lambda y: (*y[:2], y[3])),
    of_numpy("np.linalg.lstsq", spread(2, 3), small(2, 2), then=lambda y: y[0]),
]
ROWS += [of_numpy("np.linalg.matrix_power", 0.4 * spread(2, 2), args=(n,)) for n in (5, 2)]
ROWS.append(of_numpy("np.linalg.matrix_power", spread(2, 2, 2), args=(-3,)))
ROWS += [of_numpy("np.linalg.qr", spread(*shape)) for shape in [(2, 3, 3), (3, 2), (2, 3)]]


def projections(V, count):
    """The projection onto each of the first columns, and onto the others. These are unique."""
    parts = [V[..., i : i + 1] for i in range(count)] + [V[..., count:]] * (V.shape[-1] > count)
    return [part @ part.conj().swapaxes(-2, -1) for part in parts]


def of_svd(y):
    (U, s, Vh), k = y, y.S.shape[-1]
    return [
        s,
        U[..., :1] @ Vh[..., :1, :],
        *projections(U, k),
        *projections(Vh.swapaxes(-2, -1), k),
    ]


for shape, UPLO in [((3, 3), "L"), ((2, 2, 2), "U")]:
    ROWS.append(
        of_numpy(
            "np.linalg.eigh",
            spread(*shape),
            UPLO=UPLO,
            then=lambda y: [y[0], *projections(y[1], 2)],
        )
    )
for shape, full in [
    ((2, 2, 2), True),
    ((3, 2), False),
    ((2, 3), False),
    ((4, 2), True),
    ((2, 4), True),
]:
    ROWS.append(of_numpy("np.linalg.svd", spread(*shape), full_matrices=full, then=of_svd))
ROWS.append(
    of_numpy(
        "np.linalg.qr", spread(4, 2), mode="complete", then=lambda y: [y.R, *projections(y.Q, 2)]
    )
)

ROWS += [
    of_numpy("np.linalg.norm", normal(4), ord=p) for p in (None, 1, 2, 3, 4, -1.5, np.inf, -np.inf)
]
ROWS += [
    of_numpy("np.linalg.norm", spread(3, 2), ord=p)
    for p in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
]
ROWS += [
    of_numpy("np.linalg.norm", normal(2, 3, 2)),
    of_numpy("np.linalg.norm", normal(2, 3), ord=3, axis=0, keepdims=True),
    of_numpy("np.linalg.norm", normal(2, 3, 2), ord=1, axis=(2, 0), keepdims=True),
]

for options in [
    {},
    {"lower": True},
    {"trans": "T", "unit_diagonal": True},
    {"trans": "C", "lower": True},
]:
    ROWS.append(
        Row(
            f"solve_triangular:{options}",
            lambda A, b, options=options: F.solve_triangular(A, b, **options),
            lambda A, b, options=options: scipy.linalg.solve_triangular(A, b, **options),
            None,
            [spread(3, 3), normal(3, 2) if options else normal(3)],
            opaque="SolveTriangular",
        )
    )


def transform(name, *shape, **options):
    """A row of `np.fft`, with a complex input if the transform takes one."""
    if name.startswith(("rfft", "ihfft")):
        return of_numpy(f"np.fft.{name}", small(*shape), row={"real_only": True}, **options)
    case = f"np.fft.{name}:{shape}{options or ''}"
    return of_numpy(case, small(*shape), small(*shape), f=lambda f, a, b: f(a + 1j * b, **options))


for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    ROWS += [
        transform(name, 4),
        transform(name, 2, 3, n=5, axis=0, norm="ortho"),
        transform(name, 2, 5, n=3, norm="forward"),
    ]
for name in ("fft", "ifft", "rfft", "irfft"):
    ROWS += [
        transform(f"{name}2", 2, 3),
        transform(f"{name}n", 2, 2, 2, norm="ortho"),
        transform(f"{name}n", 3, 2, 2, s=(3, 2), axes=(2, 0)),
    ]
for name in ("fftshift", "ifftshift"):
    ROWS += [of_numpy(f"np.fft.{name}", normal(3, 4), axes=axes) for axes in (None, 0)]

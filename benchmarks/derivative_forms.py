"""The derivative workloads in each library. A peer gets several forms, and its fastest counts.

Each form is a function of the weights and the input.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.derivative_problems import network, pendulum, python_scan, rosenbrock

Forms = dict[str, dict[str, Callable[..., Any]]]


def with_dezero() -> Forms:
    import numpy as np

    import dezero
    import dezero.functions as F

    net = partial(network, F.tanh)

    def output(W: Any, Ws: Any, x: Any) -> Any:
        return net([Ws[0], W, Ws[2]], x)[0]

    forms = {
        "jacobian": lambda Ws, x: dezero.jacobian(partial(net, Ws))(x),
        "hessian": lambda Ws, x: dezero.hessian(rosenbrock)(x),
        "persample": lambda Ws, xs: dezero.vmap(dezero.gradient(output), (None, None, 0))(
            Ws[1], Ws, xs
        ),
        "laplacian": lambda Ws, xs: dezero.vmap(dezero.laplacian(lambda x: net(Ws, x)[0]))(xs),
        "order7": lambda Ws, xs: dezero.jet(partial(net, Ws), xs, np.ones(xs.shape), 7)[7],
        "pendulum": lambda Ws, x, **options: dezero.gradient(
            partial(pendulum, dezero.scan, F.sin, Ws[0], **options)
        )(x),
    }
    return {name: {"": form} for name, form in forms.items()}


def _with_transformations(xp: Any, t: Any, jvp: Callable[..., Any]) -> Forms:
    """The forms that `torch.func` and JAX share. `t` has their transformations."""
    net = partial(network, xp.tanh)

    def scalar(Ws: Any, x: Any) -> Any:
        return net(Ws, x)[0]

    def persample(Ws: Any, xs: Any) -> Any:
        return t.vmap(lambda x: t.grad(lambda W: scalar([Ws[0], W, Ws[2]], x))(Ws[1]))(xs)

    def by_hessian(Ws: Any, xs: Any) -> Any:
        return t.vmap(lambda x: t.jacfwd(t.grad(partial(scalar, Ws)))(x).diagonal().sum())(xs)

    def by_reverse_hessian(Ws: Any, xs: Any) -> Any:
        return t.vmap(lambda x: t.jacrev(t.grad(partial(scalar, Ws)))(x).diagonal().sum())(xs)

    def by_directions(Ws: Any, xs: Any) -> Any:
        def second(x: Any, v: Any) -> Any:
            return jvp(lambda x: jvp(partial(scalar, Ws), x, v), x, v)

        units = xp.eye(xs.shape[1], dtype=xs.dtype)
        return t.vmap(lambda x: t.vmap(partial(second, x))(units).sum())(xs)

    def nested(differentiate: Callable[..., Any], Ws: Any, xs: Any) -> Any:
        f = partial(net, Ws)
        for _ in range(7):
            f = partial(differentiate, f)
        return f(xs)

    return {
        "jacobian": {
            name: lambda Ws, x, name=name: getattr(t, name)(partial(net, Ws))(x)
            for name in ("jacrev", "jacfwd")
        },
        "hessian": {
            f"{name}(grad)": lambda Ws, x, name=name: getattr(t, name)(t.grad(rosenbrock))(x)
            for name in ("jacrev", "jacfwd")
        },
        "persample": {"vmap(grad)": persample},
        "laplacian": {
            "jacfwd(grad)": by_hessian,
            "jacrev(grad)": by_reverse_hessian,
            "jvp(jvp)": by_directions,
        },
        "order7": {
            "nested jvp": partial(nested, lambda f, x: jvp(f, x, xp.ones_like(x))),
            "nested grad": partial(nested, lambda f, x: t.grad(lambda x: f(x).sum())(x)),
        },
    }


def with_torch() -> Forms:
    import torch

    forms = _with_transformations(
        torch, torch.func, lambda f, x, v: torch.func.jvp(f, (x,), (v,))[1]
    )
    gradient = torch.func.grad(partial(pendulum, python_scan, torch.sin), argnums=1)
    forms["pendulum"] = {"Python loop": lambda Ws, x: gradient(Ws[0], x)}
    return forms


def with_torch_compile() -> Forms:
    import torch
    from torch._higher_order_ops import scan

    def scan_for(step: Callable[..., Any], state: Any, length: int) -> Any:
        """PyTorch's scan needs an input and an output, and no two tensors that share memory."""
        xs = torch.zeros(length, dtype=torch.float64)
        return scan(lambda state, x: (step(state, None)[0], x.clone()), state, xs)

    @torch.compile(fullgraph=True)
    def swing(omega: Any, x: Any) -> Any:
        return pendulum(scan_for, torch.sin, omega, [x[0].clone(), x[1].clone()])

    def through_scan(Ws: Any, x: Any) -> Any:  # torch.func.grad fails on a scan
        omega, x = (a.detach().requires_grad_() for a in (Ws[0], x))
        return torch.autograd.grad(swing(omega, x), x)[0]

    # On nested jvp it crashes, or compiles for many minutes.
    forms = {
        workload: {name: torch.compile(f) for name, f in eager.items() if "jvp" not in name}
        for workload, eager in with_torch().items()
    }
    return forms | {"pendulum": {"scan": through_scan}}


def with_jax() -> Forms:
    import jax
    import jax.numpy as jnp
    from jax.experimental.jet import jet

    jax.config.update("jax_enable_x64", True)
    forms = _with_transformations(jnp, jax, lambda f, x, v: jax.jvp(f, (x,), (v,))[1])

    def along(Ws: Any, x: Any, v: Any, order: int) -> Any:
        return jet(partial(network, jnp.tanh, Ws), (x,), ([v, *[0 * v] * (order - 1)],))[1][-1]

    forms["order7"]["jet"] = lambda Ws, xs: along(Ws, xs, jnp.ones_like(xs), 7)
    forms["laplacian"]["jet"] = lambda Ws, xs: jax.vmap(
        lambda x: jax.vmap(lambda v: along(Ws, x, v, 2))(jnp.eye(len(x))).sum()
    )(xs)

    def through_scan(unroll: int, Ws: Any, x: Any) -> Any:
        return jax.grad(partial(pendulum, partial(jax.lax.scan, unroll=unroll), jnp.sin, Ws[0]))(x)

    forms["pendulum"] = {f"scan, unroll={n}": partial(through_scan, n) for n in (1, 2, 4, 8, 16)}
    return forms

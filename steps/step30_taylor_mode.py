# %% [markdown]
# # 30. Taylor mode
#
# Some problems need derivatives of a high order. For example, the equation of a bending beam
# contains a fourth derivative, and some solvers of differential equations use ten or more. In this
# chapter you will learn why repeated backward passes are too expensive for this, and how Taylor
# mode computes all orders together. You need chapter 2 (dual numbers) and chapter 16 (higher-order
# derivatives).
#
# Our example is $f(x) = e^{x e^x}$. It has only three operations. We write it with `np.exp`, which
# also accepts Variables and records a graph. The derivative of order $n$ is written $f^{(n)}$. At 0
# it has a known formula, with $0^0 = 1$, which we use to check every result:
#
# $$f^{(n)}(0) = \sum_{k=0}^{n} \binom{n}{k}\, k^{\,n-k}.$$

# %%
import math

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero


def f(x):
    return np.exp(x * np.exp(x))


exact = [float(sum(math.comb(n, k) * k ** (n - k) for k in range(n + 1))) for n in range(21)]
print("derivatives of order 0 to 6:", exact[:7])

# %% [markdown]
# ## Repeated backward passes
#
# Chapter 16 gives a method: differentiate the gradient, then differentiate that result, and so on.
# To measure the work, we count the Functions in the graph of each derivative.


# %%
def graph_size(y):
    seen, waiting = set(), [y.creator]
    while waiting:
        function = waiting.pop()
        if function is not None and function not in seen:
            seen.add(function)
            waiting += [x.creator for x in function.inputs]
    return len(seen)


x = dezero.Variable(0.0)
y, nested, nested_sizes = f(x), [], {}
for order in range(1, 11):
    (y,) = dezero.grad(y, [x], create_graph=True)
    nested.append(float(y))
    nested_sizes[order] = graph_size(y)
    print(f"order {order:2}: {nested[-1]:9.0f}   from {nested_sizes[order]:6,} Functions")

# %% [markdown]
# The values are correct, but each order needs about 2.5 times as many Functions as the order
# before. The cost grows exponentially. At this rate, order 20 would need hundreds of millions of
# Functions.
#
# The cause is the product rule. It turns each product into two products, and the next pass doubles
# both again:
#
# $$(ab)' = a'b + ab', \qquad (ab)'' = a''b + a'b' + a'b' + ab''.$$
#
# The term $a'b'$ appears twice, and the engine does not know that the two are equal. At order $n$
# there are $2^n$ terms, but only $n + 1$ different ones. We need a method that computes each
# different term once.
#
# ## Arithmetic on Taylor series
#
# A dual number holds a value and its first derivative. We extend this to more orders. Let the input
# depend on a new variable $t$, as $x + t$. Then every intermediate result is a function of $t$, and
# has a **Taylor series**:
#
# $$a(t) = a_0 + a_1 t + a_2 t^2 + \dots, \qquad a_k = \frac{a^{(k)}(0)}{k!}.$$
#
# The numbers $a_k$ are the **Taylor coefficients**. We keep them up to a chosen order $K$, and drop
# the rest. The input $x + t$ has the coefficients $x, 1, 0, 0, \dots$ Each operation needs a rule
# that gives the coefficients of its output from those of its inputs. This method is **Taylor-mode
# automatic differentiation**. With $K = 1$, it is the forward mode of chapter 2.
#
# **The product.** Multiply the two polynomials, and collect the terms that contain $t^k$. The
# result is called the **Cauchy product**:
#
# $$y = ab \quad\Longrightarrow\quad y_k = \sum_{j=0}^{k} a_j\, b_{k-j}.$$
#
# **The exponential.** If $y = e^a$, the chain rule gives $y' = a' y$. The right side is a product,
# and we have a rule for products. The derivative of the term $a_j t^j$ is $j\, a_j t^{j-1}$.
# Compare the coefficients of $t^{k-1}$ on both sides:
#
# $$y_0 = e^{a_0}, \qquad k\, y_k = \sum_{j=1}^{k} j\, a_j\, y_{k-j}.$$
#
# The sum contains only $y_0$ to $y_{k-1}$, so we can compute the coefficients one after another.


# %%
class Series:
    terms = 0  # counts the terms of all the sums below

    def __init__(self, coefficients):
        self.coefficients = coefficients

    def __mul__(self, other):
        a, b, y = self.coefficients, other.coefficients, []
        for k in range(len(a)):
            y.append(sum(a[j] * b[k - j] for j in range(k + 1)))
            Series.terms += k + 1
        return Series(y)

    def exp(self):  # np.exp(series) calls this method
        a = self.coefficients
        y = [math.exp(a[0])]
        for k in range(1, len(a)):
            y.append(sum(j * a[j] * y[k - j] for j in range(1, k + 1)) / k)
            Series.terms += k
        return Series(y)


def derivatives(f, x, order):
    y = f(Series([x, 1.0] + [0.0] * (order - 1)))
    return [math.factorial(k) * y_k for k, y_k in enumerate(y.coefficients)]


ours = derivatives(f, 0.0, 20)
terms = Series.terms
print(f"order 20: {ours[20]:.10e}, from {terms} terms")
print(f"formula:  {exact[20]:.10e}")

# %% [markdown]
# One call of `f` gave all the derivatives up to order 20, with a few hundred terms. Coefficient $k$
# needs about $k$ terms, so each operation needs about $K^2/2$ in total. The cost is now quadratic
# in the order. No finite difference is involved, so the only errors come from rounding.
#
# Notice the last line of `derivatives`. A coefficient is not a derivative until you multiply it by
# $k!$.
#
# ## dezero.jet
#
# `dezero.jet(f, x, v, order)` does this with dezero's operations. It returns the derivatives of
# $f(x + tv)$ with respect to $t$ at $t = 0$, from order 0 to `order`. They are already multiplied
# by $k!$. The direction $v$ has the shape of $x$; for a function of one number, use $v = 1$. JAX
# has this method as `jax.experimental.jet`.

# %%
packaged = dezero.jet(f, 0.0, 1.0, 20)
jet_sizes = {order: graph_size(dezero.jet(f, x, 1.0, order)[-1]) for order in range(1, 21)}
print(f"order 20: {packaged[20]:.10e}, from {jet_sizes[20]} Functions")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
left.semilogy(list(nested_sizes), list(nested_sizes.values()), "o-", label="repeated backward")
left.semilogy(list(jet_sizes), list(jet_sizes.values()), "o-", label="Taylor mode")
left.set(title="Cost", xlabel="order", ylabel="Functions in the graph", xticks=[1, 5, 10, 15, 20])
left.legend()

points = np.linspace(-2, 1, 200)
coefficients = [packaged[k] / math.factorial(k) for k in range(21)]
right.plot(points, f(points), color="lightgray", linewidth=6, label="f")
for order, color in [(2, "tab:green"), (6, "tab:purple"), (20, "tab:red")]:
    polynomial = np.polynomial.Polynomial(coefficients[: order + 1])
    right.plot(points, polynomial(points), color=color, label=f"order {order}")
right.set(title="Taylor polynomials at 0", xlabel="x", ylim=(0, 6))
right.legend(loc="upper center")
show(figure, "step30_taylor")

# %% [markdown]
# The left panel has a logarithmic axis, so exponential growth is a straight line. The two methods
# cost about the same at orders 1 and 2. After that, Taylor mode is cheaper. The right panel uses
# the derivatives at the single point 0 to rebuild $f$. A higher order follows $f$ over a wider
# interval.
#
# ## Training with a high derivative
#
# If $f$ uses a Variable, then the results of `jet` are Variables with a graph. So a loss can
# contain them, as in chapter 18, and one backward pass gives its gradient. For $u(x) = \sin(wx)$,
# the fourth derivative with respect to $x$ is $w^4 \sin(wx)$. We compute it at five points
# together, and then differentiate the sum with respect to $w$.

# %%
w, xs = dezero.Variable(1.5), np.linspace(0, 2, 5)
fourth = dezero.jet(lambda x: np.sin(w * x), xs, np.ones(5), 4)[4]
fourth.sum().backward()
exact_gw = np.sum(4 * 1.5**3 * np.sin(1.5 * xs) + 1.5**4 * xs * np.cos(1.5 * xs))
print(f"gradient with respect to w: {w.grad:.6f}    formula: {exact_gw:.6f}")

# %% [markdown]
# Like forward mode, one call of `jet` follows one direction $v$. That was enough here, because each
# output depends on only one of the five points. It does not give all the partial derivatives of a
# function of many inputs. For the gradient of a loss with respect to many weights, reverse mode is
# still the best method.
#
# One combination of directions is common in physics: the **Laplacian**, which is the sum of the
# second derivatives with respect to each input. `dezero.laplacian` computes it in forward mode,
# without building the whole Hessian (chapter 17). For $\sum_i x_i^4$, it must give
# $12 \sum_i x_i^2$.

# %%
laplacian = dezero.laplacian(lambda x: np.sum(x**4))(xs)
print(f"Laplacian: {laplacian:.1f}    formula: {12 * np.sum(xs**2):.1f}")

assert np.allclose(nested, exact[1:11], rtol=1e-12)
assert np.allclose(ours, exact, rtol=1e-12) and np.allclose(packaged, exact, rtol=1e-12)
assert all(nested_sizes[k + 1] > 2 * nested_sizes[k] for k in range(1, 10))  # exponential
assert terms == 21 * 22 // 2 + 2 * (20 * 21 // 2)  # one product and two exponentials
assert jet_sizes[20] < 4 * jet_sizes[10] < nested_sizes[10] / 10  # at most quadratic
assert np.allclose(fourth.data, 1.5**4 * np.sin(1.5 * xs)) and np.isclose(w.grad.data, exact_gw)
assert np.isclose(laplacian, 12 * np.sum(xs**2))

# %% [markdown]
# ## Summary
#
# - The cost of repeated backward passes grows exponentially with the order, because they compute
#   equal terms many times.
# - Taylor mode passes a truncated Taylor series through each operation. A product or an exponential
#   then needs about $K^2/2$ terms for all orders up to $K$.
# - The derivative of order $k$ is $k!$ times coefficient $k$.
# - `dezero.jet` gives the derivatives along one direction. They can be part of a loss.
#
# ## Exercises
#
# - `exercises/ex30_a_direction.py`: predict what `jet` returns, and what the coefficients are.
# - `exercises/ex30_b_quotient.py`: write the Taylor rules of a quotient and of the logarithm.
#
# ## Further reading
#
# - The manual on [Taylor mode](../docs/transformations.md#taylor-mode).
# - [taylor.py](../dezero/calculus/taylor.py) derives the rule of each elementwise operation from
#   its `backward`, as we derived the rule of the exponential from $y' = a'y$.
# - R. L. Graham, D. E. Knuth and O. Patashnik, *Concrete Mathematics*, 1989. Its chapter on
#   generating functions teaches arithmetic on power series.

"""Gradient descent and Newton's method on the Rosenbrock function, whose minimum is at (1, 1)."""

import matplotlib.pyplot as plt
import numpy as np

from buildtrack.drawing import save

START = np.array([-1.2, 1.0])


def rosenbrock(a, b):
    return (1 - a) ** 2 + 100 * (b - a**2) ** 2


def gradient(y, xs, create_graph=False):
    for x in xs:
        x.cleargrad()
    y.backward(create_graph=create_graph)
    return [x.grad for x in xs]


def descent_step(xs):
    return 0.001 * np.array([g.data for g in gradient(rosenbrock(*xs), xs)])


def newton_step(xs):
    first = gradient(rosenbrock(*xs), xs, create_graph=True)
    hessian = [[h.data for h in gradient(g, xs)] for g in first]
    return np.linalg.solve(hessian, [g.data for g in first])


def check(exam):
    dz = exam.package

    def path(step, count):
        points = [START]
        for _ in range(count):
            points.append(points[-1] - step([dz.Variable(x) for x in points[-1]]))
        return np.array(points)

    exam.part("Newton's method")
    paths = {"Gradient descent": path(descent_step, 1000), "Newton's method": path(newton_step, 7)}

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    a, b = np.meshgrid(np.linspace(-2, 2, 300), np.linspace(-3.5, 3, 300))
    left.contour(a, b, rosenbrock(a, b), np.logspace(0, 3.5, 8), colors="0.8", linewidths=0.8)
    for name, points in paths.items():
        distance, steps = np.linalg.norm(points - 1, axis=1), len(points) - 1
        print(f"{name}: after {steps} steps, the distance to the minimum is {distance[-1]:.1e}")
        left.plot(*points.T, ".-", label=f"{name}, {steps} steps")
        right.loglog(np.arange(1, steps + 1), np.maximum(distance[1:], 1e-16), ".-")
    left.plot(1, 1, "k*", markersize=12, label="The minimum")
    left.set(xlabel="a", ylabel="b", title="Paths on the Rosenbrock function")
    left.legend(loc="upper center", fontsize=8)
    right.set(xlabel="step", title="Distance to the minimum")
    save(exam, figure, "newton")

    exam.require(
        np.allclose(paths["Newton's method"][-1], 1, rtol=0, atol=1e-8),
        "Newton's method did not reach (1, 1). Look at the second derivatives of scalars.",
    )

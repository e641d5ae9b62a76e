import numpy as np

import dezero.functions as F
from dezero import Variable, grad

HINTS = [
    "Differentiate the formula with respect to t, on paper, and set t = t0.",
    "The network's term has the value 0 at t0. What is its derivative there?",
    "The derivative of its factor must be zero at t0 too. The chapter used a square.",
]


def check(exam):
    candidate = exam.function("candidate")
    t0, u0, v0, a = exam.rng.uniform(0.5, 1.5, 4).tolist()

    def at_start(height):
        t = Variable(np.array([[t0]]))
        u = candidate(lambda t: height * F.exp(a * t), t, t0, u0, v0)
        exam.require(
            isinstance(u, Variable), "`candidate` should return a Variable, computed from t."
        )
        (velocity,) = grad(u, t, create_graph=True)
        return u.sum(), velocity.sum(), grad(velocity, t)[0].sum()

    exam.stage("position")
    position, velocity, acceleration = at_start(1.0)
    exam.same(position, u0, "The position at t0")
    exam.stage("velocity")
    exam.same(
        velocity,
        v0,
        "The velocity at t0",
        {
            "The network's value at t0 is added to the velocity. The derivative of its factor must"
            " be zero there.": v0 + np.exp(a * t0),
            "The initial velocity is zero. The term with v0 is missing.": 0.0,
        },
    )
    exam.stage("freedom")
    exam.require(
        abs(float(acceleration - at_start(2.0)[2])) > 1e-6,
        "Both conditions hold, but the network cannot change the acceleration at t0. The equation"
        " must determine that.",
    )


UNTOUCHED = "bdc0171ee275"

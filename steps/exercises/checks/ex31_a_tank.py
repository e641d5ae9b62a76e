import numpy as np

from dezero import Variable

HINTS = [
    "Which value does one step pass to the next? Which value is different in each step?",
    "step(carry, x) returns (new carry, output), and scan returns (last carry, all outputs).",
    "Use np.minimum(keep * level + amount, capacity), and dezero.scan(step, 0.0, rain)[1].",
]


def reference(keep, capacity, rain):
    levels = [0.0]
    for amount in rain:
        levels.append(min(keep * levels[-1] + amount, capacity))
    return np.array(levels[1:])


def graph_size(y):
    seen, waiting = set(), [y.creator]
    while waiting:
        f = waiting.pop()
        if f is not None and f not in seen:
            seen.add(f)
            waiting += [x.creator for x in f.inputs]
    return len(seen)


def check(exam):
    tank = exam.function("tank")

    def inputs(steps=8):
        keep, capacity = exam.rng.uniform([0.5, 2], [0.8, 2.5])
        rain = exam.rng.uniform(0.1, 0.3, steps)
        rain[2] += 3  # overflows, after which the level falls again
        return np.array(keep), np.array(capacity), rain

    mistakes = {
        "That is the last carry. The levels are the second result of scan.": lambda *case: (
            reference(*case)[-1]
        ),
        "Each output is the level before the step. Return the new level.": lambda *case: np.append(
            0, reference(*case)[:-1]
        ),
        "The tank never overflows.": lambda keep, _, rain: reference(keep, np.inf, rain),
        "You limit the output, but the carry keeps the extra water.": lambda keep, capacity, rain: (
            np.minimum(reference(keep, np.inf, rain), capacity)
        ),
    }
    branch = "A step cannot use `if`, min or float on a value. Use np.minimum or np.where."
    exam.if_raised(TypeError, branch, "np.where")
    no_inputs = "The carry or x is None. Give scan the first level, and the rain as its xs."
    exam.if_raised(TypeError, no_inputs, "NoneType")
    exam.stage("runs")
    exam.require(
        not isinstance(tank(*map(Variable, inputs())), tuple),
        "scan returns a pair: the last carry and all the outputs. Return only the outputs.",
    )
    exam.values(tank, reference, inputs, mistakes, variables=True)
    exam.derivatives(tank, inputs, order=1)

    exam.stage("size of the graph")
    short, long = (graph_size(tank(*map(Variable, inputs(steps)))) for steps in (8, 40))
    exam.require(
        long <= short,
        f"The graph has {short} Functions for 8 steps, and {long} for 40, so the loop is "
        "unrolled. Let dezero.scan repeat the step.",
    )


UNTOUCHED = "b29dd483e63d"

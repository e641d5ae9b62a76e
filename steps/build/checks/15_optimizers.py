import numpy as np

HINTS = [
    "`model.params()` may be a generator, which can be read only once. Store `list(params)`.",
    "An update is not part of the graph. Read `p.grad.data`, and change `p.data`.",
    "Adam needs an m and a v for each parameter, which last from one update to the next. Keep them "
    "in a dictionary or a list. Add 1 to t before you use it, and store m and v without the bias "
    "correction.",
]


def adam(p, gs, lr=0.001, beta1=0.9, beta2=0.999, eps=1e-8, *, corrected=True, eps_inside=False):
    """The parameter after the gradients gs. Each moving average is written as a weighted sum."""
    for t in range(1, len(gs) + 1):
        m = sum((1 - beta1) * beta1**k * g for k, g in enumerate(gs[:t][::-1]))
        v = sum((1 - beta2) * beta2**k * g**2 for k, g in enumerate(gs[:t][::-1]))
        if corrected:
            m, v = m / (1 - beta1**t), v / (1 - beta2**t)
        p = p - lr * m / (np.sqrt(v + eps) if eps_inside else np.sqrt(v) + eps)
    return p


def check(exam):
    exam.begin("SGD", "Adam")
    Parameter = exam.get("Parameter")

    def follows(name, options, formula, mistakes, count=1):
        """Take four steps with `count` parameters, and one more that never has a gradient."""
        starts, gradients = exam.numbers(count, 3), exam.rng.normal(size=(count, 4, 3))
        ps, unused = [Parameter(start.copy()) for start in starts], Parameter(np.ones(3))
        exam.if_raised("NoneType", "Skip a parameter whose `grad` is None.")
        optimizer = exam.get(name)((p for p in [unused, *ps]), **options)
        exam.get(f"{name}.update")
        for t in range(1, 5):
            for p, gs in zip(ps, gradients):
                p.cleargrad()
                (p * gs[t - 1]).backward()
            optimizer.update()
            for p, start, gs in zip(ps, starts, gradients[:, :t]):
                exam.require(
                    isinstance(p.data, np.ndarray) and p.data.dtype != object,
                    "After an update, `p.data` is not an array of numbers. `p.grad` is a Variable, "
                    "so compute with `p.grad.data`.",
                )
                unchanged = (
                    "The parameter did not change. Change `p.data`: assigning to `p` changes only "
                    "a local name."
                    if t == 1
                    else "Only the first update had an effect. `params` may be a generator, which "
                    "can be read only once. Store `list(params)`."
                )
                wrong = {text: f(start, gs) for text, f in mistakes.items()}
                exam.same(
                    p.data,
                    formula(start, gs),
                    f"A parameter after update {t} of {name}",
                    {unchanged: formula(start, gs[:-1]), **wrong},
                    otherwise="One parameter is updated correctly, but two are not. Each needs its "
                    "own state, and t should grow by 1 per update, not per parameter."
                    * (count > 1),
                )
        exam.same(unused.data, np.ones(3), "A parameter without a gradient")

    exam.part("SGD", at="SGD.update")
    lr = float(exam.numbers()) / 10
    uphill = {"The step goes up the gradient. Subtract it.": lambda p, gs: p + lr * gs.sum(0)}
    follows("SGD", {"lr": lr}, lambda p, gs: p - lr * gs.sum(0), uphill)
    follows("SGD", {}, lambda p, gs: p - 0.01 * gs.sum(0), {}, count=1)

    for part, options, count in [
        ("Adam", {"lr": lr}, 1),
        ("Adam with other settings", {"lr": lr, "beta1": 0.7, "beta2": 0.8, "eps": 0.1}, 1),
        ("Adam with its default settings", {}, 1),
        ("Adam with two parameters", {"lr": lr}, 2),
    ]:
        exam.part(part, at="Adam.update")

        def formula(p, gs, options=options, **mistake):
            return adam(p, gs, **options, **mistake)

        def forgetful(p, gs, formula=formula):
            return p + sum(formula(0, g[None]) for g in gs)

        mistakes = {
            "The bias correction is missing.": lambda p, gs, f=formula: f(p, gs, corrected=False),
            "Add eps after the square root.": lambda p, gs, f=formula: f(p, gs, eps_inside=True),
            "m, v and t start again at every update. Store their new values.": forgetful,
        }
        follows("Adam", options, formula, mistakes, count)

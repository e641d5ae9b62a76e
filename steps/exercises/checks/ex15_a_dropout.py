import dezero

HINTS = [
    "A comparison of arrays gives a mask. In a product, True is 1 and False is 0.",
    "What fraction of the elements is kept? Divide by it.",
    "In training, return x * (draws >= ratio) / (1 - ratio). Otherwise return x.",
]


def dropped(x, ratio, draws):
    return x * (draws >= ratio) / (1 - ratio)


def check(exam):
    f = exam.function("dropout")

    def inputs():
        return exam.rng.normal(size=(3, 5)), exam.rng.uniform(0.2, 0.4), exam.rng.random((3, 5))

    def on_variable(x, ratio, draws):
        return f(dezero.Variable(x), ratio, draws)

    exam.values(
        on_variable,
        dropped,
        inputs,
        {
            "The kept elements are not scaled up, so "
            "the mean is smaller than in test mode.": lambda x, r, d: x * (d >= r),
            "`ratio` is the fraction that is dropped. "
            "Divide by the fraction that is kept.": lambda x, r, d: x * (d >= r) / r,
            "You keep the elements that should be dropped.": lambda x, r, d: x * (d < r) / (1 - r),
        },
        what="The result",
    )
    x, ratio, draws = inputs()
    exam.derivatives(lambda x: f(x, ratio, draws), lambda: (x,), order=1)
    with dezero.no_grad():
        exam.values(
            on_variable,
            dropped,
            inputs,
            {"`no_grad` must not turn dropout off.": lambda x, r, d: x},
            stage="without a graph",
            what="The result",
        )
    with dezero.test_mode():
        exam.values(
            on_variable,
            lambda x, r, d: x,
            inputs,
            {
                "You still drop in test mode. Look at `dezero.Config.train`.": dropped,
                "The scaling was done in training. Test mode needs none.": lambda x, r, d: (
                    x * (1 - r)
                ),
            },
            stage="test mode",
            what="The result",
        )


UNTOUCHED = "b4e3778985d6"

import numpy as np

HINTS = [
    "Only log needs a new Function. The other two can be written with operations that you have.",
    "Take the maximum from `x.data`, with `axis=1, keepdims=True`, and subtract it from the "
    "Variable x. The sum needs the same two arguments.",
    "`log_p[np.arange(n), t]` selects the element of each row that belongs to its label. Sum "
    "these, divide by n, and change the sign.",
]


def log_softmax(x, axis=1):
    return x - np.logaddexp.reduce(x, axis=axis, keepdims=True)


def check(exam):
    exam.begin("log", "log_softmax", "softmax_cross_entropy")
    exam.part("log")
    exam.operation("`log(x)`", exam.get("log"), np.log, exam.numbers(3), at="log")

    exam.part("log_softmax")
    rows = "Take the maximum and the sum along each row, with `axis=1, keepdims=True`."
    exam.if_raised("broadcast", rows)
    f = exam.get("log_softmax")
    for p in [exam.rng.normal(size=(3, 3)), exam.rng.normal(size=(2, 4))]:
        z = p - p.max(axis=1, keepdims=True)
        wrong = {
            f"The sum goes along the columns. {rows}": z - np.log(np.exp(z).sum(axis=0)),
            f"The sums of the rows are broadcast as a row. {rows}": (
                z - np.log(np.exp(z).sum(axis=1)) if len(p) == 3 else None
            ),
            f"The columns are normalized, not the rows. {rows}": log_softmax(p, 0),
            f"The whole array is normalized, not each row. {rows}": log_softmax(p, (0, 1)),
            f"One sum is taken over the whole array. {rows}": z - np.log(np.exp(z).sum()),
            "That is the softmax. Return its logarithm.": np.exp(log_softmax(p)),
        }
        exam.operation("`log_softmax(x)`", f, log_softmax, p, at="log_softmax", values=wrong)

    exam.part("softmax_cross_entropy")
    loss, text = exam.get("softmax_cross_entropy"), "`softmax_cross_entropy(x, t)`"
    p, t = exam.rng.normal(size=(4, 3)), exam.rng.permutation([0, 1, 2, 2])

    def formula(x):
        return -np.mean(log_softmax(x)[np.arange(4), t])

    wrong = {
        "That is the sum over the samples. Take the mean.": 4 * formula(p),
        "The sign is wrong. The loss is minus the log probability.": -formula(p),
        "`[:, t]` selects whole columns. Use `[np.arange(n), t]`.": -log_softmax(p)[:, t].sum() / 4,
        "`[t]` selects whole rows. Use `[np.arange(n), t]`.": -log_softmax(p)[t].sum() / 4,
    }
    at = "softmax_cross_entropy"
    exam.operation(text, lambda x: loss(x, t), formula, p, at=at, values=wrong)

    one_hot = np.eye(3)[t]
    for part, scores, advice in [
        ("large scores", p + 1000, "exp overflows. Subtract the maximum before you call it."),
        (
            "rows of very different sizes",
            p + np.array([[1000], [-1000], [0], [0]]),
            "A whole row underflows to 0. Subtract from each row its own maximum.",
        ),
        (
            "a very wrong prediction",
            p - 1000 * one_hot,
            "A probability underflows to 0, so its logarithm is lost. Do not compute the softmax "
            "and then its log, and do not clip it. Use `z - log(sum(exp(z)))`.",
        ),
    ]:
        exam.part(part, at="log_softmax")
        x, what = exam.variable(scores), "`log_softmax(x)`"
        exam.same(exam.data(f(x), what), log_softmax(scores), what, otherwise=advice)
        exam.look_at(at)
        y = loss(x, t)
        exam.same(exam.data(y, text), formula(scores), text, otherwise=advice)
        y.backward()
        gradient = (np.exp(log_softmax(scores)) - one_hot) / 4
        exam.same_grad(x, gradient, f"the gradient of {text}", otherwise=advice)

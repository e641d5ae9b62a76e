import numpy as np

from dezero import Variable

HINTS = [
    "Write out x + b for n = 2 and m = 3. How often does x[0] appear in it?",
    "A mean is a sum divided by the number of elements, n * m. And x[0] is multiplied "
    "once by each element of b.",
]


def in_sum(n, m):
    x, b = Variable(np.zeros((n, 1))), Variable(np.zeros(m))
    (x + b).sum().backward()
    return x.grad.data[0, 0], b.grad.data[0]


def in_mean(n, b):
    x = Variable(np.zeros((n, 1)))
    (x * b).mean().backward()
    return x.grad.data[0, 0]


def check(exam):
    def sizes():
        return tuple(exam.rng.choice(np.arange(2, 30), size=2, replace=False).tolist())

    once = {"Broadcasting uses each element several times. Add all the uses.": lambda n, m: 1}
    own = "That is the array's own length. Along which axis is it copied?"
    exam.predict(
        "gradient_of_x", lambda n, m: in_sum(n, m)[0], sizes, {**once, own: lambda n, m: n}
    )
    exam.predict(
        "gradient_of_b", lambda n, m: in_sum(n, m)[1], sizes, {**once, own: lambda n, m: m}
    )
    exam.predict(
        "gradient_of_x_in_mean",
        in_mean,
        lambda: (sizes()[0], exam.rng.uniform(1, 2, size=sizes()[0])),
        {
            "That is for a sum. The mean divides by the number of elements.": lambda n, b: b.sum(),
            "The mean is over all n rows, not over one.": lambda n, b: b.mean(),
            "x * b has n * len(b) elements, and the mean divides by that.": lambda n, b: (
                b.sum() / n
            ),
        },
    )


UNTOUCHED = "ba5ab3171d24"

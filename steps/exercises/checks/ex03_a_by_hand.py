from dezero import Variable

HINTS = [
    "Start with the last operation. It multiplies the bracket by d.",
    "The bracket's gradient is d. An addition copies that, and a multiplication scales it"
    " by the other factor.",
]


def gradient_of(position):
    def measured(*values):
        a, b, c, d = leaves = [Variable(value) for value in values]
        ((a * b + c) * d).backward()
        return float(leaves[position].grad)

    return measured


def check(exam):
    def inputs():
        return tuple(exam.rng.uniform(2, 5, size=4).tolist())

    local = "That is the local slope alone. Multiply it by the gradient that arrives from y."
    other = "A factor's local slope is the other factor, not itself."
    exam.predict("gradient_of_d", gradient_of(3), inputs, {other: lambda a, b, c, d: d})
    exam.predict("gradient_of_c", gradient_of(2), inputs, {local: lambda a, b, c, d: 1.0})
    exam.predict(
        "gradient_of_a",
        gradient_of(0),
        inputs,
        {local: lambda a, b, c, d: b, other: lambda a, b, c, d: a * d},
    )


UNTOUCHED = "13738683adb0"

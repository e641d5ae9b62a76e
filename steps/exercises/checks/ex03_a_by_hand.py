from dezero import Variable

HINTS = [
    "Start with the last operation. It multiplies a * b + c by d.",
    "The gradient of a * b + c is d. An addition copies the gradient, and a multiplication "
    "multiplies it by the other factor.",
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

    local = "That is only the local derivative. Multiply it by the incoming gradient."
    other = "The local derivative for one factor is the other factor."
    exam.predict("gradient_of_d", gradient_of(3), inputs, {other: lambda a, b, c, d: d})
    exam.predict("gradient_of_c", gradient_of(2), inputs, {local: lambda a, b, c, d: 1.0})
    exam.predict(
        "gradient_of_a",
        gradient_of(0),
        inputs,
        {local: lambda a, b, c, d: b, other: lambda a, b, c, d: a * d},
    )


UNTOUCHED = "13738683adb0"

from dezero import Variable

HINTS = ["How many paths lead from a to y?", "One path has slope b, and the other has slope 1."]


def measured(a, b):
    a = Variable(a)
    (a * b + a).backward()
    return a.grad


def check(exam):
    exam.predict(
        "gradient_of_a",
        measured,
        lambda: (exam.rng.normal(), exam.rng.normal()),
        {"That is the path through the product alone. a is also added.": lambda a, b: b},
    )
    exam.choice("B_MATTERS", False, {"Write b.grad down: which letters are in it?": True})


UNTOUCHED = "12fc2c176b71"

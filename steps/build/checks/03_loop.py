import traceback

HINTS = [
    "The recursive call is the last thing that each step does. So nothing has to be remembered "
    "except the place that the pass has reached.",
    "Keep one local variable for the current Variable. It starts as `self`.",
    "While the current Variable has a creator: compute the gradient of the creator's input, store "
    "it there, and make that input the current Variable.",
]


def check(exam):
    exam.part("no recursion", at="Variable.backward")
    depths = []
    y = exam.variable(exam.numbers(2))
    for _ in range(30):
        y = exam.scale(y, 1.0, lambda: depths.append(len(list(traceback.walk_stack(None)))))
    y.backward()
    if depths and max(depths) - min(depths) > 20:
        reason = "The backward pass still makes one nested call for each Function. Use a loop."
        (exam.fail if exam.has("add") else exam.not_yet)(reason)

    exam.part("a long chain", at="Variable.backward")
    factor = 1 + exam.numbers(2) / 3000
    y = x = exam.variable(exam.numbers(2))
    for _ in range(3000):
        y = exam.scale(y, factor)
    y.backward()
    exam.same_grad(x, factor**3000, "the gradient through a chain of 3,000 Functions")

from dezero import Parameter, Variable

HINTS = [
    "Write an inner function that takes any value, and calls itself on what the value contains.",
    "There are three cases: Parameter, Owner (use vars) and list. Ignore all other values.",
    "Collect into one list, and append a Parameter only if no item of the list `is` it.",
]


def check(exam):
    find, Owner = exam.function("find_params"), exam.function("Owner")
    a, b, c = (Parameter(value) for value in exam.rng.normal(size=3))
    twin = Parameter(a.data.copy())

    def compare(stage, owner, expected, mistakes):
        exam.stage(stage)
        found = find(owner)
        exam.require(isinstance(found, list), "`find_params` should return a list.")
        exam.same(found, expected, "The list of Parameters", mistakes)
        exam.require(
            all(p is q for p, q in zip(found, expected)),
            "Return the Parameters themselves. Training a copy would change nothing.",
        )

    compare(
        "nested owners",
        Owner(W=a, size=3, inner=Owner(W=b), last=Variable(1.0)),
        [a, b],
        {
            "Look inside an attribute that is an Owner.": [a],
            "A plain Variable is not a Parameter.": [a, b, 1.0],
        },
    )
    compare(
        "lists",
        Owner(W=a, layers=[Owner(W=b), [c, "tanh"]]),
        [a, b, c],
        {"You do not look inside lists.": [a], "A list may hold another list.": [a, b]},
    )
    compare(
        "sharing",
        Owner(first=Owner(W=a), second=Owner(W=a, b=b), other=twin),
        [a, b, twin],
        {
            "A shared Parameter appears twice, so it would be updated twice.": [a, a, b, twin],
            "Different Parameters can have equal values. Compare them with `is`.": [a, b],
        },
    )


UNTOUCHED = "871fa291835d"

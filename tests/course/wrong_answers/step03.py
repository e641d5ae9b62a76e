WRONG = {
    "3a": [
        ("return d * b", "return b", "only the local derivative"),
        ("return d * b", "return d * a", "the other factor"),
    ],
    "3b": [
        ("(b, -a.value", "(b, a.value", "needs a minus"),
        ("1.0 if a.value > 0 else 0.0", "1.0", "relu is flat"),
        ("(a, 1 / b.value)", "(a.value, 1 / b.value)", "Node itself"),
    ],
}

WRONG = {
    "5a": [
        ("p * (1 - 2 * c * rate) ** n", "p - n * rate * 2 * c * p", "computed again"),
        ("return 1 / c", "return 0.5 / c", "overshoots"),
        ("return 1 / (2 * c)", "return 1 / 2 * c", "then multiplies by c"),
        ("return 1 / (2 * c)", "return 1 / c", "from p to -p"),
    ],
    "5b": [
        ("p.grad = 0.0", "b.grad = 0.0", "Now w.grad includes"),
        (
            "        for p in [w, b]:\n            p.grad = 0.0\n        loss.backward()",
            "        loss.backward()\n        w.grad = b.grad = 0.0",
            "Nothing changes",
        ),
    ],
}

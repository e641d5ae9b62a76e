WRONG = {
    "22a": [
        ("return after *", "return (before + after) *", "without unchain"),
        ("(before + after - 1)", "(after - 1)", "keeps the value"),
    ],
    "22b": [
        ("loss.unchain_backward()", "model.reset_state()", "empty state"),
        ("loss.unchain_backward()", "loss.unchain()", "keeps its history"),
        ("    model.reset_state()\n", "", "Keep the first reset"),
    ],
}

WRONG = {
    "24a": [
        (
            "x.reshape(batch, length, heads, -1).transpose(0, 2, 1, 3)",
            "x.reshape(batch, heads, length, -1)",
            "pieces of a few positions",
        ),
    ],
    "24b": [
        ("/ temperature", "* temperature", "multiply by the temperature"),
        (">= threshold", "> threshold", "at the threshold too"),
        ("scores - scores.max()", "scores", "overflow"),
        ("min(top_k, len(logits))", "top_k", "all of them stay"),
    ],
}

WRONG = {
    "14a": [
        ("(depth / 2)", "depth", "its square root"),
        (
            "(1 + n * sigma**2) ** (depth / 2)",
            "(1 + sigma * n**0.5) ** depth",
            "Add their mean squares",
        ),
        ("= False", "= True", "when W is zero"),
    ],
    "14b": [
        ("variance + 1e-5", "variance", "0 / 0"),
        ("x - x.mean", "x - x.data.mean", "Keep them in the graph"),
        ("x.mean(axis=1, keepdims=True)", "x.mean(axis=1)", "keepdims=True"),
    ],
}

WRONG = {
    "4a": [
        ("2 ** (n + 1) - 1", "2**n", "straight from the product"),
        ("4 * n", "2 * n", "counts operations"),
    ],
    "4b": [
        (", reverse=True", "", "back to front"),
        ("1 + max(", "1 + 0 * max(", "only a part of its gradient"),
    ],
}

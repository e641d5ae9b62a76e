WRONG = {
    "2a": [
        ("a.slope - q", "a.slope + q", "needs a minus"),
        ("a.slope / (2 * root)", "1 / (2 * root)", "chain rule multiplies"),
        ("a.slope - q", "a.tangent - q", "is called `slope`"),
    ],
    "2b": [
        ("2 * a * b * da", "a * b * da", "Both factors"),
        ("return n_inputs", "return n_inputs * n_outputs", "every output at once"),
    ],
}

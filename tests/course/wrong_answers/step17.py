WRONG = {
    "17a": [
        ("(n - 2) / (n - 1)", "(n - 1) / n", "zero of its slope"),
        ("= True", "= False", "Where is the scale"),
    ],
    "17b": [
        ("v, -g)", "v, g)", "goes uphill"),
        (" + damping * v", "", "damping is not used"),
    ],
}

WRONG = {
    "20a": [
        ("h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)", "h / 4 * (k1 + k2 + k3 + k4)", "the weight 2"),
        ("y + h * k3", "y + h / 2 * k3", "a whole step away"),
        ("k1 = f(y)", "k1 = f(y.data)", "bypasses the graph"),
    ],
    "20b": [
        ("F.sin(angle)", "F.sin(angle.data)", "lost one of those connections"),
        ("F.sin(angle)", "angle", "The sine is missing"),
    ],
}

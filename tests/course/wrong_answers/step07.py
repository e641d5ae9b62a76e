WRONG = {
    "7a": [
        ("return m", "return n", "own length"),
        ("b.mean() / n", "b.mean()", "all n rows"),
    ],
    "7b": [
        ("np.cumsum(gy[::-1])[::-1]", "np.cumsum(gy)", "forward again"),
        ("np.argsort(axes)", "axes", "a second time"),
    ],
}

WRONG = {
    "7a": [
        ("return m", "return n", "own length"),
        ("b.mean() / n", "b.mean()", "all n rows"),
        ("b.mean() / n", "b.sum() / n", "n * len(b) elements"),
    ],
    "7b": [
        ("np.cumsum(gy[::-1])[::-1]", "np.cumsum(gy)", "forward again"),
        ("np.cumsum(gy[::-1])[::-1]", "np.cumsum(gy)[::-1]", "Start from the last"),
        ("np.argsort(axes)", "axes", "a second time"),
    ],
}

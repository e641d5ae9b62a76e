WRONG = {
    "13a": [
        ("np.random.permutation(len(x))", "np.arange(len(x))", "same order"),
        ("range(0, len(x), size)", "range(0, len(x) - size + 1, size)", "smaller mini-batch"),
        ("t[rows]", "t[np.sort(rows)]", "wrong labels"),
        ("np.random.permutation(len(x))", "np.random.randint(len(x), size=len(x))", "appear twice"),
    ],
    "13b": [
        ("(x_new - mean) / deviation", "(x_new - x_new.mean(0)) / x_new.std(0)", "their own mean"),
        (
            "np.mean(x_train, axis=0), np.std(x_train, axis=0)",
            "np.vstack([x_train, x_new]).mean(0), np.vstack([x_train, x_new]).std(0)",
            "leaks",
        ),
    ],
}

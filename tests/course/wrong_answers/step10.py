WRONG = {
    "10a": [
        ("m + np.log(np.exp(-m) + np.exp(x - m))", "np.log(1 + np.exp(x))", "in forward overflows"),
        (
            "m + np.log(np.exp(-m) + np.exp(x - m))",
            "np.where(x > 30, x, np.log1p(np.exp(x)))",
            "in a branch that np.where discards",
        ),
        ("F.exp(x - y)", "F.exp(x) / (1 + F.exp(x))", "in backward is not"),
        ("gy * F.exp", "F.exp", "did you multiply"),
        ("np.maximum(x, 0)", "x.max()", "its own shift"),
    ],
    "10b": [
        ("z.max(axis=1, keepdims=True)", "z.max(axis=1)", "Keep the axis"),
        ("z.max(axis=1, keepdims=True)", "z.max(keepdims=True)", "whole row has underflowed"),
        ("z.max(axis=1", "z.mean(axis=1", "its largest score"),
    ],
}

WRONG = {
    "23a": [
        ("-np.inf", "0", "still gets a weight"),
        ("[:, None, None]", "[:, None]", "must broadcast to the scores"),
        (", axis=-1", "", "runs over the queries"),
        (" / math.sqrt(q.shape[-1])", "", "square root"),
        (
            "F.softmax(F.where(real, scores, -np.inf), axis=-1)",
            "(F.softmax(scores, axis=-1) * real)",
            "after the softmax",
        ),
    ],
    "23b": [
        ("+ i)", "+ length - 1)", "the mask hides"),
        ("+ i)", "+ i - 1)", "can see itself"),
        ("return p * (1 - p)", "return p", "denominator as a constant"),
    ],
}

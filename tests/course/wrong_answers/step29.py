WRONG = {
    "29a": [
        ("return (n, d, h)", "return (d, h)", "Each sample has its own"),
        ("return (n, d, h)", "return (n, d)", "with respect to x"),
        ("return (n, d, h)", "return (n,)", "one loss for each sample"),
        ("return (m, h)", "return (m, d, h)", "sums over d"),
        ("return (n, m, h)", "return (m, n, h)", "outer vmap comes first"),
        ("return (n, m, h)", "return (n, h)", "adds an axis"),
    ],
    "29b": [
        ("axis + 1 if axis >= 0 else axis", "axis", "use `axis` unchanged"),
        ("axis + 1 if axis >= 0 else axis", "-1", "always sum over the last"),
        (" if axis >= 0 else axis", "", "counted from the end"),
        ("(As @ xs[:, :, None])[:, :, 0]", "As @ xs", "as one matrix"),
        ("[:, :, 0]", "", "still a column"),
        ("(As @ xs[:, :, None])[:, :, 0]", "(xs[:, None] @ As)[:, 0]", "That is x @ A"),
        (
            "(As @ xs[:, :, None])[:, :, 0]",
            "np.stack([A @ x for A, x in zip(As, xs)])",
            "for each sample",
        ),
    ],
    "29c": [
        (
            "lengths = np.linalg.norm(g, axis=1, keepdims=True)",
            "lengths = np.linalg.norm(g.mean(axis=0))",
            "You clip the mean",
        ),
        (", axis=1, keepdims=True", "", "one length for the whole batch"),
        ("axis=1", "axis=0", "lengths of the columns"),
        (", keepdims=True", "", "must be a column"),
        ("np.maximum(lengths / limit, 1)", "(lengths / limit)", "short gradients longer"),
        ("g / np.maximum(lengths / limit, 1)", "np.clip(g, -limit, limit)", "clip each element"),
    ],
}

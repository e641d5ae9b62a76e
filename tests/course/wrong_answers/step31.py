WRONG = {
    "31a": [
        ("_, levels =", "levels, _ =", "the last carry"),
        ("_, levels =", "levels =", "returns a pair"),
        ("0.0, rain)", "0.0, length=len(rain))", "x is None"),
        ("return new, new", "return new, level", "before the step"),
        ("np.minimum(keep * level + amount, capacity)", "keep * level + amount", "never overflows"),
        ("return new, new", "return keep * level + amount, new", "keeps the extra water"),
        ("np.minimum(", "min(", "cannot use `if`"),
        (
            "    _, levels = dezero.scan(step, 0.0, rain)\n    return levels",
            "    levels = [0.0]\n"
            "    for amount in rain:\n"
            "        levels.append(step(levels[-1], amount)[0])\n"
            "    return np.stack(levels[1:])",
            "unrolled",
        ),
    ],
    "31b": [
        ("carries[t]", "carries[t + 1]", "at its output"),
        ("reversed(range(steps))", "range(steps)", "from first to last"),
        ("grate += ", "grate = ", "must be added"),
    ],
}

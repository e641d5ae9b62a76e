WRONG = {
    "1a": [
        ("3 * x * h + h**2", "3 * x * h", "leading term"),
        ("return h**2", "return 2 * h**2", "2h apart"),
        ("return h**2", "return h^2", "`^` is not a power"),
        ("3 * x * h + h**2", "3*x*h + h^2", "`^` is not a power"),
    ],
    "1b": [
        ("max(1.0, abs(x))", "abs(x)", "is 0 at x = 0"),
        ("abs(x))", "x)", "its sign has no effect"),
        ("1e-5 * max(1.0, abs(x))", "1e-6", "lost to rounding"),
        ("1e-5 * max(1.0, abs(x))", "0.1", "has lost digits"),
        ("max(1.0, abs(x))", "abs(x) or 1e-5", "too small to change"),
        ("max(1.0, abs(x))", "(1 + x)", "0 at x = -1"),
    ],
}

WRONG = {
    "30a": [
        ("(a * v) ** k", "a**k", "for v = 1"),
        ("(a * v) ** k", "v * a**k", "once for each order"),
        ("math.exp(a * x)", "math.exp(a * x) / math.factorial(k)", "jet returns the derivative"),
        (" / math.factorial(k)", "", "divides it by a factorial"),
        ("math.factorial(k)", "k", "and not by k"),
        ("(order + 2) // 2", "(order + 1)", "all pairs"),
        ("(order + 2)", "order", "start at 0"),
    ],
    "30b": [
        ("(a[k] - known) / b[0]", "a[k] / b[k]", "coefficient by coefficient"),
        ("- known", "+ known", "subtract them"),
        (" / b[0]", "", "divide by b[0]"),
        ("math.log(a[0])", "0.0", "the value itself"),
        ("dy[k - 1] / k", "dy[k - 1]", "When you integrate"),
        ("k * a[k]", "a[k]", "When you differentiate"),
    ],
}

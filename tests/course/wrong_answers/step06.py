WRONG = {
    "6a": [
        ("x.grad = x.grad + gx", "x.grad = gx", "must still be added"),
        ("x.grad = x.grad + gx", "x.grad[...] = x.grad + gx", "shares its gradient"),
    ],
    "6b": [
        ("gx if x.grad is None else x.grad + gx", "gx", "overwrites the other"),
        (", creator=self", "", "store its creator"),
        ("x.data for x", "x for x", "compute on arrays"),
        (", reverse=True", "", "Check the order"),
        ("x.grad + gx", "x.grad.__iadd__(gx)", "a and b share"),
    ],
}

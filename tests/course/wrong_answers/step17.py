WRONG = {
    "17a": [
        ("(n - 2) / (n - 1)", "(n - 1) / n", "zero of its derivative"),
        ("= True", "= False", "depend on the scale"),
    ],
    "17b": [
        ("v, -g)", "v, g)", "increases f"),
        (" + damping * v", "", "damping is not used"),
        ("dezero.gradient(f)(p)", "dezero.grad(f, p)", "f is a function"),
        ("dezero.gradient(f)(p)", "dezero.grad(f)(p)", "f is a function"),
        ("dezero.gradient(f)(p)", "dezero.grad(f(p), p)[0]", "has no graph"),
        ("dezero.gradient(f)(p)", "dezero.value_and_grad(f)(p)", "returns a pair"),
    ],
}

WRONG = {
    "18a": [
        ("grad(u_x, x, create_graph=True)", "grad(u_x, x)", "the last one too"),
        ("k * u_xx", "k * u_x", "with respect to x twice"),
        ("k * u_xx", "k * u_xx.data", "cannot differentiate"),
    ],
    "18b": [
        ("s**2", "s", "added to the velocity"),
        ("s**2", "s**3", "cannot change the acceleration"),
    ],
}

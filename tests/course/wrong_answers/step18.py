WRONG = {
    "18a": [
        ("grad(u_x, x, create_graph=True)", "grad(u_x, x)", "the last one too"),
        ("k * u_xx", "k * u_x", "by x twice"),
        ("k * u_xx", "k * u_xx.data", "cannot get back"),
    ],
    "18b": [
        ("s**2", "s", "added to the velocity"),
        ("s**2", "s**3", "no say in the acceleration"),
    ],
}

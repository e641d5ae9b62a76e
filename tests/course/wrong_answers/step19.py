WRONG = {
    "19a": [
        ("- b) * (1 - rate * c) ** steps", "- b)", "derivative of that weight"),
        ("- b) * (1 - rate * c) ** steps", "- b) * (1 - rate * c)", "Each of the steps"),
    ],
    "19b": [
        ("rate * g", "rate * g.data", "Hessian term is lost"),
        (", create_graph=True", "", "needs create_graph=True"),
    ],
}

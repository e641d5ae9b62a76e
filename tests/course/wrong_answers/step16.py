WRONG = {
    "16a": [
        ("n * a ** (n - 1) + ", "", "was not empty"),
        ("return n * (n - 1) * a ** (n - 2)", "return 0.0", "still has its graph"),
    ],
    "16b": [
        ("self.outputs[0]()", "self.outputs[0]().data", "not connected to x"),
        ("self.outputs[0]()", "type(gy)(self.outputs[0]().data)", "neither has a new Variable"),
        ("self.outputs[0]()", "self.outputs[0]", "Call it to get the Variable"),
        ("self.outputs[0]()", "self.outputs[0].data", "Call it to get the Variable"),
        (
            "()\n        return gy * y * (1 - y)",
            "\n        return (1 - y) * y * gy",
            "Call it to get the Variable",
        ),
        ("gy * y", "y", "did you multiply by it?"),
    ],
}

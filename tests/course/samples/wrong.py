WRONG = {
    "1a": [
        ("return b + 1", "return b", "a is also added"),
        ("B_MATTERS = False", "B_MATTERS = True", "which letters"),
    ],
    "1b": [
        ("np.logaddexp(0, x)", "np.maximum(x, 0)", "That is relu"),
        ("np.logaddexp(0, x)", "np.log(1 + np.exp(x))", "has overflowed"),
        ("gy * F.sigmoid", "F.sigmoid", "did you multiply by it?"),
        ("self.inputs[0])", "self.inputs[0].data)", "cannot be differentiated again"),
    ],
    "1c": [("/ (2 * h)", "/ 2 * h", "divides by 2 and then multiplies")],
}

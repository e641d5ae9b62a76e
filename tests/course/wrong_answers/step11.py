WRONG = {
    "11a": [
        ("+ (width + 1)", "+ 3 * (width + 1)", "three times"),
        ("width * n_out", "(width + 1) * n_out", "has no bias"),
        ("= 5", "= 9", "only once"),
    ],
    "11b": [
        ("not any(value is param for param in found)", "True", "updated twice"),
        ("value is param", "value.data == param.data", "can have equal values"),
    ],
    "11c": [
        ("h = F.tanh", "self.hidden = L.Linear(5)\n        h = F.tanh", "creates a new layer"),
        ("F.tanh(self.hidden(x))", "self.hidden(x)", "tanh is missing"),
    ],
}

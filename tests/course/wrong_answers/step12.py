WRONG = {
    "12a": [
        ("2 / steep", "1 / steep", "oscillation begins"),
        ("2 / (gentle + steep)", "1 / steep", "x would converge faster"),
    ],
    "12b": [
        ("self.squares[param] = s", "pass", "Store it"),
        ("param.data -= self.lr", "param = param - self.lr", "did not change"),
        ("np.sqrt(s)", "s", "square root"),
        (" + 1e-8", "", "0 / 0"),
    ],
    "12c": [
        ("n += 1", "n = self.n = getattr(self, 'n', 0) + 1", "increases for each Parameter"),
        ("n += 1", "n = 1", "stays at 1"),
        ("m / (1 - 0.9**n), s / (1 - 0.999**n)", "m, s", "bias correction is missing"),
    ],
}

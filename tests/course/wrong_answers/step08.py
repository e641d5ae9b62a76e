WRONG = {
    "8a": [
        ("/ Y.size", "/ len(Y)", "not of rows"),
        ("gH * (1 - H**2)", "gH", "tanh is missing"),
        ("gS.sum(axis=0)", "gS.mean(axis=0)", "not averaged"),
    ],
    "8b": [
        ("t.reshape(-1, 1)", "t.T", "with every target"),
    ],
}

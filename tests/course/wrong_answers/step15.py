WRONG = {
    "15a": [
        (" / (1 - ratio)", "", "not scaled up"),
        ("/ (1 - ratio)", "/ ratio", "fraction that is kept"),
        ("not dezero.Config.train", "False", "still drop in test mode"),
    ],
    "15b": [
        (
            "[param.data.copy() for param in params]",
            "[param.data for param in params].copy()",
            "Updates work in place",
        ),
    ],
}

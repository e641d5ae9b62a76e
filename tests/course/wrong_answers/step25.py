WRONG = {
    "25a": [
        ("(2 * weight)", "weight", "factor of 2"),
        ("1 + distance", "1 - distance", "with a minus"),
    ],
    "25b": [
        (".sum()", ".mean()", "divided by the number of points"),
        (", axis=1", "", "one length for the whole batch"),
        (", create_graph=True", "", "cannot train the critic"),
    ],
}

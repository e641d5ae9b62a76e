WRONG = {
    "26a": [
        ("3 * depth", "depth", "one for each Function"),
        ("depth // k", "depth // k + 3 * k", "rebuilt stretch"),
        ("GRAD = 1", "GRAD = 0", "still hold"),
    ],
    "26b": [
        ("+= float(loss)", "+= loss", "still alive"),
        ("total += float", "total = float", "Only the last batch"),
    ],
}

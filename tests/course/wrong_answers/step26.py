WRONG = {
    "26a": [
        ("3 * depth", "depth", "one for each Function"),
        ("depth // k", "depth // k + 3 * k", "recomputed segment"),
        ("GRAD = 1", "GRAD = 0", "still keep"),
    ],
    "26b": [
        ("+= float(loss)", "+= loss", "still in memory"),
        ("total += float", "total = float", "Only the last batch"),
    ],
}

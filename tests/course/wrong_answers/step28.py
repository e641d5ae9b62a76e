WRONG = {
    "28a": [
        (", dtype=q.dtype", "", "float32 goes in, and float64 comes out"),
    ],
    "28b": [
        (
            "(logits.argmax(axis=1) == t).sum()",
            "int((logits.argmax(axis=1) == t).sum())",
            "waited for the device 4 times",
        ),
        (
            "(logits.argmax(axis=1) == t).sum()",
            "int(len(t) - (logits.argmax(axis=1) != t).sum())",
            "waited for the device 4 times",
        ),
        ("int(right)", "right", "still on the device"),
        (
            ".sum()\n    return int(right) / sum(len(t) for _, t in batches)",
            ".mean()\n    return float(right) / len(batches)",
            "short batch",
        ),
    ],
}

WRONG = {
    "27a": [
        ("kept[::-1]", "kept", "order is reversed"),
        (
            "        if output in needed:\n            needed.update(inputs)\n",
            "        needed.update(inputs)\n        if output in needed:\n",
            "itself dropped",
        ),
        ("            needed.update(inputs)\n", "", "need their inputs"),
    ],
    "27b": [
        ("abs(error) < 1", "abs(error.data) < 1", "The tape refuses"),
        ("abs(error) < 1", "error < 1", "Large negative errors"),
    ],
}

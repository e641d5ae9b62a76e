WRONG = {
    "21a": [
        ("// stride + 1", "// stride", "counts the moves"),
        ("2 * pad", "pad", "both sides"),
        ("channels * kernel**2", "kernel**2", "for each channel"),
    ],
    "21b": [
        ("+= row", "= row", "overwrites the one before"),
        ("[1])(gy)", "[1])(gy.data)", "cannot be differentiated again"),
    ],
}

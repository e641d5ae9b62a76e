WRONG = {
    "4a": [
        ("2 ** (n + 1) - 1", "2**n", "direct path from the product"),
        ("4 * n", "2 * n", "counts operations"),
    ],
    "4b": [
        (", reverse=True", "", "order reversed"),
        ("1 + max(", "1 + 0 * max(", "only a part of its gradient"),
        (
            "    return sorted(queue, key=lambda node: node.depth, reverse=True)",
            "    def depth(node):\n"
            "        return 1 + max([depth(source) for source, _ in node.links], default=0)\n"
            "    return sorted(queue, key=depth, reverse=True)",
            "recursion limit",
        ),
    ],
}

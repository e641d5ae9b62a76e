"""5a (predict): How long a step?

The gradient is 2 c p, so a step multiplies p by 1 - 2 c rate. That factor is 0 at a rate of 1 / (2
c). At larger rates it is negative, and p jumps over the minimum. At 1 / c it is -1, and p jumps to
and fro for ever. Beyond that, each jump is longer than the last.

So the more sharply a loss curves, the smaller the rate must be. If a loss grows steadily in
training, suspect the rate first.
"""


def position(p, c, rate, n):
    return p * (1 - 2 * c * rate) ** n


def best_rate(c):
    return 1 / (2 * c)


def highest_rate(c):
    return 1 / c

"""5a (predict): Choosing the learning rate

The gradient is 2 c p, so one step multiplies p by 1 - 2 c rate. This factor is 0 when the rate is
1/(2c). For a larger rate it is negative, so p passes the minimum and changes sign. At the rate
1 / c, the factor is -1, and the parameter alternates between p and -p. Above that rate, its size
grows at every step.

So a loss with a larger second derivative needs a smaller learning rate. If a loss keeps increasing
during training, check the learning rate first.
"""


def position(p, c, rate, n):
    return p * (1 - 2 * c * rate) ** n


def best_rate(c):
    return 1 / (2 * c)


def highest_rate(c):
    return 1 / c

"""12a (predict): The best learning rate for gradient descent

The factors are 1 - rate * gentle and 1 - rate * steep. The second reaches -1 at the rate 2 / steep.
Below that, a larger rate improves the first factor. It makes the second worse, once that is
negative. The best rate makes their absolute values equal: 1 - rate * gentle = rate * steep - 1. So
at the best rate, y oscillates and almost diverges. In the chapter's valley, the best rate is 2 / 51
and the limit is 2 / 50.
"""


def limit(gentle, steep):
    return 2 / steep


def best_rate(gentle, steep):
    return 2 / (gentle + steep)

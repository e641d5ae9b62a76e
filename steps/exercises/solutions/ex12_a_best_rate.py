"""12a (predict): The best that plain descent can do

The factors are 1 - rate * gentle and 1 - rate * steep. The second passes -1 at 2 / steep. Below
that, raising the rate improves the first and, once it is negative, worsens the second. They balance
when 1 - rate * gentle = rate * steep - 1. So the best rate zigzags, and is barely short of
exploding: 2 / 51 against 2 / 50 in the chapter's valley.
"""


def limit(gentle, steep):
    return 2 / steep


def best_rate(gentle, steep):
    return 2 / (gentle + steep)

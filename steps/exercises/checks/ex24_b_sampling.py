import numpy as np

HINTS = [
    "np.sort(logits)[-k] is the smallest logit that stays, if there are at least k.",
    "Set the others to -inf, as the causal mask does, and then take a softmax.",
    "Divide by the temperature, subtract the maximum, apply np.exp, and divide by the sum.",
]


def reference(logits, temperature, top_k):
    best = np.argsort(-logits)[:top_k]
    p = np.zeros_like(logits)
    p[best] = np.exp(logits[best] / temperature - np.logaddexp.reduce(logits[best] / temperature))
    return p


def check(exam):
    probabilities = exam.function("probabilities")

    def inputs():
        return exam.rng.normal(size=6), exam.rng.uniform(0.3, 0.8), int(exam.rng.integers(2, 5))

    mistakes = {
        "You multiply by the temperature. Divide the logits by it instead.": lambda x, t, k: (
            reference(x, 1 / t, k)
        ),
        "The temperature has no effect.": lambda x, t, k: reference(x, 1, k),
        "Only top_k - 1 characters stay. Keep the one at the threshold too.": lambda x, t, k: (
            reference(x, t, k - 1)
        ),
        "You drop characters after the softmax, so the sum is below 1.": lambda x, t, k: (
            reference(x, t, 6) * (reference(x, t, k) > 0)
        ),
    }
    exam.values(probabilities, reference, inputs, mistakes)
    exam.if_raised(IndexError, "top_k may exceed the number of logits. Then all of them stay.")
    exam.values(probabilities, reference, lambda: (inputs()[0], 1.5, 10), stage="a large top_k")
    exam.values(
        probabilities, reference, lambda: (inputs()[0] + 5, 0.001, 3), stage="a low temperature"
    )


UNTOUCHED = "65209d9278cd"

import numpy as np

HINTS = [
    "The scores are (batch, queries, keys). Along which of those axes does the mask not change?",
    "np.arange(keys) < lengths[:, None, None] is True for the real keys.",
    "Take F.softmax(F.where(real, scores, -np.inf), axis=-1), and multiply by v.",
]


def reference(q, k, v, lengths, power=0.5, hidden=-np.inf, axis=-1, late=False):
    scores = np.einsum("bid,bjd->bij", q, k) / q.shape[-1] ** power
    real = np.arange(k.shape[1]) < lengths[:, None, None]
    weights = np.exp(scores if late else np.where(real, scores, hidden))
    weights /= np.maximum(weights.sum(axis, keepdims=True), 1e-300)
    return (weights * real if late else weights) @ v


def check(exam):
    attend = exam.function("attend")

    def arrays():
        return tuple(exam.rng.normal(size=shape) for shape in [(2, 3, 4), (2, 5, 4), (2, 5, 6)])

    def variant(**change):
        return lambda *arguments: reference(*arguments, **change)

    def over_queries(q, k, v, lengths):
        return reference(q, k, v, np.array([5, 5]), axis=1)

    unpadded = {
        "The scores are not divided by the square root of d.": variant(power=0),
        "Your softmax runs over the queries. The keys are on axis -1.": over_queries,
    }
    padded = {
        "A score of 0 still gets a weight, since exp(0) is 1. Mask it with -inf.": variant(
            hidden=0
        ),
        "You mask after the softmax, so the sum of the weights is below 1.": variant(late=True),
        "The padding is not masked, so it gets a weight.": lambda q, k, v, n: reference(
            q, k, v, n + 5
        ),
    }
    mask_shape = "The mask must broadcast to the scores. Give it the shape (batch, 1, keys)."
    exam.if_raised(ValueError, mask_shape, "Where failed")
    exam.values(attend, reference, lambda: (*arrays(), np.array([5, 5])), unpadded, variables=True)
    lengths = exam.rng.permutation([1, 2, 3, 4])[:2]
    exam.values(
        attend, reference, lambda: (*arrays(), lengths), padded, variables=True, stage="padding"
    )
    exam.derivatives(lambda q, k, v: attend(q, k, v, lengths), arrays)


UNTOUCHED = "c661fee0f491"

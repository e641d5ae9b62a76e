import operator

import numpy as np

HINTS = [
    "(logits.argmax(axis=1) == t).sum() counts the correct answers, and stays on the device.",
    "Add those counts without converting them, and convert only the total.",
    "Return int(right) / samples, where samples is the sum of len(t).",
]


def queued(operation):
    def method(self, *others, **options):
        others = [x._array if isinstance(x, OnDevice) else x for x in others]
        return OnDevice(operation(self._array, *others, **options), self._waits)

    return method


def waiting(conversion):
    def method(self, *_, **__):
        self._waits.append(conversion)
        return conversion(self._array)

    return method


class OnDevice:
    """An array that notes in `waits` each time that the host asks for its values."""

    __array_priority__ = 100

    def __init__(self, array, waits):
        self._array, self._waits = np.asarray(array), waits
        self.shape, self.size = self._array.shape, self._array.size

    def __len__(self):
        return len(self._array)

    argmax, sum, mean = queued(np.argmax), queued(np.sum), queued(np.mean)
    __eq__, __truediv__ = queued(operator.eq), queued(operator.truediv)
    __ne__, __sub__ = queued(operator.ne), queued(operator.sub)
    __neg__, __rsub__ = queued(operator.neg), queued(lambda a, b: b - a)
    __rtruediv__ = queued(lambda a, b: b / a)
    __add__ = __radd__ = queued(operator.add)
    __mul__ = __rmul__ = queued(operator.mul)
    __float__, __int__, __bool__ = waiting(float), waiting(int), waiting(bool)
    item, __array__ = waiting(np.ndarray.item), waiting(np.asarray)


def check(exam):
    accuracy = exam.function("accuracy")
    batches = []
    for n, wrong in zip([20, 20, 20, 3], [*exam.rng.integers(1, 10, 3), 3]):
        logits = exam.rng.normal(size=(n, 4))
        batches.append((logits, (logits.argmax(1) + (np.arange(n) < wrong)) % 4))
    hits = [logits.argmax(1) == t for logits, t in batches]

    exam.stage("runs")
    waits = []
    found = accuracy([(OnDevice(logits, waits), OnDevice(t, waits)) for logits, t in batches])
    exam.require(not isinstance(found, OnDevice), "The result is still on the device. Convert it.")
    exam.stage("values")
    unweighted = "You average the accuracy of each batch, so a short batch has too much weight."
    mistakes = {unweighted: np.mean([hit.mean() for hit in hits])}
    exam.same(found, np.concatenate(hits).mean(), "The accuracy", mistakes)
    exam.stage("waits")
    exam.require(
        len(waits) == 1,
        f"Python waited for the device {len(waits)} times, for {len(batches)} batches. Keep the "
        "running count on the device, and convert it after the loop.",
    )


UNTOUCHED = "9e5cf9c4fdef"

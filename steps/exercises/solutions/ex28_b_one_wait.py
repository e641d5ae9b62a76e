"""28b (implement): Synchronize only once

A sum on the GPU is an array without axes, and it stays on the GPU. Adding to it only puts more work
in the queue. So the count stays there until the end, and is transferred once. The number of samples
comes from the shapes, which the host knows. We count samples instead of averaging each batch, so
that a short last batch gets the correct weight.
"""


def accuracy(batches):
    right = 0
    for logits, t in batches:
        right = right + (logits.argmax(axis=1) == t).sum()
    return int(right) / sum(len(t) for _, t in batches)

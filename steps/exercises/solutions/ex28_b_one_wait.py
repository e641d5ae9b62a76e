"""28b (implement): Wait only once

A sum on the device is a 0-d array on the device, and adding to it only queues more work. So the
count stays there until the end, and crosses once. The number of samples comes from shapes, which
the host knows. Counting, rather than averaging each batch, gives a short last batch its proper
weight.
"""


def accuracy(batches):
    right = 0
    for logits, t in batches:
        right = right + (logits.argmax(axis=1) == t).sum()
    return int(right) / sum(len(t) for _, t in batches)

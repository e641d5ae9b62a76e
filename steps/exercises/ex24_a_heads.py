"""24a (repair): Heads that read later positions

q, k and v each have shape (batch, length, width). `many_heads` splits their width into `heads`
slices, applies causal attention to each slice, and concatenates the results. All the shapes are
correct. With one head, the numbers are also correct. With more heads, a model reaches a
surprisingly low training loss, but generates meaningless text. Find the one mistake.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero.functions as F


def many_heads(q, k, v, heads):
    batch, length, width = q.shape

    def split(x):
        return x.reshape(batch, heads, length, -1)

    y = F.attention(split(q), split(k), split(v), causal=True)  # (batch, heads, length, slice)
    return y.transpose(0, 2, 1, 3).reshape(batch, length, width)

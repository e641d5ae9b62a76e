# %% [markdown]
# # 23. Attention
#
# A recurrent network must store everything that it will need in its state. With attention, a
# position in a sequence can read any earlier position directly. In this chapter you will learn how
# queries, keys and values do this, and why a model that predicts the next item needs a causal mask.
# You need chapter 8 (matrix products), chapter 10 (softmax) and chapters 11 to 13 (training).
#
# Take six random letters from an alphabet of eight, and write them twice: `cahhbecahhbe`. A model
# reads this string, and predicts the next letter at each position. In the first half, it can only
# guess, and is correct one time in eight. In the second half, it can always be correct, if it reads
# the correct earlier position.
#
# The letters are numbered 0 to 7. The targets are the same string, shifted by one position, so
# there are 11 inputs and 11 targets. From input 5 onward, the target is part of the copy.

# %%
import math

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.optimizers import Adam

LETTERS, HALF, WIDTH = 8, 6, 16
LENGTH = 2 * HALF - 1


def strings(count):
    half = np.random.randint(LETTERS, size=(count, HALF))
    both = np.concatenate([half, half], axis=1)
    return both[:, :-1], both[:, 1:]


np.random.seed(0)
ids, targets = strings(500)
print("input: ", ids[0], "\ntarget:", targets[0])

# %% [markdown]
# The number of a letter has no meaning as a quantity. So we replace it with a learned vector,
# called its **embedding**. `L.EmbedID` is a matrix with one row for each id, and calling it selects
# rows (`nn.Embedding` in PyTorch). We add a second embedding for the position. The vector at each
# position then describes both the letter and its place. A batch has the shape (strings, positions,
# width).
#
# A `Linear` layer acts on the last axis, so it treats each position separately. We need a way to
# combine positions. Let each position $j$ compute a vector $v_j$, called its **value**. Position
# $i$ then receives a weighted mean of the values:
#
# $$y_i = \sum_j A_{ij}\, v_j, \qquad\text{that is,}\qquad y = A v.$$
#
# The result depends on how we choose the weights $A$. The simplest choice gives the same weight to
# the current position and to every earlier one.

# %%
EARLIER = np.tril(np.ones((LENGTH, LENGTH), bool))  # row i is True for j <= i


class Averaging(dezero.Model):
    def __init__(self):
        self.letter, self.position = L.EmbedID(LETTERS, WIDTH), L.EmbedID(LENGTH, WIDTH)
        self.value, self.output = L.Linear(WIDTH), L.Linear(LETTERS)

    def embed(self, ids):
        return self.letter(ids) + self.position(np.arange(LENGTH))

    def weights(self, x):
        return EARLIER / EARLIER.sum(axis=1, keepdims=True)

    def forward(self, ids):
        x = self.embed(ids)
        return self.output(self.weights(x) @ self.value(x))  # (strings, positions, letters)


def train(model):
    trainer = dezero.Trainer(model, Adam(0.01))
    for _ in range(300):
        x, t = strings(32)
        trainer.step(F.softmax_cross_entropy(model(x), t))  # the mean over all positions
    correct = model(ids).data.argmax(axis=-1) == targets
    first, second = correct[:, : HALF - 1].mean(), correct[:, HALF - 1 :].mean()
    print(f"accuracy in the first half: {first:.0%}, in the copy: {second:.0%}")
    return first, second


averaged = train(Averaging())

# %% [markdown]
# In the copy, this is better than a random guess, because the mean shows which letters have been
# frequent. But the mean says very little about their order. We want position 7 to read position 2
# and no other. Indexing could do that, but an index is an integer. It has no gradient, so gradient
# descent cannot learn it.
#
# ## Queries and keys
#
# Let each position compute two more vectors. Its **query** $q_i$ describes what it wants to find.
# Its **key** $k_j$ describes what it contains. The dot product $q_i \cdot k_j$ is a score of how
# well the two match. A softmax turns each row of scores into positive weights whose sum is 1:
#
# $$A = \operatorname{softmax}\left(\frac{q\,k^\top}{\sqrt{d}}\right).$$
#
# This is **scaled dot-product attention**. Because the queries, keys and values all come from the
# same sequence, it is also called **self-attention**. If one score is much larger than the others,
# $Av$ is almost one selected value. But unlike an index, every score has a gradient.
#
# Queries and keys have $d$ elements, and a sum of $d$ random products has a size of about
# $\sqrt{d}$. Without the division by $\sqrt{d}$, the first weights would be close to 0 or 1. The
# derivative of the softmax is very small there, so learning would be slow.


# %%
class Attending(Averaging):
    def __init__(self):
        super().__init__()
        self.query, self.key = L.Linear(WIDTH), L.Linear(WIDTH)

    def scores(self, x):  # swapaxes transposes each string's matrix of keys
        return self.query(x) @ F.swapaxes(self.key(x), -1, -2) / math.sqrt(WIDTH)

    def weights(self, x):
        return F.softmax(self.scores(x), axis=-1)  # (strings, positions, positions)


unmasked = Attending()
without_mask = train(unmasked)

# %% [markdown]
# The model predicts the copy. But it also predicts the first half, which is random, so something is
# wrong. We no longer use `EARLIER`, so every position can read the whole string. The target of
# position $i$ is the input at position $i + 1$. This model could not generate a string, because the
# next letter would not exist yet.
#
# ## The causal mask
#
# The fix is the **causal mask**. Before the softmax, set the score of every later position to
# $-\infty$. Its weight is then exactly $e^{-\infty} = 0$, and the sum of the other weights is still
# 1.


# %%
class Causal(Attending):
    def scores(self, x):
        return F.where(EARLIER, super().scores(x), -np.inf)  # chooses as np.where does


causal = Causal()
with_mask = train(causal)

figure, panels = plt.subplots(1, 2, figsize=(8, 3.8), layout="constrained")
for axes, model, title in zip(panels, [unmasked, causal], ["No mask", "Causal mask"]):
    A = model.weights(model.embed(ids)).data.mean(axis=0)
    image = axes.imshow(A, cmap="Blues", vmin=0, vmax=1)
    axes.plot([-0.5, 10.5], [-0.5, 10.5], color="gray", linestyle=":")
    axes.set(title=title, xlabel="key position j", ylabel="query position i")
figure.colorbar(image, ax=panels, label="weight, averaged over strings", shrink=0.9)
show(figure, "step23_weights")

# %% [markdown]
# Now the accuracy in the first half is that of a random guess, as it must be. The copy is still
# correct.
#
# Row $i$ of each picture shows the weights of position $i$. Everything to the right of the dotted
# line is a later position. Without the mask, the first rows read the next letter or its copy. With
# the mask, they have nothing useful to read. Each of rows 5 to 10 reads exactly five positions
# back, where the next letter appeared before. The model learned these positions from the data.
#
# In this task, the correct place depends only on the position. But queries and keys also depend on
# the letters, so attention can learn to find, for example, the most recent vowel. The gradient
# reaches a distant position in one step, while a recurrent network needs one step for each position
# in between. The disadvantage is the square matrix $A$: a sequence that is twice as long needs four
# times the work.
#
# ## Attention in dezero
#
# `F.attention` computes these few lines as one operation. The layer `L.MultiHeadAttention` also
# contains the `Linear` layers.
#
# Real sequences have different lengths. To put them in one batch, we fill the short ones with
# **padding**, which no position should read. Give the layer a `key_padding_mask` that is `True` for
# the padded positions. The real positions then get the same result as without the padding.

# %%
x = causal.embed(ids)
packaged = F.attention(causal.query(x), causal.key(x), causal.value(x), causal=True)

layer = L.MultiHeadAttention(WIDTH, heads=1)
padding = np.arange(LENGTH) >= np.array([[7], [11]])  # the first string has only 7 real letters
padded, alone = layer(x[:2], key_padding_mask=padding), layer(x[:1, :7])

assert np.allclose(packaged.data, (causal.weights(x) @ causal.value(x)).data)
assert np.allclose(padded.data[0, :7], alone.data[0], atol=1e-5)
assert averaged[1] < 0.5
assert without_mask[0] > 0.95
assert with_mask[0] < 0.16 and with_mask[1] > 0.98
assert A[HALF - 1 :].argmax(axis=1).tolist() == [0, 1, 2, 3, 4, 5]

# %% [markdown]
# ## Summary
#
# - An embedding replaces an id with a learned vector.
# - Attention is a weighted mean of values. The weights are a softmax of the scaled dot products of
#   queries and keys, so they are differentiable.
# - A causal mask stops a position from reading later ones. A padding mask stops it from reading
#   padding. Both act before the softmax.
# - The cost of attention is quadratic in the length of the sequence.
#
# ## Exercises
#
# - `exercises/ex23_a_padding.py`: write attention with a padding mask.
# - `exercises/ex23_b_one_loud_key.py`: predict one attention weight and its derivative.
#
# ## Further reading
#
# - The manual on [attention](../docs/sequences.md#attention).
# - In [attention.py](../dezero/functions/attention.py), `Attention.plain` is the formula. The other
#   methods compute the same numbers faster.
# - Ashish Vaswani and others, *Attention Is All You Need*, 2017.

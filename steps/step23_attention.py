# %% [markdown]
# # 23. How does a position look at another?
#
# Take six random letters, from an alphabet of eight, and write them twice: `cahhbecahhbe`. A model
# reads such a string and guesses, at each position, the letter that comes next. In the first half
# it can only be lucky, one time in eight. In the second half it can be certain, if it looks back
# to the right place.
#
# Letters are numbered 0 to 7. The targets are the same string, moved along by one, so there are 11
# inputs and 11 targets. From input 5 on, the target is part of the copy.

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
# The number of a letter means nothing, so we replace it by a learned vector, its *embedding*.
# `L.EmbedID` is a matrix with one row for each id, and calling it picks rows. A second embedding,
# of the position, is added to the first. Each position then holds a vector that says both what it
# is and where it is, and a batch has the shape (strings, positions, width).
#
# A `Linear` acts on the last axis, so on each position alone. To bring positions together, let each
# one offer a vector, its *value* $v_j$, and let position $i$ receive a weighted mean of the offers:
#
# $$y_i = \sum_j A_{ij}\, v_j, \qquad\text{that is,}\qquad y = A v.$$
#
# Everything hangs on the weights $A$. The simplest choice is to hear all that has been read so far,
# and all of it equally.

# %%
EARLIER = np.tril(np.ones((LENGTH, LENGTH), bool))  # row i is True for j <= i


class Averaging(dezero.Model):
    def __init__(self):
        self.letter, self.position = L.EmbedID(LETTERS, WIDTH), L.EmbedID(LENGTH, WIDTH)
        self.value, self.head = L.Linear(WIDTH), L.Linear(LETTERS)

    def embed(self, ids):
        return self.letter(ids) + self.position(np.arange(LENGTH))

    def weights(self, x):
        return EARLIER / EARLIER.sum(axis=1, keepdims=True)

    def forward(self, ids):
        x = self.embed(ids)
        return self.head(self.weights(x) @ self.value(x))  # logits: (strings, positions, letters)


def train(model):
    trainer = dezero.Trainer(model, Adam(0.01))
    for _ in range(300):
        x, t = strings(32)
        trainer.step(F.softmax_cross_entropy(model(x), t))  # the mean over all positions
    right = model(ids).data.argmax(axis=-1) == targets
    first, second = right[:, : HALF - 1].mean(), right[:, HALF - 1 :].mean()
    print(f"right in the first half: {first:.0%}, in the copy: {second:.0%}")
    return first, second


averaged = train(Averaging())

# %% [markdown]
# In the copy that is better than luck, because a mean tells which letters have been common. But it
# does not tell their order. We want position 7 to hear position 2 and no other, which indexing
# could do, but an index has no gradient: 2 cannot be nudged towards 3.
#
# ## A soft look-up
#
# Let each position compute two more vectors. Its *query* $q_i$ describes what it is looking for,
# and its *key* $k_j$ what it can be found by. The dot product $q_i \cdot k_j$ scores how well they
# match, and a softmax turns each row of scores into positive weights that add up to 1:
#
# $$A = \operatorname{softmax}\left(\frac{q\,k^\top}{\sqrt{d}}\right).$$
#
# This is *attention*. If one score stands out, $Av$ is nearly a look-up of one value, and yet every
# score has a slope. The vectors have $d$ entries, and a sum of $d$ random products has a size of
# about $\sqrt{d}$. Dividing by that keeps the softmax from starting out certain, where it is flat
# and would learn slowly.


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
too_good = train(unmasked)

# %% [markdown]
# The copy is solved. But so is the first half, which is random, and a model that predicts dice
# deserves suspicion. We dropped `EARLIER`, so every position can see the whole string, and the
# answer for position $i$ is lying in position $i + 1$. Asked to write a string, with no next letter
# to peep at, this model would be lost.
#
# The cure is the *causal mask*. Set the score of every later position to $-\infty$ before the
# softmax. Its weight is then $e^{-\infty} = 0$ exactly, and the others still add up to 1.


# %%
class Causal(Attending):
    def scores(self, x):
        return F.where(EARLIER, super().scores(x), -np.inf)  # chooses as np.where does


causal = Causal()
honest = train(causal)

figure, panels = plt.subplots(1, 2, figsize=(8, 3.8), layout="constrained")
for axes, model, title in zip(panels, [unmasked, causal], ["No mask", "Causal mask"]):
    A = model.weights(model.embed(ids)).data.mean(axis=0)
    image = axes.imshow(A, cmap="Blues", vmin=0, vmax=1)
    axes.plot([-0.5, 10.5], [-0.5, 10.5], color="gray", linestyle=":")
    axes.set(title=title, xlabel="looks at position j", ylabel="position i")
figure.colorbar(image, ax=panels, label="weight, averaged over strings", shrink=0.9)
show(figure, "step23_weights")

# %% [markdown]
# Now the first half is at the level of luck, as it must be, and the copy is still right. Read the
# picture a row at a time: row $i$ shows where position $i$ looks, and all that lies right of the
# dotted line is its future. Without the mask, the first rows look ahead, at the next letter or at
# its copy. With the mask they have nothing useful to find, and rows 5 to 10 each look exactly five
# places back, at the letter that is due again. Nobody told the model that distance.
#
# Here the right place depended on position alone. But queries and keys are made from the letters
# too, so the same mechanism can learn to look for *the last vowel*, wherever that may be. However
# far away it is, the gradient gets there in one step, where a recurrent network needs one for each
# position between. The price is the square matrix $A$: twice the length, four times the work.
#
# `F.attention` is these few lines as one operation. In `dezero/functions/attention.py`, the method
# `Attention.plain` is the formula, and the rest is a faster way to the same numbers.

# %%
x = causal.embed(ids)
packaged = F.attention(causal.query(x), causal.key(x), causal.value(x), causal=True)
assert np.allclose(packaged.data, (causal.weights(x) @ causal.value(x)).data)

assert averaged[1] < 0.5
assert too_good[0] > 0.95
assert honest[0] < 0.16 and honest[1] > 0.98
assert A[HALF - 1 :].argmax(axis=1).tolist() == [0, 1, 2, 3, 4, 5]

# %% [markdown]
# You write attention with another kind of mask in `exercises/ex23_a_padding.py`, and work out a
# weight and its slope by hand in `exercises/ex23_b_one_loud_key.py`.
#
# This model fetches one thing and repeats it. To continue real text, it would have to fetch
# several, and work something out from them. What makes it a GPT?

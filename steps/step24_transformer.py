# %% [markdown]
# # 24. What makes it a GPT?
#
# A language model plays the game of the last chapter on real text: from the characters so far, give
# a probability to each possible next one. To write, it picks a character, appends it, and plays
# again. The large ones learn from libraries. Ours has a few seconds, so it gets one page, and we
# ask only that it learn the page by heart.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.models import GPT
from dezero.optimizers import Adam

PAGE = """\
the forward pass computes a value, and leaves a trail.
going backward, we walk the trail from its end.
if a value is used twice, both gradients count.
if a value is spread out, they are summed again.
that walk is made of ordinary steps,
so it has a trail too, which can be walked in turn.
"""
ALPHABET = sorted(set(PAGE))
CONTEXT, WIDTH = 24, 32  # the most characters that a model sees, and the size of its vectors
text = np.array([ALPHABET.index(char) for char in PAGE])
print(len(text), "characters, of", len(ALPHABET), "kinds")

# %% [markdown]
# A training batch is a few stretches of the page, cut at random, with the same stretches moved
# along by one as targets. Thanks to the causal mask, a stretch of 24 characters is 24 exercises in
# one pass. To recite, a model gets the first 24 characters, and then lives on its own likeliest
# guesses.


# %%
def train(model, steps=400):
    trainer = dezero.Trainer(model, Adam())
    losses = []
    for step in range(steps):
        trainer.optimizer.alpha = 0.01 * (1 - step / steps)
        places = np.random.randint(len(text) - CONTEXT, size=(12, 1)) + np.arange(CONTEXT)
        loss = F.softmax_cross_entropy(model(text[places]), text[places + 1])
        losses.append(trainer.step(loss))
    return losses


def recite(model):
    ids = list(text[:CONTEXT])
    with dezero.no_grad():
        while len(ids) < len(text):
            logits = model(np.array([ids[-CONTEXT:]]))
            ids.append(logits.data[0, -1].argmax())  # the last position's guess
    return "".join(ALPHABET[i] for i in ids)


class LanguageModel(dezero.Model):
    def __init__(self, *body):
        self.letter = L.EmbedID(len(ALPHABET), WIDTH, dtype=np.float32)
        self.position = L.EmbedID(CONTEXT, WIDTH, dtype=np.float32)
        self.letter.W.data *= 0.1  # small, so that training soon outweighs the random start
        self.position.W.data *= 0.1
        self.body, self.head = body, L.Linear(len(ALPHABET))

    def forward(self, ids):
        x = self.letter(ids) + self.position(np.arange(ids.shape[1]))
        for layer in self.body:
            x = layer(x)
        return self.head(x)


# %% [markdown]
# The model has embeddings at one end, logits at the other, and a body still to be chosen. We have
# one that copied perfectly. `L.MultiHeadAttention` with one head is the causal attention of chapter
# 23, followed by one more `Linear`. Two of them in a row should be better still.

# %%
np.random.seed(0)
bare = LanguageModel(*(L.MultiHeadAttention(WIDTH, heads=1, causal=True) for _ in range(2)))
bare_losses = train(bare)
print(recite(bare)[:160])

# %% [markdown]
# After the prompt it babbles. Think what is needed to continue `if a value is `. The model must
# gather several nearby characters, and still know its own. Then it must work out something from
# their *combination*, for no single one of them settles the matter. Attention fetches one blend of
# values, puts that in place of what the position held, and computes next to nothing with it.
#
# ## The transformer block
#
# Each lack has a plain remedy.
#
# - **Several heads.** Cut the queries, keys and values into four slices of 8 numbers, let each
#   slice attend by itself, and join the results. A position can now look at four places, with no
#   more weights than before.
# - **A network at each position.** After the fetching comes an ordinary two-layer network, the same
#   for all positions. Its activation is GELU, a ReLU with the corner rounded off.
# - **Add, never replace.** Each part's result is added to $x$. What a position knew stays there for
#   later parts, and since the backward of a sum passes the gradient on unchanged, there is a clear
#   road from the loss to the first layer. This is a *residual* connection.
# - **A norm before each part.** Sums grow as they go, so each part reads $x$ through a layer norm,
#   which brings every position's vector to mean 0 and standard deviation 1. It mixes no positions,
#   and so cannot leak the future.
#
# The last two are chapter 14's cures for depth. All four together make a *transformer block*.


# %%
class Block(dezero.Layer):
    def __init__(self):
        self.norm1, self.norm2 = L.LayerNorm(), L.LayerNorm()
        self.attention = L.MultiHeadAttention(WIDTH, heads=4, causal=True)
        self.up, self.down = L.Linear(4 * WIDTH), L.Linear(WIDTH)

    def forward(self, x):
        x = x + self.attention(self.norm1(x))  # positions exchange what they know
        return x + self.down(F.gelu(self.up(self.norm2(x))))  # each works on what it has


transformer = LanguageModel(Block(), Block(), L.LayerNorm())
losses = train(transformer)
recital = recite(transformer)
print(recital)

# %% [markdown]
# That is the page. Look at the third and fourth lines: both have `if a value is `, and the
# model goes on differently each time, which it can do only by looking back over that phrase to
# the end of the line before.

# %%
figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
axes.plot(bare_losses, label="attention alone")
axes.plot(losses, label="transformer blocks")
axes.axhline(np.log(len(ALPHABET)), color="gray", linestyle=":", label="guessing evenly")
axes.set(xlabel="step", ylabel="cross entropy", ylim=(0, 4))
axes.legend(ncols=3, loc="upper right", fontsize="small")
show(figure, "step24_losses")

# %% [markdown]
# Even the transformer's loss stops short of zero, and it should. The first position of a stretch
# sees a single character, and nobody can know what follows a lone `t`. The doubt is gone a few
# characters later, and in reciting we only ever ask the last position.
#
# ## The same, larger
#
# A stack of causal blocks between embeddings and logits, trained to guess what comes next, is a
# GPT, a *generative pretrained transformer*. Compare our `Block` with `TransformerBlock` in
# `dezero/layers/transformer.py`, and our model with `GPT` in `dezero/models/gpt.py`. The only
# change of layout is that `GPT` has no head of its own, and scores each character by the product
# with its embedding.


# %%
def size(model):
    return sum(param.size for param in model.params())


packaged = GPT(len(ALPHABET), CONTEXT, WIDTH, heads=4, depth=2)
print(f"ours: {size(transformer)}, of which the head {size(transformer.head)}")
print(f"GPT:  {size(packaged)}")

# %% [markdown]
# GPT-2 is this very class with a width of 768, 12 heads and 12 blocks, reading pieces of words
# instead of characters. `examples/gpt2.py` loads its published weights and lets it write, and
# `examples/tiny_gpt.py` trains a small one on any text of yours.
#
# Do not mistake our result for a grasp of English. With nearly a hundred parameters for each
# character, memorizing is the easy way out, and this is the overfitting of chapter 15, done on
# purpose. A model is driven to learn spelling and grammar when it has far more text than it can
# store.

# %%
assert recital == PAGE
assert recite(bare) != PAGE and np.mean(bare_losses[-20:]) > 2 * np.mean(losses[-20:])
assert size(packaged) == size(transformer) - size(transformer.head)

# %% [markdown]
# In `exercises/ex24_a_heads.py` the heads have been cut wrongly, and in
# `exercises/ex24_b_sampling.py` you give a model some freedom in what it writes.
#
# A GPT can make new things because each small choice had a right answer to be trained on. Suppose
# that a model must produce a whole sample at a stroke, and that no one answer is right. The loss of
# chapter 18 did without targets, by holding a gradient. Can such a loss teach a network to invent?

# %% [markdown]
# # 24. The transformer
#
# In this chapter you will learn what must be added to attention to make a transformer, and you will
# train a small GPT. You need chapter 23 (attention) and chapter 14 (normalization and residual
# connections).
#
# A **language model** does the task of chapter 23 on real text. From the characters so far, it
# gives a probability to each possible next character. To generate text, it chooses a character,
# appends it, and repeats. This is called **autoregressive** generation. Large models learn from
# billions of words. Our model has only a few seconds, so it gets six lines of text, and we ask only
# that it memorizes them.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.models import GPT
from dezero.optimizers import Adam

TEXT = """\
the forward pass computes values and builds a graph.
the backward pass starts at the end of that graph.
if a value is used twice, we add both gradients.
if a value is broadcast, we sum over the copies.
each step is an ordinary operation,
so a gradient has a graph and a derivative too.
"""
ALPHABET = sorted(set(TEXT))
CONTEXT, WIDTH = 24, 32  # the most characters that a model sees, and the size of its vectors
data = np.array([ALPHABET.index(char) for char in TEXT])
print(len(data), "characters, from an alphabet of", len(ALPHABET))

# %% [markdown]
# A training batch is a few random pieces of the text. The targets are the same pieces, shifted by
# one character. Because of the causal mask, a piece of 24 characters gives 24 predictions in one
# forward pass. The largest number of characters that the model reads is its **context length**.
#
# To generate, the model gets the first 24 characters, called the **prompt**. Then it always appends
# the character with the highest probability. This is **greedy decoding**.


# %%
def train(model, steps=400):
    trainer = dezero.Trainer(model, Adam())
    losses = []
    for step in range(steps):
        trainer.optimizer.alpha = 0.01 * (1 - step / steps)
        places = np.random.randint(len(data) - CONTEXT, size=(12, 1)) + np.arange(CONTEXT)
        loss = F.softmax_cross_entropy(model(data[places]), data[places + 1])
        losses.append(trainer.step(loss))
    return losses


def generate(model):
    ids = list(data[:CONTEXT])
    with dezero.no_grad():
        while len(ids) < len(data):
            logits = model(np.array([ids[-CONTEXT:]]))
            ids.append(logits.data[0, -1].argmax())  # the prediction of the last position
    return "".join(ALPHABET[i] for i in ids)


class LanguageModel(dezero.Model):
    def __init__(self, *body):
        self.letter = L.EmbedID(len(ALPHABET), WIDTH, dtype=np.float32)
        self.position = L.EmbedID(CONTEXT, WIDTH, dtype=np.float32)
        self.letter.W.data *= 0.1  # small, so that training changes them quickly
        self.position.W.data *= 0.1
        self.body, self.output = body, L.Linear(len(ALPHABET))

    def forward(self, ids):
        x = self.letter(ids) + self.position(np.arange(ids.shape[1]))
        for layer in self.body:
            x = layer(x)
        return self.output(x)


# %% [markdown]
# The model starts with embeddings and ends with logits. We still have to choose the layers between
# them. The causal attention of chapter 23 learned to copy perfectly, so we try two such layers.
# `L.MultiHeadAttention` with one head is that attention, followed by one more `Linear` layer.

# %%
np.random.seed(0)
attention_only = LanguageModel(
    *(L.MultiHeadAttention(WIDTH, heads=1, causal=True) for _ in range(2))
)
attention_losses = train(attention_only)
print(generate(attention_only)[:160])

# %% [markdown]
# Soon after the prompt, the text becomes wrong. Consider what the model needs to continue
# `if a value is`. It must collect several earlier characters, and still know the current one. Then
# it must compute something from their *combination*, because no single character determines the
# answer. Our attention layer collects only one weighted mean. It replaces the vector of the
# position with that mean, and then applies only a linear function.
#
# ## The transformer block
#
# Four changes solve these problems.
#
# - **Multi-head attention.** Split the queries, keys and values into four slices of 8 numbers. Each
#   slice, called a **head**, does its own attention, and the results are concatenated. A position
#   can now read four places, with no more weights than before.
# - **A feed-forward network.** After the attention, apply an ordinary two-layer network to each
#   position, with the same weights for all positions. Its activation is **GELU**, a smooth version
#   of ReLU.
# - **Residual connections.** Add the result of each part to $x$, instead of replacing $x$. The
#   earlier information stays available. The backward of a sum passes the gradient on unchanged, so
#   there is a direct path from the loss to the first layer.
# - **Layer normalization.** The sum $x$ grows from part to part. So each part first normalizes the
#   vector of every position to mean 0 and standard deviation 1. This does not mix positions, so it
#   gives no information about later characters.
#
# Chapter 14 introduced the last two, for deep networks. All four together make a **transformer
# block**.


# %%
class Block(dezero.Layer):
    def __init__(self):
        self.norm1, self.norm2 = L.LayerNorm(), L.LayerNorm()
        self.attention = L.MultiHeadAttention(WIDTH, heads=4, causal=True)
        self.up, self.down = L.Linear(4 * WIDTH), L.Linear(WIDTH)

    def forward(self, x):
        x = x + self.attention(self.norm1(x))  # combines positions
        return x + self.down(F.gelu(self.up(self.norm2(x))))  # each position separately


transformer = LanguageModel(Block(), Block(), L.LayerNorm())
losses = train(transformer)
generated = generate(transformer)
print(generated)

# %% [markdown]
# This is exactly the training text. Look at the third and fourth lines. Both start with
# `if a value is`, and the model continues them differently. It can do this only by reading the end
# of the previous line.

# %%
figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
axes.plot(attention_losses, label="attention alone")
axes.plot(losses, label="transformer blocks")
axes.axhline(np.log(len(ALPHABET)), color="gray", linestyle=":", label="equal probabilities")
axes.set(xlabel="step", ylabel="cross entropy", ylim=(0, 4))
axes.legend(ncols=3, loc="upper right", fontsize="small")
show(figure, "step24_losses")

# %% [markdown]
# The loss of the transformer does not reach zero, and this is correct. The first position of a
# piece sees only one character, and a single `t` can be followed by several different characters. A
# few characters later, there is usually only one possible answer. During generation, we use only
# the prediction of the last position.
#
# ## GPT
#
# A **GPT** (generative pretrained transformer) is a stack of causal transformer blocks between
# embeddings and logits, trained to predict what comes next. dezero has our `Block` as
# `L.TransformerBlock`, and our model as `GPT`. There is one difference in structure: `GPT` has no
# separate output layer. It computes the logit of each character as a dot product with the embedding
# of that character. This is called **weight tying**.


# %%
def size(model):
    return sum(param.size for param in model.params())


packaged = GPT(len(ALPHABET), CONTEXT, WIDTH, heads=4, depth=2)
print(f"ours: {size(transformer)} parameters, with an output layer of {size(transformer.output)}")
print(f"GPT:  {size(packaged)} parameters")

# %% [markdown]
# The smallest GPT-2 is this same class with a width of 768, 12 heads and 12 blocks. It reads parts
# of words, called **tokens**, instead of characters.
#
# Our model has not learned English. It has almost a hundred parameters for each character of the
# text, so it can simply memorize the text. This is the overfitting of chapter 15, and here it was
# our goal. To learn spelling and grammar, a model needs much more text than it can memorize.

# %%
assert generated == TEXT
assert generate(attention_only) != TEXT and np.mean(attention_losses[-20:]) > 2 * np.mean(
    losses[-20:]
)
assert size(packaged) == size(transformer) - size(transformer.output)

# %% [markdown]
# ## Summary
#
# - A language model predicts the next token. It generates text by appending its own predictions.
# - A transformer block has multi-head attention and a feed-forward network. Each has layer
#   normalization before it and a residual connection around it.
# - Attention moves information between positions. The feed-forward network processes it at each
#   position.
# - A GPT is embeddings, a stack of causal blocks, and logits.
#
# ## Exercises
#
# - `exercises/ex24_a_heads.py`: repair the code that splits a vector into heads.
# - `exercises/ex24_b_sampling.py`: write sampling with a temperature and top-k.
#
# ## Further reading
#
# - The manual on [GPT](../docs/sequences.md#gpt).
# - Compare our code with [transformer.py](../dezero/layers/transformer.py) and
#   [gpt.py](../dezero/models/gpt.py).
# - [tiny_gpt.py](../examples/tiny_gpt.py) trains a small GPT on your own text.
#   [gpt2.py](../examples/gpt2.py) generates text with the published weights of GPT-2.
# - Ashish Vaswani and others, *Attention Is All You Need*, 2017.

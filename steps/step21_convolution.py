# %% [markdown]
# # 21. How are weights shared in space?
#
# Here is a task that you could learn from four examples. Each picture is 16 pixels high and 16
# wide, and holds one short stroke in noise. Is the stroke level, upright, falling or rising?
#
# There is one catch. In the training pictures the stroke is always in the left half, and in the
# test pictures always in the right half.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.models import Sequential
from dezero.optimizers import AdamW

NAMES = ["level", "upright", "falling", "rising"]
DIRECTIONS = [(0, 1), (1, 0), (1, 1), (-1, 1)]  # (down, across)


def strokes(count, columns):
    x = 0.15 * np.random.randn(count, 1, 16, 16).astype(np.float32)
    t = np.arange(count) % 4
    along = np.arange(-2, 3)
    for image, kind in zip(x, t):
        down, across = DIRECTIONS[kind]
        row, column = np.random.randint(4, 12), np.random.choice(columns)
        image[0, row + down * along, column + across * along] += 1
    return x, t


np.random.seed(0)
left, right = strokes(200, columns=[4, 5]), strokes(200, columns=[10, 11])

figure, panels = plt.subplots(2, 4, figsize=(6, 3.3), layout="constrained")
for row, (x, t), part in zip(panels, [left, right], ["training", "test"]):
    for axes, image, kind in zip(row, x, t):
        axes.imshow(image[0], cmap="gray")
        axes.set(title=NAMES[kind], xticks=[], yticks=[])
    row[0].set_ylabel(part)
show(figure, "step21_strokes")

# %% [markdown]
# A batch of pictures has the shape (N, C, H, W): pictures, channels, height and width. A colour
# photograph has three channels, and ours have one. The networks we know take vectors, so flatten
# each picture into 256 numbers, for layers that are *dense*: every input has a weight to every
# output.
#
# The optimizer, `AdamW`, is Adam with *weight decay*. Each step also shrinks every weight a little,
# so that those which the loss does not need fade away. It is one more guard against overfitting.


# %%
def train(model):
    trainer = dezero.Trainer(model, AdamW(0.03, weight_decay=0.3))
    for _ in range(100):
        trainer.step(F.softmax_cross_entropy(model(left[0]), left[1]))
    seen, unseen = (float(F.accuracy(model(x), t)) for x, t in (left, right))
    size = sum(param.size for param in model.params())
    print(f"{size} parameters: {seen:.0%} right on the left, {unseen:.0%} on the right")
    return seen, unseen


dense = train(Sequential(F.flatten, L.Linear(32), F.relu, L.Linear(4)))

# %% [markdown]
# It is perfect on the left, and on the right about as good as guessing among four. Every pixel has
# weights of its own, and those of the right half have only ever met noise. Nothing tells this
# network that column 10 is like column 4, or even that column 4 is next to column 5.
#
# ## One small layer, used everywhere
#
# A stroke fits in a window of 5 by 5 pixels. So take a linear layer with only 25 inputs, and apply
# it to every such window, with the same weights each time. The weights of one output form a little
# picture $W$, called a *filter* or kernel, and sliding it over the image is *convolution*:
#
# $$y_{ij} = \sum_{a=0}^{4} \sum_{b=0}^{4} W_{ab}\; x_{i+a,\,j+b}.$$
#
# The result is a picture too, which is bright wherever the image resembles the filter. A window has
# $16 - 5 + 1 = 12$ places to stand in each direction, so $y$ is 12 by 12.
#
# Four nested Python loops would compute this, as slowly as chapter 5. But we already own everything
# needed to do it fast. Copy each window out into one row of a matrix, which is indexing. Applying a
# linear layer to every row is then one matrix product. (Given more than two axes, `@` multiplies
# the matrices in the last two, once for each picture.)

# %%
pixels = np.arange(256).reshape(16, 16)
windows = np.array([pixels[i : i + 5, j : j + 5].ravel() for i in range(12) for j in range(12)])


def convolve(x, W):
    rows = x.reshape(len(x), 256)[:, windows]  # (N, 144 windows, 25 pixels)
    y = rows @ W.reshape(len(W), 25).T  # (N, 144 windows, filters)
    return y.transpose(0, 2, 1).reshape(len(x), len(W), 12, 12)


x = dezero.Variable(np.random.randn(2, 1, 16, 16))
W = dezero.Variable(np.random.randn(3, 1, 5, 5))  # (filters, channels, height, width)
ours, theirs = convolve(x, W), F.conv2d(x, W)
print(ours.shape, "differs from F.conv2d by", np.abs(ours.data - theirs.data).max())

# %% [markdown]
# Three filters give three channels of output, which a further convolution could read as it would
# the colours of a photograph. Its windows would then be 3 by 5 by 5.
#
# We wrote no backward, and need none. The product's backward sums the gradient of `W` over all the
# rows, so *every window of every picture teaches the same filter*. The backward of indexing, from
# chapter 7, adds each row's gradient back onto the pixels it came from. A pixel in the middle was
# copied into 25 windows, and collects from all of them.

# %%
our_gx, our_gW = dezero.grad(F.sum(ours**2), [x, W])
gx, gW = dezero.grad(F.sum(theirs**2), [x, W])
print("the gradients agree:", np.allclose(our_gx.data, gx.data), np.allclose(our_gW.data, gW.data))

# %% [markdown]
# The copying is known as *im2col*, image to columns, and its transpose as *col2im*. The package
# does the same as we did: `Conv2d.forward` in `dezero/functions/convolution.py` is the windows
# times the filters. It also offers `pad`, a border of zeros that lets windows reach over the edge,
# and `stride`, the distance from one window to the next.
#
# ## From where to whether
#
# Move the stroke, and the bright spot in $y$ moves with it. Our question is not where a filter
# matched, however, but whether it did. So keep only the largest of each filter's 144 responses,
# which is called max *pooling*. Its gradient goes back to the winner alone. With one filter for
# each kind of stroke, those four maxima can serve as the scores for the softmax, or *logits* as
# they are usually called, and that is the whole network.

# %%
conv = L.Conv2d(4, kernel_size=5)
shared = train(Sequential(conv, lambda y: y.max(axis=(2, 3))))

# %% [markdown]
# With an eightieth of the parameters, it recognizes strokes in a place where it has never seen one.
# And since a filter is a picture, we can look at what it learned.

# %%
image = right[0][2:3]  # a falling stroke
responses = conv(image).data[0]

figure, panels = plt.subplots(2, 5, figsize=(8, 3.6), layout="constrained")
panels[0, 0].set_visible(False)
panels[1, 0].imshow(image[0, 0], cmap="gray")
panels[1, 0].set_title("a test picture")
top = np.abs(conv.W.data).max()
for k, name in enumerate(NAMES):
    panels[0, k + 1].imshow(conv.W.data[k, 0], cmap="RdBu_r", vmin=-top, vmax=top)
    panels[0, k + 1].set_title(f'filter "{name}"')
    panels[1, k + 1].imshow(responses[k], cmap="magma", vmin=0, vmax=responses.max())
    panels[1, k + 1].set_title(f"maximum {responses[k].max():.1f}")
plt.setp(panels, xticks=[], yticks=[])
show(figure, "step21_filters")

# %% [markdown]
# In the top row, red is a positive weight and blue a negative one. Each filter has become a red
# line in the direction of its stroke. The line need not pass through the middle, because the
# maximum does not care where the best window stands. The bottom row shows the four responses to one
# test picture: only the third filter finds a place where it fits well.
#
# Larger networks repeat the pattern. They convolve, apply a ReLU, pool over small squares
# (`F.pooling`) and convolve again, so that later filters see more of the picture and respond to
# arrangements of strokes. `examples/cnn.py` trains one on photographs of clothes.
#
# Notice that convolution added no power. A dense layer could compute the same outputs, if most of
# its weights were zero and the rest were copies of each other. We gained by *forbidding* all the
# other settings, and that pays only where the assumption is true, that place does not matter.

# %%
assert np.allclose(ours.data, theirs.data)
assert np.allclose(our_gx.data, gx.data) and np.allclose(our_gW.data, gW.data)
assert dense[0] > 0.95 and dense[1] < 0.45
assert shared[1] > 0.95

# %% [markdown]
# Work out a layer's sizes in `exercises/ex21_a_sizes.py`, and write col2im for one dimension in
# `exercises/ex21_b_overlay.py`.
#
# A filter sees a window of a fixed size. In a sound or a sentence, what matters now may have
# happened any time ago. How are weights shared in time?

# %% [markdown]
# # 21. Convolution
#
# In this chapter you will learn how a convolution uses the same weights at every position of an
# image, and why this helps a network to generalize. You will build one from indexing and a matrix
# product. You need chapters 7 and 8 (arrays and matrix products) and chapters 11 to 15 (training).
#
# Each image in our task is 16 pixels high and 16 wide. It contains noise and one short line, which
# we call a stroke. The task is to classify the stroke as horizontal, vertical, falling or rising.
#
# There is one difficulty. In the training images, the stroke is always in the left half. In the
# test images, it is always in the right half.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.models import Sequential
from dezero.optimizers import AdamW

NAMES = ["horizontal", "vertical", "falling", "rising"]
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
# A batch of images has the shape (N, C, H, W): images, channels, height and width. A **channel** is
# one value for each pixel. A color photograph has three channels, and our images have one.
#
# The networks that we know take vectors, so we first flatten each image into 256 numbers. Their
# linear layers are also called **dense**, or fully connected: there is a weight from every input to
# every output.
#
# We train with weight decay (chapter 15), so weights that the loss does not need go toward zero.


# %%
def train(model):
    trainer = dezero.Trainer(model, AdamW(0.03, weight_decay=0.3))
    for _ in range(100):
        trainer.step(F.softmax_cross_entropy(model(left[0]), left[1]))
    seen, unseen = (float(F.accuracy(model(x), t)) for x, t in (left, right))
    size = sum(param.size for param in model.params())
    print(
        f"{size} parameters: accuracy {seen:.0%} in the left half, {unseen:.0%} in the right half"
    )
    return seen, unseen


dense = train(Sequential(F.flatten, L.Linear(32), F.relu, L.Linear(4)))

# %% [markdown]
# The network is always correct on the left. On the right, it is about as good as a random guess
# among four classes. Every pixel has its own weights, and the weights of the right half were
# trained only on noise. The network does not know that column 10 is similar to column 4, or even
# that column 4 is next to column 5.
#
# ## The same weights at every position
#
# A stroke fits in a window of 5 by 5 pixels. So we take a linear layer with only 25 inputs, and
# apply it to every such window, with the same weights each time. This is called **weight sharing**.
# The weights of one output form a small image $W$, called a **filter** or **kernel**. Applying it
# at every position is a **convolution**:
#
# $$y_{ij} = \sum_{a=0}^{4} \sum_{b=0}^{4} W_{ab}\; x_{i+a,\,j+b}.$$
#
# (In signal processing, this formula is called cross-correlation.) The result is also an image,
# called a **feature map**. Its values are large where the input is similar to the filter. A window
# has $16 - 5 + 1 = 12$ possible positions in each direction, so $y$ is 12 by 12.
#
# Four nested Python loops could compute this, but they would be as slow as the engine of chapter 5.
# There is a faster way with operations that we already have. First, use indexing to copy each
# window into one row of a matrix. Then one matrix product applies the linear layer to every row. If
# an array has more than two axes, `@` multiplies the matrices in the last two axes, once for each
# image.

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
# Three filters give three output channels. A second convolution could read them like the colors of
# a photograph. Its windows would then have the shape (3, 5, 5).
#
# We did not write a `backward`, and we do not need one. The backward of the product sums the
# gradient of `W` over all the rows. So every window of every image contributes to the gradient of
# the same filter. The backward of indexing (chapter 7) adds the gradient of each row to the pixels
# that the row came from. A pixel in the middle was copied into 25 windows, so it receives 25
# contributions.

# %%
our_gx, our_gW = dezero.grad(F.sum(ours**2), [x, W])
gx, gW = dezero.grad(F.sum(theirs**2), [x, W])
print("the gradients agree:", np.allclose(our_gx.data, gx.data), np.allclose(our_gW.data, gW.data))

# %% [markdown]
# The copying is called **im2col** (image to columns), and its transpose is called **col2im**.
# dezero's `Conv2d.forward` also multiplies windows by filters. `F.conv2d` and `L.Conv2d` have four
# more options:
#
# | Option | Meaning |
# |---|---|
# | `pad` | A border of zeros around the image. `pad="same"` keeps the height and width |
# | `stride` | The distance from one window to the next |
# | `dilation` | The distance between the pixels of a window, which becomes wider |
# | `groups` | Splits the channels into groups. Each filter reads only one group |

# %%
batch = np.zeros((1, 4, 16, 16), np.float32)
shapes = []
for options in [{}, {"pad": "same"}, {"stride": 2}, {"dilation": 2}, {"groups": 2}]:
    layer = L.Conv2d(8, kernel_size=3, **options)
    shapes.append(layer(batch).shape)
    print(f"{options!s:16} output {shapes[-1]}, weights {layer.W.shape}")

# %% [markdown]
# ## Pooling
#
# If the stroke moves, the large values in $y$ move with it. This property is called **translation
# equivariance**. But our task does not ask where a filter matched. It asks only whether the filter
# matched. So we keep the largest of each filter's 144 outputs. This is **global max pooling**. In
# the backward pass, only the position of the maximum receives a gradient.
#
# We use one filter for each kind of stroke. The four maxima are then the logits, the scores that go
# into the softmax (chapter 10). That is the whole network.

# %%
conv = L.Conv2d(4, kernel_size=5)
shared = train(Sequential(conv, lambda y: y.max(axis=(2, 3))))

# %% [markdown]
# This network has 80 times fewer parameters, and it recognizes strokes at positions where it has
# never seen one. A filter is an image, so we can look at what it has learned.

# %%
image = right[0][2:3]  # a falling stroke
responses = conv(image).data[0]

figure, panels = plt.subplots(2, 5, figsize=(8, 3.6), layout="constrained")
panels[0, 0].set_visible(False)
panels[1, 0].imshow(image[0, 0], cmap="gray")
panels[1, 0].set_title("a test image")
top = np.abs(conv.W.data).max()
for k, name in enumerate(NAMES):
    panels[0, k + 1].imshow(conv.W.data[k, 0], cmap="RdBu_r", vmin=-top, vmax=top)
    panels[0, k + 1].set_title(f'filter "{name}"')
    panels[1, k + 1].imshow(responses[k], cmap="magma", vmin=0, vmax=responses.max())
    panels[1, k + 1].set_title(f"maximum {responses[k].max():.1f}")
plt.setp(panels, xticks=[], yticks=[])
show(figure, "step21_filters")

# %% [markdown]
# In the top row, red is a positive weight and blue is a negative weight. Each filter has become a
# red line in the direction of its stroke. The line does not have to pass through the center,
# because the maximum does not depend on the position of the best window. The bottom row shows the
# four feature maps of one test image. Only the third filter matches well at some position.
#
# A larger **convolutional neural network** (CNN) repeats this pattern. It applies a convolution, a
# ReLU, and max pooling over small squares (`F.pooling`), and then another convolution. Later
# filters therefore depend on a larger part of the image, and can detect combinations of strokes.
#
# A dense layer can compute everything that a convolution can. A convolution is a dense layer in
# which most weights are zero, and the others are copies of each other. The benefit comes from this
# restriction. It helps only if its assumption is true: a pattern means the same at every position.

# %%
assert np.allclose(ours.data, theirs.data)
assert np.allclose(our_gx.data, gx.data) and np.allclose(our_gW.data, gW.data)
assert [shape[-1] for shape in shapes] == [14, 16, 7, 12, 14] and layer.W.shape == (8, 2, 3, 3)
assert dense[0] > 0.95 and dense[1] < 0.45
assert shared[1] > 0.95

# %% [markdown]
# ## Summary
#
# - A convolution applies the same small linear layer to every window of an image.
# - It can be computed as indexing (im2col) and one matrix product, so it needs no new derivative.
# - Weight sharing reduces the number of parameters. What a filter learns at one position applies at
#   all positions.
# - Global max pooling keeps the best match of each filter, and discards its position.
#
# ## Exercises
#
# - `exercises/ex21_a_sizes.py`: predict the output size and the parameter count of a convolution.
# - `exercises/ex21_b_overlay.py`: write col2im in one dimension, with its backward.
#
# ## Further reading
#
# - The manual on [vision](../docs/vision.md), including pretrained networks.
# - [convolution.py](../dezero/functions/convolution.py) has the convolution and its gradients.
#   [cnn.py](../examples/cnn.py) trains a CNN on images of clothes.
# - K. He and others, *Delving Deep into Rectifiers: Surpassing Human-Level Performance on ImageNet
#   Classification*, 2015, on training deep convolutional networks.

# %% [markdown]
# # 10. Numerical stability
#
# In this chapter you will learn why a correct formula can fail with floats, how to find the
# operation that failed, and how to rewrite it. You need chapters 8 and 9.
#
# Many networks are **classifiers**: they choose one of several classes, such as the ten digits. A
# classifier outputs one score $z_k$ for each class, and predicts the class with the highest score.
# The scores are also called **logits**. To train it, we need a loss. The number of wrong
# predictions is not suitable, because its derivative is zero almost everywhere.
#
# So we convert the scores to probabilities. The exponential makes them positive, and dividing by
# the sum makes them add up to 1. This function is the **softmax**. The loss is the negative
# logarithm of the probability of the true class $t$. It is called the **cross entropy**:
#
# $$p_k = \frac{e^{z_k}}{\sum_j e^{z_j}}, \qquad L = -\log p_t.$$
#
# The loss is near 0 when the true class has a probability near 1. It is large when that probability
# is near 0.
#
# We write the code directly from the formula. Each example has one row of scores, and we take the
# mean of the losses. Then we check the gradient, as in chapter 9. The true classes are integers, so
# `gradcheck` treats them as constants.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
from dezero import Variable


def plain_loss(z, t):
    e = F.exp(z)
    p = e / e.sum(axis=1, keepdims=True)
    return -F.log(p[np.arange(len(t)), t]).mean()  # from each row, the true class's probability


rng = np.random.default_rng(0)
print(dezero.gradcheck(plain_loss, rng.normal(size=(4, 3)), np.array([0, 2, 1, 1])))

# %% [markdown]
# The check passes. Now we train on some data: three groups of points in the plane, which overlap a
# little. The model is $XW + b$, as in chapter 8, with one column of $W$ for each class. The
# coordinates are as large as a few hundred, like pixel values or prices.
#
# NumPy would print several warnings here. We turn them off with `np.errstate`, to see what happens
# when a program ignores them.

# %%
labels = np.arange(150) % 3
centers = np.array([[200.0, 0.0], [-100.0, 170.0], [-100.0, -170.0]])
X = centers[labels] + rng.normal(scale=80, size=(150, 2))


def train(loss_of, steps):
    W, b = Variable(np.zeros((2, 3))), Variable(np.zeros(3))
    losses = []
    for _ in range(steps):
        loss = loss_of(X @ W + b, labels)
        W.cleargrad()
        b.cleargrad()
        loss.backward()
        W.data = W.data - 0.05 * W.grad.data
        b.data = b.data - 0.05 * b.grad.data
        losses.append(float(loss))
    return losses, np.mean((X @ W + b).data.argmax(axis=1) == labels)


with np.errstate(all="ignore"):
    unstable, _ = train(plain_loss, 5)
print(np.round(unstable, 3))

# %% [markdown]
# The first loss is $\log 3 = 1.099$, which is correct for three equal scores. The other losses are
# **NaN**, which means "not a number". Floats give NaN for $0/0$, $\infty/\infty$ and
# $0 \times \infty$.
#
# Arithmetic with a NaN gives another NaN. So one backward pass can make every parameter NaN, and
# training cannot recover. When you see a NaN in the loss, you do not know which operation caused
# it.
#
# ## Finding the first value that is not finite
#
# Inside `dezero.detect_anomaly()`, dezero checks the result of every operation. The first operation
# that produces an infinity or a NaN raises an error.

# %%
try:
    with dezero.detect_anomaly():
        train(plain_loss, 5)
except dezero.AnomalyError as error:
    overflow = error
    print(error)

# %% [markdown]
# The error names the operation and the line of our code. The division produced the NaN, but the
# cause is the exponential before it.
#
# The largest float is about $1.8 \times 10^{308}$, which is $e^{709.8}$. After one step, some
# scores are above 709.8. Their exponentials become infinity, which is called **overflow**. The
# softmax is then $\infty/\infty$. With 32-bit floats, a score above 88.7 is enough.
#
# Very negative scores also cause a problem. Their exponentials are rounded to 0, which is called
# **underflow**. The logarithm of 0 is $-\infty$.
#
# In both cases, the true loss has an ordinary size. Only the intermediate results are outside the
# range of floats. We need a **numerically stable** formula: one that gives an accurate result with
# floats.
#
# ## Log-sum-exp
#
# If we simplify the logarithm on paper, the division disappears:
#
# $$L = \log \sum_j e^{z_j} - z_t.$$
#
# The first term is called **log-sum-exp**. For any number $m$, we can move a factor $e^m$ out of
# the sum:
#
# $$\log \sum_j e^{z_j} = m + \log \sum_j e^{z_j - m}.$$
#
# Let $m$ be the largest score. Then no exponent is above 0, so nothing overflows. One exponent is
# exactly 0, so the sum is at least 1, and its logarithm is finite. Other terms can still underflow,
# but they are too small to change that sum.
#
# We compare the two formulas with two classes. The wrong class has the score 0. The score of the
# true class goes from -1000 to 1000.


# %%
def stable_loss(z, t):
    z = z - z.max(axis=1, keepdims=True)  # m cancels between the two terms of L
    return (F.log(F.exp(z).sum(axis=1)) - z[np.arange(len(t)), t]).mean()


def measure(loss_of, score):
    """The loss and its derivative, when the true class has `score` and one other class has 0."""
    z = Variable([[score, 0.0]])
    loss = loss_of(z, np.array([0]))
    loss.backward()
    return float(loss), z.grad.data[0, 0]


scores = np.linspace(-1000, 1000, 201)
with np.errstate(all="ignore"):
    plain = np.array([measure(plain_loss, score) for score in scores])
stable = np.array([measure(stable_loss, score) for score in scores])

figure, panels = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for i, (panel, name) in enumerate(zip(panels, ["loss", "derivative of the loss"])):
    panel.plot(scores, plain[:, i], color="C1", linewidth=7, alpha=0.6, label="direct formula")
    panel.plot(scores, stable[:, i], color="C0", label="with log-sum-exp")
    panel.set(xlabel="score of the true class", ylabel=name)
panels[0].legend()
show(figure, "step10_range")

# %% [markdown]
# The two formulas agree where both are finite. But in the left plot, the thick line ends near -740
# and near 700, and the thin line continues.
#
# The right plot shows the derivative. From the new formula, $\partial L / \partial z_k = p_k$ for a
# wrong class, and $p_t - 1$ for the true class. So the derivative is always between -1 and 1, even
# for a very wrong prediction.
#
# `F.softmax_cross_entropy` uses the stable formula. It takes scores instead of probabilities,
# because a probability that was rounded to 0 cannot be recovered. In PyTorch, this loss is called
# `cross_entropy`.

# %%
losses, accuracy = train(stable_loss, 100)
built_in, _ = train(F.softmax_cross_entropy, 5)
print("ours  ", np.round(losses[:5], 3))
print("dezero", np.round(built_in, 3))
print(f"after 100 steps, {accuracy:.0%} of the points are classified correctly")

# %% [markdown]
# With the same data and the same learning rate, the classifier now works. The loss increases in the
# first step, because the large inputs make the updates too large. It would be better to scale the
# inputs down. But the loss is now finite, so we can see this problem.
#
# ## A NaN in the backward pass
#
# A finite loss can have a gradient that is not finite. The distance between two points is
# $\sqrt{\sum_i (a_i - b_i)^2}$. When the points are equal, the distance is 0.


# %%
def distance(a, b):
    return F.sqrt(((a - b) ** 2).sum())


a = Variable([1.0, 2.0])
with np.errstate(all="ignore"):
    d = distance(a, np.array([1.0, 2.0]))
    d.backward()
print("distance", d.data, " gradient", a.grad.data, "\n")

try:
    with dezero.detect_anomaly():
        distance(Variable([1.0, 2.0]), np.array([1.0, 2.0])).backward()
except dezero.AnomalyError as error:
    backward_error = error
    print(error)

# %% [markdown]
# The derivative of the square root is infinite at 0. The backward of the square multiplies that
# infinity by 0, and the result is NaN. An ordinary traceback would show only the call of
# `backward()`. This error shows the line of the *forward* pass that created the operation.
#
# This time, no equivalent formula can help. The distance is not differentiable at this point, like
# $|x|$ at 0. We must change the function. We can use the squared distance, or add a small number
# under the square root.
#
# Checking every result takes time. So use `detect_anomaly` only while you search for the cause of a
# NaN.

# %%
assert np.isclose(unstable[0], np.log(3)) and np.isnan(unstable[-1])
assert overflow.function == "Exp" and "e = F.exp(z)" in str(overflow)
finite = np.isfinite(plain).all(axis=1)
assert np.allclose(plain[finite], stable[finite]) and not finite[0] and not finite[-1]
assert np.allclose(stable[:, 0], np.logaddexp(0, -scores))  # log(1 + exp(-score)), by NumPy
assert np.isfinite(losses).all() and accuracy > 0.9 and np.allclose(losses[:5], built_in)
assert float(d) == 0 and np.isnan(a.grad.data).all()
assert (
    backward_error.function == "Sqrt"
    and backward_error.backward
    and "F.sqrt(" in str(backward_error)
)

# %% [markdown]
# ## Summary
#
# - A correct formula can overflow or underflow in an intermediate result.
# - Subtracting the largest score makes log-sum-exp and the cross entropy numerically stable.
# - The backward pass can produce a NaN even when the forward pass is finite.
# - `dezero.detect_anomaly()` finds the first operation whose result is not finite.
#
# In `train`, we created, cleared and updated each parameter by name. A deep network has hundreds of
# parameter arrays, so chapter 11 manages them automatically. In the [build track](build/README.md),
# stage 16 matches this chapter.
#
# ## Exercises
#
# - `exercises/ex10_a_softplus.py`: write an operation whose forward and backward are both stable.
# - `exercises/ex10_b_one_row.py`: find the cause of an infinity, and fix it.
#
# ## Further reading
#
# - [Debugging](../docs/debugging.md) describes `detect_anomaly`. [Numerics](../docs/numerics.md)
#   describes values that are not finite, and points without a derivative.
# - `shifted` and `LogSumExp` in [softmax.py](../dezero/functions/softmax.py) subtract the largest
#   score.
# - P. Blanchard, D. J. Higham and N. J. Higham, "Accurately computing the log-sum-exp and softmax
#   functions", *IMA Journal of Numerical Analysis*, volume 41, issue 4.

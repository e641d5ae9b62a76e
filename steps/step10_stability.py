# %% [markdown]
# # 10. Right on paper, NaN in practice?
#
# Many networks are *classifiers*: they choose among several classes, such as the ten digits. Such
# a network puts out one *score* $z_k$ for each class, and the highest wins. To train it we need a
# loss, and "how many were wrong" will not do, since a count has no slope.
#
# So we turn the scores into probabilities. Exponentials make them positive, and dividing by their
# sum makes them add up to 1. This is the *softmax*. The loss, called the *cross entropy*, is minus
# the logarithm of the probability given to the true class $t$:
#
# $$p_k = \frac{e^{z_k}}{\sum_j e^{z_j}}, \qquad L = -\log p_t.$$
#
# It is near 0 when the network is sure and right, and large when it is sure and wrong. Let us write
# it just as it stands, with a row of scores for each example and the mean of their losses, and
# check it as chapter 9 taught us. The true classes are integers, which `gradcheck` does not nudge.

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
# Now for some data. There are three classes of points in the plane, in three clouds that overlap a
# little. The model is chapter 8's $XW + b$, with a column of $W$ for each class. The coordinates
# run to a few hundred, as they might if they were pixels or prices.
#
# NumPy is about to warn us several times. We silence it with `np.errstate`, to see what becomes of
# a program whose warnings nobody reads.

# %%
labels = np.arange(150) % 3
centres = np.array([[200.0, 0.0], [-100.0, 170.0], [-100.0, -170.0]])
X = centres[labels] + rng.normal(scale=80, size=(150, 2))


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
    broken, _ = train(plain_loss, 5)
print(np.round(broken, 3))

# %% [markdown]
# The first loss is $\log 3 = 1.099$, as it should be for three equal scores. After that comes NaN,
# "not a number", which is what floats give for $0/0$, $\infty/\infty$ or $0 \times \infty$. Any
# arithmetic on a NaN gives a NaN, so one backward pass spreads it to every parameter, and the run
# never recovers. By the time that you see it, it is everywhere, and says nothing of where it began.
#
# ## Find the first one
#
# Inside `dezero.detect_anomaly()`, every operation's result is inspected as it is made, and the
# first that is not finite raises an error.

# %%
try:
    with dezero.detect_anomaly():
        train(plain_loss, 5)
except dezero.AnomalyError as error:
    overflow = error
    print(error)

# %% [markdown]
# It names the operation and our line, and the culprit is not the division that made the NaN. It is
# the exponential before it. The largest float is about $1.8 \times 10^{308}$, or $e^{709.8}$, and
# after one step some scores are above 709.8. Their exponentials *overflow* to infinity, and the
# softmax becomes $\infty/\infty$. With 32-bit floats the limit is a score of only 88.7.
#
# There is a second trap at the other end. A very negative score *underflows*: its exponential
# rounds to 0, whose logarithm is $-\infty$. In both cases the loss itself is a perfectly ordinary
# number. Only our route to it leaves the range of floats.
#
# ## Another route
#
# Take the logarithm on paper, and the division goes away:
#
# $$L = \log \sum_j e^{z_j} - z_t.$$
#
# The first term is called *log-sum-exp*. For any number $m$, we can take a factor $e^m$ out of the
# sum:
#
# $$\log \sum_j e^{z_j} = m + \log \sum_j e^{z_j - m}.$$
#
# Choose $m$ to be the largest score. Then no exponent is above 0, so nothing overflows. And one
# exponent is exactly 0, so the sum is at least 1 and its logarithm is safe. The other terms may
# still underflow, but beside that 1 they would not have counted anyway.
#
# To compare the two routes, we take two classes, hold the wrong one's score at 0, and move the true
# one's from -1000 to 1000.


# %%
def stable_loss(z, t):
    z = z - z.max(axis=1, keepdims=True)  # m cancels between the two terms of L
    return (F.log(F.exp(z).sum(axis=1)) - z[np.arange(len(t)), t]).mean()


def measure(loss_of, score):
    """The loss and its slope, when the true class has `score` and one other class has 0."""
    z = Variable([[score, 0.0]])
    loss = loss_of(z, np.array([0]))
    loss.backward()
    return float(loss), z.grad.data[0, 0]


scores = np.linspace(-1000, 1000, 201)
with np.errstate(all="ignore"):
    plain = np.array([measure(plain_loss, score) for score in scores])
stable = np.array([measure(stable_loss, score) for score in scores])

figure, panels = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for i, (panel, name) in enumerate(zip(panels, ["loss", "slope of the loss"])):
    panel.plot(scores, plain[:, i], color="C1", linewidth=7, alpha=0.6, label="as written")
    panel.plot(scores, stable[:, i], color="C0", label="with log-sum-exp")
    panel.set(xlabel="score of the true class", ylabel=name)
panels[0].legend()
show(figure, "step10_range")

# %% [markdown]
# The two agree wherever both exist, but the thick line stops a little beyond 700 on either side,
# while the thin one goes on. The right panel shows the slope. Differentiating our new formula gives
# $\partial L / \partial z_k = p_k$ for a wrong class and $p_t - 1$ for the true one, so however
# wrong the network is, it gets a gradient between -1 and 1 that points the right way.
#
# `F.softmax_cross_entropy` takes this route. It is given scores, never probabilities, because once
# a probability has rounded to 0 nothing can recover it. The same shift is in `shifted` and
# `LogSumExp`, in `dezero/functions/softmax.py`.

# %%
losses, accuracy = train(stable_loss, 100)
packaged, _ = train(F.softmax_cross_entropy, 5)
print("ours  ", np.round(losses[:5], 3))
print("dezero", np.round(packaged, 3))
print(f"after 100 steps, {accuracy:.0%} of the points are classed correctly")

# %% [markdown]
# The same data and the same steps now give a working classifier. The loss does jump at first,
# because such large inputs make the steps too long, and scaling them down would be wise. But that
# is now something that we can see and mend.
#
# ## When only the backward pass fails
#
# A finite loss does not promise a finite gradient. The distance between two points is
# $\sqrt{\sum_i (a_i - b_i)^2}$, and when they coincide it is simply 0.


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
    steep = error
    print(error)

# %% [markdown]
# The square root is infinitely steep at 0. Its backward makes an infinity, the square's backward
# multiplies that by 0, and there is the NaN. An ordinary traceback would point at `backward()`,
# which tells us nothing. This error points at the line of the *forward* pass that made the
# operation.
#
# No rearranging can help this time, since the distance has a sharp point there, like $|x|$ at 0,
# and really has no slope. We must change the function: use the squared distance, or round off the
# point by adding a tiny number under the root. Inspecting every result costs time, so turn
# `detect_anomaly` on when you have a NaN to explain, and off again afterwards.

# %%
assert np.isclose(broken[0], np.log(3)) and np.isnan(broken[-1])
assert overflow.function == "Exp" and "e = F.exp(z)" in str(overflow)
finite = np.isfinite(plain).all(axis=1)
assert np.allclose(plain[finite], stable[finite]) and not finite[0] and not finite[-1]
assert np.allclose(stable[:, 0], np.logaddexp(0, -scores))  # log(1 + exp(-score)), by NumPy
assert np.isfinite(losses).all() and accuracy > 0.9 and np.allclose(losses[:5], packaged)
assert float(d) == 0 and np.isnan(a.grad.data).all()
assert steep.function == "Sqrt" and steep.backward and "F.sqrt(" in str(steep)

# %% [markdown]
# Keep both passes of an operation finite in `exercises/ex10_a_softplus.py`, and track down an
# infinity in `exercises/ex10_b_one_row.py`.
#
# You can now build an engine, extend it, check it, and find out why it failed. What remains is to
# put it to work, and for that, look again at `train`. We made `W` and `b` by hand, cleared each by
# name, and updated each by name. A deep network has hundreds of such arrays. Leave one out of the
# clearing and you have the runaway of chapter 5. Leave it out of the update and it silently never
# learns. Who keeps the parameters?

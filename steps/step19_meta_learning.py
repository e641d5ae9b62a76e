# %% [markdown]
# # 19. Can learning be learned?
#
# Shown ten points of a sine wave, you could sketch the rest, because you have seen sine waves
# before. Our networks start each problem from random weights, and need hundreds of steps. Could
# experience of similar problems give them a better start?
#
# Let a *task* be a wave $A \sin(x + \varphi)$ with a random amplitude and phase. The network gets
# ten points of it, the *support* set, and may take one step of gradient descent on them. Then it is
# marked on other points of the same wave, the *query* set.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
from dezero import functional_call, grad
from dezero.models import MLP
from dezero.optimizers import Adam, CosineSchedule

RATE = 0.03


def random_wave():
    amplitude, phase = np.random.uniform(1, 5), np.random.uniform(0, 2 * np.pi)
    return lambda x: amplitude * np.sin(x + phase)


def sample(wave):
    x = np.random.uniform(-3, 3, (10, 1))
    return x, wave(x)


# %% [markdown]
# We must try out a step for each task without losing the weights $\theta$ that all tasks start
# from, so an optimizer, which overwrites them, will not do. Instead we compute new Variables,
#
# $$\theta' = \theta - \eta\, \nabla L_\text{support}(\theta),$$
#
# where $\nabla L$ is the gradient of the loss and $\eta$ is `RATE`. Then
# `functional_call(model, params, x)` runs the model with those standing in for its own.
# `F.mean_squared_error` is the mean of the squared misses.


# %%
def error(model, params, points):
    x, y = points
    return F.mean_squared_error(functional_call(model, params, x), y)


def adapt(model, support, steps):
    params = list(model.params())
    for _ in range(steps):
        gradients = grad(error(model, params, support), params, create_graph=True)
        params = [p - RATE * g for p, g in zip(params, gradients)]
    return params


def query_error(model, wave, steps):
    return error(model, adapt(model, sample(wave), steps), sample(wave))


# %% [markdown]
# ## Practise on everything
#
# The usual preparation is *pretraining*: fit the network to a great many waves, and hope that it
# ends up near them all. That is `query_error` with no steps of adaptation, averaged over a few new
# tasks at each update. We then test on 100 waves that it has not seen.


# %%
def prepare(steps):
    np.random.seed(0)
    model = MLP((32, 32, 1), F.tanh)
    model(np.zeros((1, 1)))  # the first call draws the weights
    trainer = dezero.Trainer(model, Adam(0.01).set_schedule(CosineSchedule(700)))
    for _ in range(700):
        trainer.step(sum(query_error(model, random_wave(), steps) for _ in range(4)) / 4)
    return model


def examine(model):
    errors = []
    for steps in range(4):
        np.random.seed(1)  # the same waves and points, for every model and number of steps
        errors.append(np.mean([query_error(model, random_wave(), steps).data for _ in range(100)]))
    print("error after 0, 1, 2 and 3 steps:", np.round(errors, 1))
    return errors


pretrained = prepare(steps=0)
pretrained_errors = examine(pretrained)

# %% [markdown]
# The first number is about the score for always answering zero, and that is nearly what the network
# has learned. For each wave there is an opposite one, so the best single guess is their mean, a
# flat line. Adapting from there helps a little, and then stalls. We asked for weights that are good
# as they stand, when we wanted weights that are good *after a step*.
#
# ## Ask for what you want
#
# So make that the loss:
#
# $$L_\text{query}\big(\theta - \eta\, \nabla L_\text{support}(\theta)\big).$$
#
# It is a function of $\theta$, made of operations that we can differentiate. Minimizing it over
# many tasks is *model-agnostic meta-learning*, or MAML. By the chain rule, its gradient is
#
# $$(I - \eta H)\; \nabla L_\text{query}(\theta'),$$
#
# where $I$ is the identity matrix, which changes nothing, and $H$ is the Hessian of the support
# loss. The query gradient says where the adapted weights ought to move. The term with $H$ allows
# for the fact that a different start also takes a different step. It is a Hessian-vector product,
# as in chapter 17, and we need not write it: `adapt` said `create_graph=True`, so `backward` goes
# through the inner gradient by itself. The whole change to the program is a 1 for a 0.

# %%
meta = prepare(steps=1)
meta_errors = examine(meta)

np.random.seed(2)
wave = random_wave()
support = sample(wave)
x = np.linspace(-3, 3, 200)[:, None]

figure, axes = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
runs = [("Pretrained", pretrained, pretrained_errors), ("Meta-learned", meta, meta_errors)]
for ax, (name, model, errors), colour in zip(axes, runs, ["tab:orange", "tab:blue"]):
    ax.plot(x, wave(x), color="0.8", linewidth=5, label="a new wave")
    ax.plot(*support, "ko", label="support set")
    for steps, style, label in [(0, ":", "before"), (1, "-", "after one step")]:
        y = functional_call(model, adapt(model, support, steps), x)
        ax.plot(x, y.data, style, color=colour, label=label)
    ax.set(title=name, xlabel="x")
    axes[2].plot(errors, "o-", color=colour, label=name)
axes[1].sharey(axes[0])
axes[0].legend()
axes[2].set(title="Mean error on 100 new waves", xlabel="steps", xticks=range(4), ylim=(0, None))
axes[2].legend()
show(figure, "step19_adaptation")

# %% [markdown]
# Before adapting, the meta-learned network is no better than the other. It cannot be, as it does
# not know which wave is coming. What it knows about sines is in how it responds: one step bends it
# into a wave, even where there are no support points. One step from this start is worth more than
# three from the pretrained one, at the rate that it was trained for.
#
# Did the engine really find the Hessian term? We can build the formula from its parts, and compare.
# `flatten_params` joins a model's parameters, or a list of gradients, into one vector, and
# `unflatten_params` cuts such a vector up again. Both are in `dezero/calculus/parameters.py`, with
# `functional_call`.

# %%
query = sample(wave)


def loss_on(points):
    return lambda theta: error(meta, dezero.unflatten_params(theta, meta), points)


theta = dezero.flatten_params(meta).data.astype(np.float64)
_, g_support = dezero.value_and_grad(loss_on(support))(theta)
_, g_query = dezero.value_and_grad(loss_on(query))(theta - RATE * g_support)
by_formula = g_query - RATE * dezero.hvp(loss_on(support), theta, g_query)

gradients = grad(error(meta, adapt(meta, support, 1), query), meta.params())
by_engine = dezero.flatten_params(gradients).data
with_term, without_term = (
    np.linalg.norm(by_engine - g) / np.linalg.norm(by_engine) for g in (by_formula, g_query)
)
print(f"relative difference: {with_term:.0e} with the Hessian term, {without_term:.1f} without it")

assert with_term < 1e-4 and without_term > 0.1
assert meta_errors[0] > 0.8 * pretrained_errors[0]
assert meta_errors[1] < 0.7 * pretrained_errors[1] and meta_errors[1] < pretrained_errors[3]

# %% [markdown]
# `examples/maml.py` is the larger version, with wider waves and longer training.
#
# Take a meta-gradient by hand in `exercises/ex19_a_meta_gradient.py`, and recover a lost Hessian
# term in `exercises/ex19_b_inner_loop.py`.
#
# Nothing in `adapt` was special to learning. It is a loop that moves some numbers forward by a
# rule, and we differentiated where it ended by where it began. A simulation of a pendulum is such
# a loop too, with physical constants in its rule. Can a simulation be fitted?

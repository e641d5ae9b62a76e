# %% [markdown]
# # 19. Meta-learning
#
# In this chapter, you will differentiate through a step of gradient descent, to find initial
# weights that learn a new task quickly. It needs chapters 11 to 13, 16 and 17.
#
# If you see ten points of a sine wave, you can draw the rest, because you have seen sine waves
# before. Our networks start each problem from random weights, and need hundreds of steps.
# **Meta-learning** uses many similar problems to make the learning of the next one faster.
#
# Each problem is called a **task**. Ours is a wave $A \sin(x + \varphi)$ with a random amplitude
# and phase. The network gets ten points of the wave, the **support set**. It may take one step of
# gradient descent on them, which is called **adaptation**. Then we measure its error on other
# points of the same wave, the **query set**.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
from dezero import functional_call, grad
from dezero.models import MLP
from dezero.optimizers import Adam, CosineSchedule

RATE = 0.03  # the learning rate of the adaptation


def random_wave():
    amplitude, phase = np.random.uniform(1, 5), np.random.uniform(0, 2 * np.pi)
    return lambda x: amplitude * np.sin(x + phase)


def sample(wave):
    x = np.random.uniform(-3, 3, (10, 1))
    return x, wave(x)


# %% [markdown]
# All tasks start from the same weights $\theta$, so an adaptation must not change them. An
# optimizer overwrites the weights, so we cannot use one here. Instead, we compute new Variables,
#
# $$\theta' = \theta - \eta\, \nabla L_\text{support}(\theta),$$
#
# where $\nabla L$ is the gradient of the loss, and $\eta$ is `RATE`. Then
# `functional_call(model, params, x)` runs the model with `params` in place of its own parameters.
# PyTorch has the same function in `torch.func`. The loss is the mean squared error.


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
# ## Pretraining
#
# The obvious way to prepare the weights is **pretraining**: we fit the network to many waves, and
# hope that the result is close to all of them. Its loss is `query_error` with no adaptation steps.
# For each update, we average this loss over four new tasks. A cosine schedule lowers Adam's
# learning rate gradually to zero. We then test on 100 new waves.


# %%
def prepare(steps):
    np.random.seed(0)
    model = MLP((32, 32, 1), F.tanh)
    model(np.zeros((1, 1)))  # the first call creates the weights
    trainer = dezero.Trainer(model, Adam(0.01).set_schedule(CosineSchedule(700)))
    for _ in range(700):
        trainer.step(sum(query_error(model, random_wave(), steps) for _ in range(4)) / 4)
    return model


def evaluate(model):
    errors = []
    for steps in range(4):
        np.random.seed(1)  # the same waves and points, for every model and number of steps
        errors.append(np.mean([query_error(model, random_wave(), steps).data for _ in range(100)]))
    print("error after 0, 1, 2 and 3 steps:", np.round(errors, 1))
    return errors


pretrained = prepare(steps=0)
pretrained_errors = evaluate(pretrained)

# %% [markdown]
# The first number is about the error of always answering zero, and that is almost what the network
# has learned. For each wave, the opposite wave is equally likely. So the best single answer is
# their mean, which is zero. The first adaptation step reduces the error a little, and more steps
# hardly change it.
#
# We trained the weights to be good *before* adaptation. But we want them to be good *after* it.
#
# ## Differentiating through the adaptation
#
# So we use the error after adaptation as the loss:
#
# $$L_\text{query}\big(\theta - \eta\, \nabla L_\text{support}(\theta)\big).$$
#
# This is a function of $\theta$, and we can differentiate every operation in it. Minimizing it over
# many tasks is **model-agnostic meta-learning** (MAML). The adaptation is its **inner loop**, and
# the training of $\theta$ is its **outer loop**. The gradient of this loss is the
# **meta-gradient**. By the chain rule, it is
#
# $$(I - \eta H)\; \nabla L_\text{query}(\theta'),$$
#
# where $I$ is the identity matrix, and $H$ is the Hessian of the support loss. The query gradient
# says how the adapted weights should change. The term with $H$ is there because different initial
# weights also take a different step.
#
# That term is a Hessian-vector product (chapter 17), but we do not have to write it. `adapt` uses
# `create_graph=True`, so the backward pass continues through the inner gradient. The only change to
# our program is `steps=1` instead of `steps=0`.

# %%
meta = prepare(steps=1)
meta_errors = evaluate(meta)

np.random.seed(2)
wave = random_wave()
support = sample(wave)
x = np.linspace(-3, 3, 200)[:, None]

figure, axes = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
runs = [("Pretrained", pretrained, pretrained_errors), ("Meta-learned", meta, meta_errors)]
for ax, (name, model, errors), color in zip(axes, runs, ["tab:orange", "tab:blue"]):
    ax.plot(x, wave(x), color="0.8", linewidth=5, label="a new wave")
    ax.plot(*support, "ko", label="support set")
    for steps, style, label in [(0, ":", "before"), (1, "-", "after one step")]:
        y = functional_call(model, adapt(model, support, steps), x)
        ax.plot(x, y.data, style, color=color, label=label)
    ax.set(title=name, xlabel="x")
    axes[2].plot(errors, "o-", color=color, label=name)
axes[1].sharey(axes[0])
axes[0].legend()
axes[2].set(title="Mean error on 100 new waves", xlabel="steps", xticks=range(4), ylim=(0, None))
axes[2].legend()
show(figure, "step19_adaptation")

# %% [markdown]
# Before adaptation, the meta-learned network is no better than the pretrained one. It cannot be
# better, because it does not know which wave will come. The difference is in how it responds to a
# step. One step gives it the shape of a wave, even where there are no support points. At this
# learning rate, one step from the meta-learned weights is better than three steps from the
# pretrained ones.
#
# ## Checking the meta-gradient
#
# Did the backward pass really include the Hessian term? We can compute the formula from its parts,
# and compare. `flatten_params` joins a model's parameters, or a list of gradients, into one vector.
# `unflatten_params` splits such a vector again.

# %%
query = sample(wave)


def loss_on(points):
    return lambda theta: error(meta, dezero.unflatten_params(theta, meta), points)


theta = dezero.flatten_params(meta).data.astype(np.float64)
g_support = dezero.gradient(loss_on(support))(theta)
g_query = dezero.gradient(loss_on(query))(theta - RATE * g_support)
by_formula = g_query - RATE * dezero.hvp(loss_on(support), theta, g_query)

gradients = grad(error(meta, adapt(meta, support, 1), query), meta.params())
by_backward = dezero.flatten_params(gradients).data
with_term, without_term = (
    np.linalg.norm(by_backward - g) / np.linalg.norm(by_backward) for g in (by_formula, g_query)
)
print(f"relative difference: {with_term:.0e} with the Hessian term, {without_term:.1f} without it")

# %% [markdown]
# With the Hessian term, the two agree except for rounding. Without it, they are very different.

# %%
assert with_term < 1e-4 and without_term > 0.1
assert meta_errors[0] > 0.8 * pretrained_errors[0]
assert meta_errors[1] < 0.7 * pretrained_errors[1] and meta_errors[1] < pretrained_errors[3]

# %% [markdown]
# ## Summary
#
# - A step of gradient descent is a differentiable computation, if its gradient has a graph.
# - `functional_call` runs a model with other values for its parameters, and leaves its own
#   unchanged.
# - MAML minimizes the error after adaptation. Pretraining minimizes the error before it.
# - The meta-gradient contains a Hessian-vector product, which the backward pass computes for us.
#
# ## Exercises
#
# - `exercises/ex19_a_meta_gradient.py`: compute a meta-gradient by hand.
# - `exercises/ex19_b_inner_loop.py`: repair an inner loop that loses the Hessian term.
#
# ## Further reading
#
# - [`examples/maml.py`](../examples/maml.py) is a larger version of this experiment.
# - The manual describes `functional_call` under [Calculus](../docs/calculus.md). The code is in
#   [`dezero/calculus/parameters.py`](../dezero/calculus/parameters.py).
# - Grefenstette et al., "Generalized Inner Loop Meta-Learning" (2019), describes MAML and related
#   methods in one framework.

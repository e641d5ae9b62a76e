import numpy as np

from buildtrack.probes import restores

HINTS = [
    "test_mode is no_grad with a different setting. Add a second setting, and reuse the code.",
    "`np.random.random(x.shape) >= ratio` is True for the elements to keep.",
    "Multiply the Variable x by the mask, and divide by `1 - ratio`. Your multiplication already "
    "has the right backward, so dropout needs no Function of its own.",
]


def check(exam):
    exam.begin("dropout", "test_mode")
    dropout, p = exam.get("dropout"), exam.numbers(200, 100)

    def dropped(*ratio):
        return exam.data(dropout(exam.variable(p), *ratio), "`dropout(x)`") == 0

    exam.part("training", at="dropout")
    ratio = float(exam.rng.uniform(0.15, 0.35))
    x = exam.variable(p)
    y = dropout(x, ratio)
    zero = exam.data(y, "`dropout(x, ratio)`") == 0
    exam.require(np.array_equal(x.data, p), "dropout changes its input. Make a new array.")
    exam.require(zero.shape == p.shape, "The result of dropout should have the shape of x.")
    exam.require(
        not ((zero == zero[:1]).all() or (zero == zero[:, :1]).all()),
        "Each element should be dropped independently, and training should be the default mode. "
        "Draw one random number for each element of x.",
    )
    exam.require(
        abs(zero.mean() - ratio) < 0.03,  # 9 standard deviations
        f"With ratio={ratio:.2f}, the fraction of zeros is {zero.mean():.2f}. `ratio` is the "
        "probability that an element is dropped, not that it is kept. Compare it with numbers "
        "that are uniform between 0 and 1: those of `np.random.random`, not of `randn`.",
    )
    wrong = {
        "The elements that are kept should be divided by `1 - ratio`.": p * ~zero,
        "Divide by `1 - ratio`, not by `ratio`.": p * ~zero / ratio,
    }
    exam.same(y.data, p * ~zero / (1 - ratio), "`dropout(x, ratio)`", wrong)
    exam.require((dropped(ratio) != zero).any(), "Each call should draw a new mask.")
    exam.require(abs(dropped().mean() - 0.5) < 0.03, "The default ratio should be 0.5.")
    exam.require(not dropped(0.0).any(), "With ratio=0, nothing should be dropped.")

    exam.part("the gradient", at="dropout")
    gy = exam.numbers(*p.shape)
    exam.scale(y, gy).backward()
    advice = "The backward pass must use the same mask and the same factor as the forward pass."
    exam.same_grad(x, gy * ~zero / (1 - ratio), "the gradient of dropout", otherwise=advice)

    exam.part("test_mode", at="dropout")
    with exam.get("test_mode")():
        x = exam.variable(p)
        y, what = dropout(x, ratio), "`dropout(x)` under test_mode"
        exam.same(exam.data(y, what), p, what, otherwise="It should return x unchanged.")
        exam.require(
            (x * 2).creator is not None,
            "test_mode also stops the recording of the graph. It needs a setting of its own.",
        )
        (y * gy).backward()
        exam.same_grad(x, gy, f"the gradient of {what}")
    restores(exam, "test_mode", lambda: not dropped().any())
    exam.part("no_grad is a different setting", at="dropout")
    with exam.get("no_grad")():
        exam.require(dropped().any(), "no_grad should not turn dropout off. Only test_mode does.")

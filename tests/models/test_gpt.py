import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Config, Variable
from dezero.models import GPT
from dezero.models.sampling import draw
from tests.derivatives import check_derivatives


def lively(**options):
    """A GPT with weights so large that what it writes depends on every id that it sees."""
    model = GPT(11, 8, 12, 3, 2, **options)
    for param in model.params():
        if param.ndim == 2:
            param.data = np.random.randn(*param.shape).astype(np.float32)
    return model


def test_logits_and_gradients_are_float32():
    model, ids = GPT(11, 8, 12, 3, 2), np.random.randint(11, size=(4, 5))
    logits = model(ids)
    assert (logits.shape, logits.dtype) == ((4, 5, 11), np.float32)
    loss = F.softmax_cross_entropy(logits, np.random.randint(11, size=(4, 5)))
    assert float(loss) == pytest.approx(np.log(11), abs=0.1)
    loss.backward()
    assert {p.grad.dtype for p in model.params()} == {np.dtype(np.float32)}
    assert model.positions.W.grad.data.any(1).tolist() == [True] * 5 + [False] * 3


def test_the_head_is_tied_and_the_weights_have_gpt2s_scale():
    model = GPT(100, 50, 64, 4, 8)
    assert sum(p.size for p in model.params()) == (100 + 50 + 2) * 64 + 8 * (12 * 64 + 13) * 64
    block = model.blocks[3]
    for layer in (model.tokens, model.positions, block.attention.key, block.up):
        assert layer.W.data.std() == pytest.approx(0.02, rel=0.05)
    for layer in (block.attention.out, block.down):
        assert layer.W.data.std() == pytest.approx(0.02 / 4, rel=0.05)


def test_derivatives_by_both_embeddings():
    model, ids = GPT(3, 4, 4, 2, 1), np.array([[0, 2, 2]])

    def run(tokens, positions):
        model.tokens.W, model.positions.W = tokens, positions
        return model(ids)

    check_derivatives(run, [np.random.randn(3, 4), np.random.randn(4, 4)], order=2)


@pytest.mark.parametrize("place", range(8))
def test_changing_a_later_token_never_changes_an_earlier_logit(place):
    model, ids = lively(), np.random.randint(11, size=(3, 8))
    before = model(ids).data
    ids[:, place] = (ids[:, place] + 1) % 11
    after = model(ids).data
    assert_array_equal(after[:, :place], before[:, :place])
    assert (after != before).any(-1)[:, place].all()


def test_forward_never_reads_data(monkeypatch):
    model = lively(dropout=0.1)
    monkeypatch.setattr(Variable, "data", property(lambda _: pytest.fail(".data was read")))
    assert model(np.array([[1, 2]])).shape == (1, 2, 11)


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("length", [1, 3, 8, 10])
def test_greedy_generation_takes_the_top_logit_of_the_last_window(length, cache):
    model = lively()
    ids = prompt = np.random.randint(11, size=(6, length))
    for _ in range(12):
        ids = np.c_[ids, model(ids[:, -8:]).data[:, -1].argmax(-1)]
    assert len(np.unique(ids[:, length:])) > 3
    assert_array_equal(model.generate(prompt, 12, temperature=0, cache=cache), ids, strict=True)
    assert_array_equal(model.generate(prompt, 12, top_k=1, cache=cache), ids)


def test_sampling_follows_the_seed_with_the_cache_and_without_and_as_a_stream():
    model = lively(dropout=0.5)

    def seeded(seed, method, **options):
        np.random.seed(seed)
        return list(method([1, 2], 20, temperature=3, top_k=6, **options))

    ids = seeded(1, model.generate)
    assert ids == seeded(1, model.generate, cache=False) == [1, 2, *seeded(1, model.stream)]
    assert ids != seeded(2, model.generate)


def test_the_cache_passes_each_id_through_the_blocks_once():
    model, lengths = lively(), []
    model.dropout = lambda x: lengths.append(x.shape[1]) or x
    model.generate([1] * 5, 6)
    assert lengths == [5, 1, 1, 1, 8, 8]


@pytest.mark.parametrize(
    ("temperature", "top_k", "weights"),
    [
        (1, None, [1, 4, 2, 3]),
        (0.5, 9, [1, 16, 4, 9]),
        (1, 2, [0, 4, 0, 3]),
        (1e30, 3, [0, 1, 1, 1]),
        (1e-300, None, [0, 1, 0, 0]),
    ],
)
def test_draws_have_the_softmaxs_frequencies(temperature, top_k, weights):
    logits = np.tile(np.log([1, 4, 2, 3], dtype=np.float32), (40_000, 1))
    counts = np.bincount(draw(logits, temperature, top_k), minlength=4)
    assert_allclose(counts / 40_000, np.divide(weights, sum(weights)), rtol=0.08)


def test_a_stream_keeps_its_switches_to_itself():
    model, inside = lively(), []
    model.dropout = lambda x: inside.append((Config.train, Config.enable_backprop)) or x
    outside = [(Config.train, Config.enable_backprop) for _ in model.stream([1], 2)]
    assert inside == [(False, False)] * 2
    assert outside == [(True, True)] * 2


def test_prompts_of_any_integer_kind_and_no_new_ids():
    model = lively()
    for prompt in ([1, 2], np.array([1, 2], np.uint64), Variable(np.array([1, 2], np.uint8))):
        assert_array_equal(model.generate(prompt, 0), np.array([1, 2], np.int64), strict=True)
        assert model.generate(prompt, 2).shape == (4,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m(np.zeros((1, 9), int)), "9 ids, which is longer than its context of 8"),
        (lambda m: m(np.zeros(3, int)), r"Give \(batch, length\)"),
        (lambda m: m(np.zeros((1, 0), int)), "at least one id"),
        (lambda m: m([[11]]), "id 11 is outside 0 to 10"),
        (lambda m: m([[1.0]]), "integer ids"),
        (lambda m: GPT(11, 8, 10, 3, 1), "3 heads do not divide a width of 10"),
        (lambda m: GPT(11, 8, 12, 3, 0), "depth is 0"),
        (lambda m: m.stream([], 1), "at least one id"),
        (lambda m: m.stream("text", 1), "Encode text first"),
        (lambda m: m.stream([[1], [1, 2]], 1), "differ in length"),
        (lambda m: m.stream([-1] + [0] * 8, 1), "id -1 is outside"),
        (lambda m: m.stream([1], -1), "count is -1"),
        (lambda m: m.stream([1], 1, temperature=-1), "temperature is -1"),
        (lambda m: m.stream([1], 1, temperature=np.nan), "temperature is nan"),
        (lambda m: m.stream([1], 1, top_k=0), "top_k is 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(lively())


def test_a_diverged_model_writes_nothing():
    model = lively()
    model.norm.bias.data[0] = np.nan
    with pytest.raises(FloatingPointError, match="NaN"):
        model.generate([1], 1, temperature=0)


@pytest.mark.parametrize("changed", range(5))
def test_a_checkpoint_fits_its_own_architecture_only(tmp_path, changed):
    model, ids, path = lively(), [[1, 2, 3]], tmp_path / "gpt.ckpt"
    dezero.save_checkpoint(path, model)
    sizes = [11, 8, 12, 3, 2]
    dezero.load_checkpoint(path, twin := GPT(*sizes))
    assert_array_equal(twin(ids).data, model(ids).data)
    sizes[changed] *= 2
    with pytest.raises(ValueError, match="another architecture"):
        dezero.load_checkpoint(path, GPT(*sizes))

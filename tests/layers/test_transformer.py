import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Variable, grad
from tests.layers.peer import assert_like_torch, randomised


@pytest.fixture
def torch():
    """PyTorch, held to the form of attention that it can differentiate twice."""
    torch = pytest.importorskip("torch")
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        yield torch


def attention_weights(torch, w, layer, prefix=""):
    inward = layer.query, layer.key, layer.value
    return {
        f"{prefix}in_proj_weight": torch.cat([w[part.W].T for part in inward]),
        f"{prefix}in_proj_bias": torch.cat([w[part.b] for part in inward]),
        f"{prefix}out_proj.weight": w[layer.out.W].T,
        f"{prefix}out_proj.bias": w[layer.out.b],
    }


@pytest.mark.parametrize("causal", [False, True])
def test_a_block_matches_torch_in_value_gradient_and_hessian_vector_product(torch, causal):
    block = randomised(L.TransformerBlock(8, 2, causal=causal, dtype=np.float64))
    peer = torch.nn.TransformerEncoderLayer(
        8, 2, 32, 0, torch.nn.GELU("tanh"), batch_first=True, norm_first=True
    )
    later = torch.tensor(~np.tri(5, dtype=bool)) if causal else None

    def theirs(w, x):
        weights = attention_weights(torch, w, block.attention, "self_attn.")
        for i, norm, linear in ((1, block.norm1, block.up), (2, block.norm2, block.down)):
            weights |= {f"norm{i}.weight": w[norm.gain], f"norm{i}.bias": w[norm.bias]}
            weights |= {f"linear{i}.weight": w[linear.W].T, f"linear{i}.bias": w[linear.b]}
        return torch.func.functional_call(peer, weights, (x, later), strict=True)

    assert_like_torch(block, block, theirs, [np.random.randn(3, 5, 8)])


@pytest.mark.parametrize("shape", [(4,), (3, 4), (2, 1, 4), (2, 3, 4), (2, 1, 1, 4), (1, 2, 3, 4)])
def test_cross_attention_with_a_mask_of_any_rank_matches_torch(torch, shape):
    # As many heads as items in the batch, so that confusing the two axes would raise no error.
    layer = randomised(L.MultiHeadAttention(6, 2, dtype=np.float64))
    peer, mask = torch.nn.MultiheadAttention(6, 2, batch_first=True), np.random.rand(*shape) < 0.5
    mask[..., 2] = True
    full = np.broadcast_to(mask[:, None] if mask.ndim == 3 else mask, (2, 2, 3, 4))

    def theirs(w, x, memory):
        weights = attention_weights(torch, w, layer)
        options = {"attn_mask": torch.tensor(~full.reshape(4, 3, 4))}
        return torch.func.functional_call(peer, weights, (x, memory, memory), options)[0]

    arrays = [np.random.randn(2, 3, 6), np.random.randn(2, 4, 6)]
    assert_like_torch(layer, lambda x, memory: layer(x, memory, mask=mask), theirs, arrays)


def test_a_causal_block_sees_nothing_later():
    block, x = L.TransformerBlock(6, 3, causal=True), Variable(np.random.randn(5, 6))
    for i in range(5):
        (gx,) = grad(F.sin(block(x)[i]), [x])
        assert gx.data.any(1).tolist() == [j <= i for j in range(5)]


@pytest.mark.parametrize("cuts", [[1, 2, 3, 4], [2], [1, 4]])
def test_pieces_through_a_cache_give_what_the_whole_gives(cuts):
    block = randomised(L.TransformerBlock(6, 3, causal=True))
    x, cache = Variable(np.random.randn(2, 5, 6)), []
    whole, joined = block(x), F.concat([block(p, cache=cache) for p in F.split(x, cuts, 1)], 1)
    assert_allclose(joined.data, whole.data, atol=1e-12)
    assert_allclose(grad(joined**2, x)[0].data, grad(whole**2, x)[0].data, atol=1e-10)


def test_a_refused_call_leaves_the_cache_as_it_was():
    layer, cache = L.MultiHeadAttention(4, 2), []
    layer(np.ones((1, 2, 4)), cache=cache)
    with pytest.raises(ValueError, match="mask"):
        layer(np.ones((1, 1, 4)), mask=np.ones(7, bool), cache=cache)
    assert [part.shape for part in cache] == [(1, 2, 2, 2)] * 2


def test_padding_changes_nothing():
    block, x = randomised(L.TransformerBlock(6, 2)), np.random.randn(2, 5, 6)
    real = np.arange(5) < np.array([3, 4])[:, None]
    y = block(x, real[:, None]).data
    assert_allclose(y[0, :3], block(x[0, :3]).data)
    assert_allclose(y[1, :4], block(x[1, :4]).data)


def test_float32_stays_float32_and_dropout_acts_in_training_only():
    block = L.TransformerBlock(6, 2, dropout=0.5, causal=True)
    x = np.random.randn(2, 3, 6).astype(np.float32)
    y = block(x, np.zeros((3, 3)))
    y.backward()
    assert {y.dtype, *(p.grad.dtype for p in block.params())} == {np.dtype(np.float32)}
    assert not np.array_equal(block(x).data, block(x).data)
    with dezero.test_mode():
        assert_array_equal(block(x).data, block(x).data)


def test_layer_norm_takes_its_size_from_the_first_call():
    layer = L.LayerNorm(eps=0)
    assert_allclose(layer(np.array([[1.0, 5.0], [7.0, 6.0]])).data, [[-1, 1], [1, -1]])
    with pytest.raises(ValueError, match=r"\(1, 3\).*\(2,\)"):
        layer(np.ones((1, 3)))


@pytest.mark.parametrize(("dtype", "huge"), [(np.float32, 3e38), (np.float64, 1e308)])
def test_gelu_of_huge_and_tiny_values(dtype, huge):
    x = Variable(np.array([-huge, -30, 0, 1e-30, 30, huge], dtype))
    y = F.gelu(x)
    assert_allclose(y.data, x.data * [0, 0, 0.5, 0.5, 1, 1])
    assert_allclose(grad(y, x)[0].data, [0, 0, 0.5, 0.5, 1, 1])
    (gx,) = grad(y, x, create_graph=True)
    assert_allclose(gx.data, [0, 0, 0.5, 0.5, 1, 1])
    assert_allclose(grad(gx, x)[0].data, np.sqrt(2 / np.pi) * np.array([0, 0, 1, 1, 0, 0]), 1e-6)


@pytest.mark.parametrize(("offset", "step"), [(1e6, 1), (0, 1e15), (0, 1e-30), (5, 0)])
def test_layer_norm_of_huge_tiny_and_equal_values(offset, step):
    x = Variable(np.array([offset - step, offset, offset + step], np.float32))
    y, scale = F.layer_norm(x), (2 / 3 * step**2 + 1e-5) ** -0.5
    z = np.array([-step, 0, step]) * scale
    assert_allclose(y.data, z, 1e-6)
    for create_graph in (False, True):
        (gx,) = grad(y[0], x, create_graph=create_graph)
        assert_allclose(gx.data, scale * (np.eye(3)[0] - (1 + z * z[0]) / 3), 1e-4)


def test_bad_input():
    for kind in (L.MultiHeadAttention, L.TransformerBlock):
        with pytest.raises(ValueError, match="4 heads do not divide a width of 6"):
            kind(6, 4)
        with pytest.raises(ValueError, match=r"\(2, 3, 5\)"):
            kind(6, 2)(np.ones((2, 3, 5)))
    with pytest.raises(ValueError, match="mask by keyword"):
        L.MultiHeadAttention(6, 2)(np.ones((2, 3, 6)), np.tri(3, dtype=bool))


@pytest.mark.parametrize("other", [{"heads": 3}, {"causal": True}, {"hidden": 5}])
def test_a_checkpoint_of_another_architecture_is_refused(tmp_path, other):
    dezero.save_checkpoint(tmp_path / "block.ckpt", L.TransformerBlock(6, 2))
    block = L.TransformerBlock(6, **{"heads": 2} | other)
    with pytest.raises(ValueError, match="another architecture"):
        dezero.load_checkpoint(tmp_path / "block.ckpt", block)


@pytest.mark.parametrize("kind", [None, bool, float])
def test_key_padding_matches_torch_when_the_batch_is_as_long_as_the_sequences(torch, kind):
    layer = randomised(L.MultiHeadAttention(6, 2, dtype=np.float64))
    peer = torch.nn.MultiheadAttention(6, 2, batch_first=True)
    padding = np.arange(3) >= np.array([[1], [3], [2]])
    masks = {None: None, bool: np.tri(3, dtype=bool), float: np.random.randn(3, 3)}
    added = {None: np.zeros((3, 3)), bool: np.where(masks[bool], 0, -np.inf), float: masks[float]}

    def theirs(w, x):
        options = {
            "attn_mask": torch.tensor(added[kind]),
            "key_padding_mask": torch.tensor(np.where(padding, -np.inf, 0)),
        }
        weights = attention_weights(torch, w, layer)
        return torch.func.functional_call(peer, weights, (x, x, x), options)[0]

    def ours(x):
        return layer(x, mask=masks[kind], key_padding_mask=padding)

    assert_like_torch(layer, ours, theirs, [np.random.randn(3, 3, 6)])


def test_a_block_ignores_padding_also_in_its_cache():
    block, x = randomised(L.TransformerBlock(4, 2, causal=True)), np.random.randn(1, 5, 4)
    padding, cache = np.array([[True, True, False, False, False]]), []
    expected = block(x[:, 2:]).data
    assert_allclose(block(x, key_padding_mask=padding).data[:, 2:], expected)
    block(x[:, :4], cache=cache, key_padding_mask=padding[:, :4])
    assert_allclose(block(x[:, 4:], cache=cache, key_padding_mask=padding).data, expected[:, 2:])


@pytest.mark.parametrize("padding", [np.zeros((2, 3)), np.zeros(3, bool), np.zeros((3, 2), bool)])
def test_key_padding_must_be_a_boolean_for_each_key(padding):
    with pytest.raises(ValueError, match=r"booleans of shape \(2, 3\), which are True for padding"):
        L.MultiHeadAttention(4, 2)(np.ones((2, 3, 4)), key_padding_mask=padding)

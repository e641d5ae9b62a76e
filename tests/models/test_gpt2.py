import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import save_file

from dezero.models import GPT
from dezero.models.hub import locate

SIZES = {"vocab_size": 11, "n_positions": 8, "n_embd": 6, "n_head": 2, "n_layer": 2}


def tiny_arrays(vocab_size=11):
    """Random weights, under the names and in the shapes that GPT-2's files use."""
    shapes = {"wte.weight": (vocab_size, 6), "wpe.weight": (8, 6)}
    shapes |= {"ln_f.weight": (6,), "ln_f.bias": (6,)}
    block = {"ln_1": (6,), "attn.c_attn": (6, 18), "attn.c_proj": (6, 6)}
    block |= {"ln_2": (6,), "mlp.c_fc": (6, 24), "mlp.c_proj": (24, 6)}
    for i in range(2):
        for name, shape in block.items():
            shapes |= {f"h.{i}.{name}.weight": shape, f"h.{i}.{name}.bias": shape[-1:]}
    arrays = {name: np.random.randn(*shape).astype(np.float32) for name, shape in shapes.items()}
    return arrays | {f"h.{i}.attn.bias": np.tri(8, dtype=np.float32)[None, None] for i in range(2)}


def write_model(folder, arrays, prefix="", **config):
    named = {name if "lm_head" in name else prefix + name: a for name, a in arrays.items()}
    save_file(named, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"model_type": "gpt2", **SIZES, **config}))
    return folder


def by_the_formulas(arrays, ids):
    """GPT-2's logits for one sequence, in plain NumPy and float64."""
    w = {name: array.astype(float) for name, array in arrays.items()}

    def norm(x, name):
        z = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return z * w[f"{name}.weight"] + w[f"{name}.bias"]

    def linear(x, name):
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    x = w["wte.weight"][ids] + w["wpe.weight"][: len(ids)]
    for h in ("h.0", "h.1"):
        parts = np.hsplit(linear(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn"), 6)
        heads = []
        for q, k, v in (parts[0::2], parts[1::2]):
            p = np.tril(np.exp(q @ k.T / np.sqrt(3)))
            heads.append(p / p.sum(1, keepdims=True) @ v)
        x = x + linear(np.hstack(heads), f"{h}.attn.c_proj")
        z = linear(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        z = z / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)))
        x = x + linear(z, f"{h}.mlp.c_proj")
    return norm(x, "ln_f") @ w["wte.weight"].T


@pytest.mark.parametrize("prefix", ["", "transformer."])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_tiny_file_of_gpt2s_layout(tmp_path, prefix, dtype):
    arrays, ids = {k: a.astype(dtype) for k, a in tiny_arrays().items()}, [3, 1, 4, 1, 5, 9, 10]
    logits = GPT.from_pretrained(write_model(tmp_path, arrays, prefix))([ids])
    assert logits.dtype == np.float32
    assert_allclose(logits.data[0], by_the_formulas(arrays, ids), atol=1e-4)


def test_a_stored_copy_of_the_tied_head_and_spelt_out_defaults_are_accepted(tmp_path):
    arrays = tiny_arrays()
    arrays["lm_head.weight"] = arrays["wte.weight"].copy()
    write_model(tmp_path, arrays, "transformer.", n_inner=24, layer_norm_epsilon=1e-5)
    logits = GPT.from_pretrained(str(tmp_path))([[1, 2]])
    assert_allclose(logits.data[0], by_the_formulas(arrays, [1, 2]), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "value"),
    {
        "model_type": "bert",
        "activation_function": "gelu",
        "layer_norm_epsilon": 1e-6,
        "n_inner": 12,
        "scale_attn_weights": False,
        "scale_attn_by_inverse_layer_idx": True,
        "add_cross_attention": True,
        "tie_word_embeddings": False,
        "n_head": None,
    }.items(),
)
def test_a_config_that_would_be_computed_wrongly_is_refused(tmp_path, name, value):
    with pytest.raises(ValueError, match=f"config.json: its {name} is .*another architecture"):
        GPT.from_pretrained(write_model(tmp_path, tiny_arrays(), **{name: value}))


@pytest.mark.parametrize(
    ("config", "more", "message"),
    [
        ({"n_layer": 3}, {}, "lacks h.2"),
        ({"n_layer": 1}, {}, "also holds h.1"),
        ({"vocab_size": 10**12}, {}, r"wte.weight is \(11, 6\)"),
        ({}, {"ln_f.bias": np.zeros(6, np.int8)}, "int8"),
        ({}, {"score.weight": np.zeros((2, 6))}, "also holds score.weight"),
        ({}, {"lm_head.weight": np.zeros((11, 6))}, "not tied"),
    ],
)
def test_weights_that_do_not_fit_the_config_are_refused(tmp_path, config, more, message):
    with pytest.raises(ValueError, match=f"model.safetensors: .*another architecture.*{message}"):
        GPT.from_pretrained(write_model(tmp_path, tiny_arrays() | more, **config))


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_damaged_and_missing_files_are_named(tmp_path, name):
    path = write_model(tmp_path, tiny_arrays()) / name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{name}: .*damaged"):
        GPT.from_pretrained(tmp_path)
    path.unlink()
    with pytest.raises(FileNotFoundError, match=name):
        GPT.from_pretrained(tmp_path)


@pytest.mark.slow
def test_distilgpt2_matches_transformers(monkeypatch):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    monkeypatch.undo()  # this test does use the network
    name = "distilbert/distilgpt2"
    try:
        locate(name, "config.json")
        folder = locate(name, "model.safetensors").parent
    except OSError as error:
        pytest.skip(f"the Hugging Face hub cannot be reached: {error}")
    ours, theirs = GPT.from_pretrained(name), transformers.GPT2LMHeadModel.from_pretrained(folder)
    prompt = [464, 1266, 835, 284, 2193, 318]  # "The best way to learn is"

    with torch.no_grad():
        ids = theirs.generate(
            torch.tensor([prompt]), max_new_tokens=50, do_sample=False, eos_token_id=None
        )
        logits = theirs(ids).logits.numpy()
    assert ours.generate(prompt, 50, temperature=0).tolist() == ids[0].tolist()
    assert_allclose(ours(ids.numpy()).data, logits, rtol=0, atol=1e-3)

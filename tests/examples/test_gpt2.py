import numpy as np
import pytest

from tests.examples.running import run_example
from tests.models.test_gpt2 import tiny_arrays, write_model


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A GPT-2 of single bytes, which after two tokens writes "é!", in three, and ends its text."""
    tokenizers = pytest.importorskip("tokenizers")
    monkeypatch.setenv("PYTHONUTF8", "1")
    vocabulary = {token: i for i, token in enumerate(["a", "Ã", "©", "!", "<|endoftext|>"])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.save(str(tmp_path / "tokenizer.json"))

    # The blocks add nothing, and position i points at token i.
    arrays = {name: np.zeros_like(array) for name, array in tiny_arrays().items()}
    arrays |= {
        "wte.weight": np.eye(5, 6),
        "wpe.weight": 9 * np.eye(8, 6),
        "ln_f.weight": np.ones(6),
    }
    return write_model(tmp_path, arrays, vocab_size=5)


def test_whole_characters_are_written_until_the_text_ends(folder):
    options = "aa", "--model", ".", "--temperature", 0
    assert run_example("gpt2", *options, cwd=folder) == "aaé!\n"
    assert run_example("gpt2", *options, "--tokens", 2, cwd=folder) == "aaé\n"


def test_bad_input_gets_a_plain_message(folder):
    output = run_example("gpt2", "a" * 9, "--model", ".", cwd=folder, status=1)
    assert "9 tokens, which is longer than the model's context of 8" in output
    (folder / "config.json").write_text('{"model_type": "bert"}')
    assert "another architecture" in run_example("gpt2", "--model", ".", cwd=folder, status=1)
    (folder / "tokenizer.json").write_text("{")
    assert "tokenizer.json" in run_example("gpt2", "--model", ".", cwd=folder, status=1)


def test_help_and_bad_options(tmp_path):
    assert "--top-k" in run_example("gpt2", "--help", cwd=tmp_path)
    assert "prompt is empty" in run_example("gpt2", "", cwd=tmp_path, status=2)

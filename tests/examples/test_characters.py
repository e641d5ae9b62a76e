"""char_lstm.py and tiny_gpt.py, which share characters.py."""

import subprocess
import sys

import numpy as np
import pytest

from tests.examples.running import ROOT, number_after, run_example

VERSE = "Über den Berg geht ein Zwerg,\nunter dem Steg liegt ein Weg.\nDa geht er weg. 猫!\n"
SMALL = {
    "tiny_gpt": ["--width", 32, "--heads", 2, "--depth", 1, "--window", 12, "--rate", 0.01],
    "char_lstm": ["--width", 8, "--hidden", 48, "--window", 13, "--rate", 0.02],
}
both = pytest.mark.parametrize("name", SMALL)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a small model on verse.txt, which was saved as Windows would."""
    monkeypatch.setenv("PYTHONUTF8", "1")
    (tmp_path / "verse.txt").write_text(VERSE, "utf-16", newline="\r\n")

    def run(name, *args, status=0):
        return run_example(name, "verse.txt", *SMALL[name], *args, cwd=tmp_path, status=status)

    return run


@both
def test_a_verse_is_learned_by_heart_and_a_second_run_only_writes(name, run, tmp_path):
    assert VERSE in run(name, "--steps", 300, "--length", 70)
    saved = (tmp_path / "out" / f"{name}_verse.ckpt").read_bytes()
    output = run_example(name, "verse.txt", "--prompt", VERSE[:40], "--length", 9, cwd=tmp_path)
    assert "has done 300 of 300 steps" in output
    assert output.endswith(f"\n{VERSE[:49]}\n")
    assert (tmp_path / "out" / f"{name}_verse.ckpt").read_bytes() == saved


@both
def test_the_held_out_part_is_not_trained_on(name, run, tmp_path):
    (tmp_path / "verse.txt").write_text("ab" * 60 + "aabb" * 10)
    output = run(name, "--steps", 40, "--held-out", 0.25, "--prompt", "a", "--length", 9)
    assert output.endswith("\nababababab\n")
    assert number_after("Held-out loss", output) > np.log(2)


STOPPED_AT_130 = """
import runpy, sys
import dezero

step, calls = dezero.Trainer.step, iter(range(130))
def stopping(self, loss):
    if next(calls, None) is None:
        raise KeyboardInterrupt
    return step(self, loss)
dezero.Trainer.step = stopping
del sys.argv[0]
sys.path.insert(0, sys.argv.pop(0))
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@both
def test_a_stopped_run_resumes_to_the_same_weights(name, run, tmp_path):
    examples, options = ROOT / "examples", ["--steps", 140, "--length", 0]
    arguments = [examples, examples / f"{name}.py", "verse.txt", *SMALL[name], *options]
    command = [sys.executable, "-c", STOPPED_AT_130, *map(str, arguments)]
    assert b"Stopped" in subprocess.run(command, cwd=tmp_path, capture_output=True).stderr
    assert "has done 100 of 140 steps" in run(name, *options)
    run(name, *options, "--checkpoint", "unbroken.ckpt")
    resumed = tmp_path / "out" / f"{name}_verse.ckpt"
    with np.load(resumed) as a, np.load(tmp_path / "unbroken.ckpt") as b:
        weights = [key for key in b if key.startswith("model/")]
        assert weights and all(np.array_equal(a[key], b[key]) for key in weights)


def test_without_a_file_it_reads_the_zen_of_python(tmp_path):
    output = run_example("tiny_gpt", "--steps", 1, "--length", 0, cwd=tmp_path)
    assert output.endswith("\nThe Zen of Python, b\n")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--prompt", "Berg?"], "unknown characters, which are not in the vocabulary: '?'"),
        (["--prompt", ""], "prompt is empty"),
        (["--window", 500], "shorter than one window"),
        (["--heads", 5], "5 heads do not divide a width of 32"),
    ],
)
def test_bad_input_gets_a_plain_message_before_any_training(run, tmp_path, args, message):
    assert message in run("tiny_gpt", *args, status=1)
    assert not (tmp_path / "out").exists()


def test_another_encoding_must_be_named(run, tmp_path):
    (tmp_path / "verse.txt").write_text(VERSE[:60], "cp1252")
    assert "--encoding='cp1252'" in run("char_lstm", status=1)
    assert "Über den Berg" in run("char_lstm", "--encoding", "cp1252", "--steps", 1, "--length", 0)


def test_a_checkpoint_of_another_run_is_refused_and_kept(run, tmp_path):
    options, path = ["--checkpoint", "a.ckpt", "--steps", 1, "--length", 0], tmp_path / "a.ckpt"
    run("tiny_gpt", *options)
    saved = path.read_bytes()
    assert "architecture: it has --heads 2, not 4" in run(
        "tiny_gpt", *options, "--heads=4", status=1
    )
    assert "another architecture" in run("char_lstm", *options, status=1)
    (tmp_path / "verse.txt").write_text(VERSE[::-1], "utf-8")
    assert "another text" in run("tiny_gpt", *options, status=1)
    assert path.read_bytes() == saved
    run("tiny_gpt", *options, "--restart")
    assert path.read_bytes() != saved


@both
def test_help_and_bad_options(name, tmp_path):
    assert "--checkpoint" in run_example(name, "--help", cwd=tmp_path)
    assert "at least 1" in run_example(name, "--steps", 0, cwd=tmp_path, status=2)

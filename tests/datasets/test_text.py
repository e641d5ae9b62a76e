import numpy as np
import pytest

from dezero import SeqDataLoader
from dezero.datasets import CharDataset, Shakespear, Shakespeare


def test_characters_are_numbered_as_they_appear(cache):
    cache.mkdir()
    (cache / "shakespear.txt").write_text("to be, too")
    dataset = Shakespear()
    assert dataset.data.tolist() == [0, 1, 2, 3, 4, 5, 2, 0, 1]
    assert "".join(dataset.id_to_char[t] for _, t in dataset) == "o be, too"
    assert dataset.char_to_id["b"] == 3
    (cache / "shakespear.txt").write_text("")
    with pytest.raises(ValueError, match=r"shakespear\.txt: it has fewer"):
        Shakespeare()


def test_the_download_is_checked(server, monkeypatch):
    server.files["input.txt"] = b"not to be"
    monkeypatch.setattr(Shakespeare, "_url", server.url + "input.txt")
    with pytest.raises(ValueError, match="checksum"):
        Shakespeare()


TEXT = "Größe\n\n猫 😀 fin\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "text.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8")]
    + [("\ufeff", e) for e in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")],
)
def test_every_way_of_saving_gives_the_same_ids(saved, mark, encoding, line_end):
    typed = TEXT.replace("\n", line_end)
    dataset = CharDataset(saved((mark + typed).encode(encoding)), held_out=0)
    assert dataset.vocabulary == "\n Gefinrßö猫😀"
    assert dataset.ids.tolist() == [2, 7, 9, 8, 3, 0, 0, 10, 1, 11, 1, 4, 5, 6, 0]
    assert dataset.encode(typed).tolist() == dataset.ids.tolist()
    assert dataset.decode(dataset.ids) == TEXT


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("a\r\ncafé", "cp1252", "line 2 has the byte 0xe9"),
        ("猫です", "shift_jis", "line 1"),
        ("plain", "utf-16-le", "zero bytes"),
        ("plain", "utf-16-be", "zero bytes"),
    ],
)
def test_another_encoding_must_be_named(saved, text, encoding, cause):
    path = saved(text.encode(encoding))
    with pytest.raises(ValueError, match=rf"text\.txt.*{cause}.*encoding='"):
        CharDataset(path)
    dataset = CharDataset(path, held_out=0, encoding=encoding)
    assert dataset.decode(dataset.ids) == text.replace("\r", "")


def test_a_mark_outranks_the_named_encoding_and_joined_files_lose_theirs(saved):
    assert CharDataset(saved("\ufeffé\ufeffa"), encoding="cp1252").vocabulary == "aé"


def test_a_letter_and_its_accent_are_one_character(saved):
    dataset = CharDataset(saved("ae\u0301"))
    assert dataset.vocabulary == "a\xe9"
    assert dataset.encode("\xe9e\u0301").tolist() == [1, 1]


def test_windows_and_the_held_out_part(saved):
    path = saved("abcdefghijklmnop")

    def samples(*args, **options):
        dataset = CharDataset(path, *args, held_out=0.25, **options)
        assert dataset.vocabulary == "abcdefghijklmnop"
        return " ".join(f"{dataset.decode(x)}>{dataset.decode(t)}" for x, t in dataset)

    assert samples(4) == "abcd>bcde efgh>fghi"
    assert samples(3, stride=4) == "abc>bcd efg>fgh ijk>jkl"
    assert samples(2, stride=1, train=False) == "mn>no no>op"
    assert samples(3, train=False) == "mno>nop"
    assert samples(train=False) == "m>n n>o o>p"


@pytest.mark.parametrize("window", [None, 2])
def test_a_sequential_loader_continues_each_row(saved, window):
    dataset = CharDataset(saved("abcdefghi"), window, held_out=0)
    rows = np.column_stack([x for x, _ in SeqDataLoader(dataset, 2)])
    assert [dataset.decode(row) for row in rows] == ["abcd", "efgh"]


def test_a_given_vocabulary_keeps_its_order(saved):
    for vocabulary in ("cxba", ["c", "x", "b", "a"]):
        dataset = CharDataset(saved("abc"), vocabulary=vocabulary)
        assert (dataset.ids.tolist(), dataset.vocabulary) == ([3, 2, 0], "cxba")
    assert dataset.decode(dataset.encode("")) == dataset.decode([]) == ""


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "shorter than one window: it has 0 characters"),
        ("abcd", {"window": 4}, "it has 4 characters, and a window of 4 needs 5"),
        ("abcd" * 5, {"window": 4, "train": False}, "held-out part has 2 .* raise the held-out"),
        ("abcd", {"vocabulary": "ab"}, r"text\.txt has unknown characters.*'c', 'd'"),
        ("abcd", {"vocabulary": "abcda"}, "each once"),
        ("abcd", {"vocabulary": ["ab", "cd"]}, "single characters"),
        ("abcd", {"window": 0}, "window is 0"),
        ("abcd", {"window": 2, "stride": -1}, "stride is -1"),
        ("abcd", {"stride": 2}, "Give a window"),
        ("abcd", {"held_out": 10}, "share from 0 to 1"),
        ("abcd", {"encoding": "ansi-ish"}, "no encoding named"),
        ("abcd", {"encoding": "UTF16"}, "utf-16-le"),
    ],
)
def test_bad_texts_and_settings(saved, text, options, message):
    with pytest.raises(ValueError, match=message):
        CharDataset(saved(text), **options)


def test_what_cannot_be_encoded_or_decoded(saved):
    dataset = CharDataset(saved("abc"))
    with pytest.raises(ValueError, match=r"unknown characters.*'\\t', 'é'"):
        dataset.encode("aé\tb")
    for ids, message in [([0, -1], "id -1"), ([3], "id 3"), ([[0]], "one row"), ([0.0], "integer")]:
        with pytest.raises(ValueError, match=message):
            dataset.decode(ids)

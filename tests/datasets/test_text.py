import pytest

from dezero.datasets import Shakespear, Shakespeare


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

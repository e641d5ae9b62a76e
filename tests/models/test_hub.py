import sys
from types import SimpleNamespace

import pytest

from dezero.models.hub import locate


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    """A stand-in for the hub's client, which has one file."""

    def download(name, file_name):
        return {("someone/model", "config.json"): "/cached/config.json"}[name, file_name]

    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(hf_hub_download=download))


def test_a_name_goes_to_the_hub_unless_it_is_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert locate("someone/model", "config.json").as_posix() == "/cached/config.json"
    (tmp_path / "someone/model").mkdir(parents=True)
    with pytest.raises(FileNotFoundError, match=r"There is no file someone.model.config\.json"):
        locate("someone/model", "config.json")
    (tmp_path / "someone/model/config.json").write_text("mine")
    assert locate("someone/model", "config.json").read_text() == "mine"


def test_a_path_object_never_goes_to_the_hub(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        locate(tmp_path / "absent", "config.json")


def test_a_failed_download_names_the_model_and_the_file():
    with pytest.raises(OSError, match=r"'someone/else' is not a folder, and its config\.json"):
        locate("someone/else", "config.json")


def test_without_the_client_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=r"\[hub\]"):
        locate("someone/model", "config.json")

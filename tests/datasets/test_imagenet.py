import pytest

from dezero.datasets import ImageNet


@pytest.fixture
def path(cache):
    cache.mkdir()
    return cache / "imagenet1000_clsidx_to_labels.txt"


def test_labels_are_read_from_a_literal(path):
    path.write_text("{0: 'tench, Tinca tinca',\n 1: \"jack-o'-lantern\"}")
    assert ImageNet.labels() == {0: "tench, Tinca tinca", 1: "jack-o'-lantern"}


@pytest.mark.parametrize("text", ["{0: str(1)}", "{0: 'ten", "[1]", ""])
def test_anything_else_is_refused(path, text):
    path.write_text(text)
    with pytest.raises(ValueError, match=r"labels\.txt: it is not a Python dict"):
        ImageNet.labels()


def test_there_are_no_images():
    with pytest.raises(NotImplementedError, match="ImageFolder"):
        ImageNet()

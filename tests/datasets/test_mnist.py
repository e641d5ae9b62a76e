import gzip
import hashlib
import struct
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dezero import dataloaders
from dezero.dataloaders import DataLoader
from dezero.datasets import MNIST, FashionMNIST

IMAGES = np.random.RandomState(0).randint(256, size=(3, 28, 28), dtype=np.uint8)
IMAGE_FILE, LABEL_FILE = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def idx(values, shape=None):
    values = np.asarray(values, np.uint8)
    sizes = struct.pack(f">{values.ndim}I", *(shape or values.shape))
    return bytes([0, 0, 8, values.ndim]) + sizes + values.tobytes()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / IMAGE_FILE).write_bytes(idx(IMAGES))
    (tmp_path / LABEL_FILE).write_bytes(idx([7, 0, 9]))
    return tmp_path


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", ["-idx{}-ubyte", "-idx{}-ubyte.gz", ".idx{}-ubyte"])
def test_packing_is_told_by_content_not_by_name(tmp_path, pack, name):
    (tmp_path / f"t10k-images{name.format(3)}").write_bytes(pack(idx(IMAGES)))
    (tmp_path / f"t10k-labels{name.format(1)}").write_bytes(pack(idx([7, 0, 9])))
    dataset = MNIST(False, None, folder=str(tmp_path))
    assert_array_equal(dataset[1][0], IMAGES[1:2], strict=True)
    assert_array_equal(dataset.label, np.array([7, 0, 9], np.uint8), strict=True)
    assert dataset.data.flags.writeable


def test_the_default_transform_flattens_and_scales_whole_batches(folder, monkeypatch):
    monkeypatch.delattr(dataloaders, "_sample")
    x, _ = next(DataLoader(MNIST(folder=folder), 3, shuffle=False))
    assert x.dtype == np.float32
    assert_allclose(x, IMAGES.reshape(3, 784) / 255, rtol=1e-7)


HUGE = idx(np.zeros((4000, 28, 28)), (2**31, 28, 28))
PACKED = gzip.compress(idx(IMAGES))
DAMAGE = {
    "empty": (IMAGE_FILE, b"", "IDX"),
    "a web page": (IMAGE_FILE, b"<html>Not found, sorry</html>", "IDX"),
    "labels for images": (IMAGE_FILE, idx([1] * 20), "IDX"),
    "cut header": (IMAGE_FILE, idx(IMAGES)[:10], "IDX"),
    "cut values": (IMAGE_FILE, idx(IMAGES)[:-1], "claims 2352 .* has 2351"),
    "extra values": (IMAGE_FILE, idx(IMAGES) + b"x", "has 2353"),
    "no samples": (IMAGE_FILE, idx(IMAGES[:0]), "no samples"),
    "huge claim": (IMAGE_FILE, HUGE, "claims"),
    "huge packed claim": (IMAGE_FILE, gzip.compress(HUGE), "claims"),
    "cut gzip": (IMAGE_FILE, PACKED[:-20], "ended"),
    "wrong checksum": (IMAGE_FILE, PACKED[:-8] + bytes(4) + PACKED[-4:], "CRC"),
    "too few labels": (LABEL_FILE, idx([1, 2]), "2 labels for 3 images"),
    "unknown class": (LABEL_FILE, idx([1, 10, 2]), "label 10, but the classes are 0 to 9"),
}


@pytest.mark.parametrize(("name", "content", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_named_before_much_is_allocated(folder, name, content, cause):
    (folder / name).write_bytes(content)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"{name}: .*{cause}.*Replace"):
            MNIST(folder=folder)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2e6


def test_a_wrong_folder_is_explained_and_starts_no_download(folder):
    with pytest.raises(FileNotFoundError, match=r"does not hold t10k-images.*leave out folder="):
        MNIST(train=False, folder=folder)
    with pytest.raises(FileNotFoundError, match=r"no folder .*typo"):
        MNIST(folder=folder / "typo")
    with pytest.raises(TypeError, match="folder="):
        MNIST(folder)


def test_the_two_downloads_are_never_confused(server, cache, monkeypatch):
    monkeypatch.setattr(FashionMNIST, "_system_folders", ())
    for kind, label in ((MNIST, 1), (FashionMNIST, 2)):
        checksums = {}
        for name, values in ((IMAGE_FILE, IMAGES), (LABEL_FILE, [label] * 3)):
            content = server.files[f"{label}/{name}.gz"] = gzip.compress(idx(values))
            checksums[name.partition("-idx")[0]] = hashlib.sha256(content).hexdigest()
        monkeypatch.setattr(kind, "_url", f"{server.url}{label}/")
        monkeypatch.setattr(kind, "_sha256", checksums)
    for _ in range(2):
        assert (MNIST()[0][1], FashionMNIST()[0][1]) == (1, 2)
    assert len(server.requested) == 4
    assert (cache / f"{IMAGE_FILE}.gz").is_file()


def test_a_download_needs_its_checksum_but_a_file_put_there_by_hand_does_not(
    server, cache, monkeypatch
):
    monkeypatch.setattr(MNIST, "_url", server.url)
    server.files[f"{IMAGE_FILE}.gz"] = PACKED
    with pytest.raises(ValueError, match="checksum"):
        MNIST()
    (cache / f"{IMAGE_FILE}.gz").write_bytes(PACKED)
    (cache / f"{LABEL_FILE}.gz").write_bytes(idx([1, 2, 3]))
    assert len(MNIST()) == 3


def test_debians_package_is_found():
    if not FashionMNIST._system_folders[0].is_dir():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    dataset = FashionMNIST(train=False)
    assert np.bincount(dataset.label).tolist() == [1000] * 10
    assert dataset.labels()[dataset[0][1]] == "Ankle boot"
    assert hashlib.sha256(idx(dataset.data[:, 0])).hexdigest().startswith("5b4141f0afbad91e")


def test_show_tiles_random_pictures(folder, monkeypatch):
    plt = pytest.importorskip("matplotlib.pyplot")
    monkeypatch.setattr(plt, "show", lambda: None)
    MNIST(folder=folder).show(2, 3)
    grid = plt.gca().images[0].get_array()
    plt.close()
    chosen = np.random.RandomState(0).randint(3, size=(2, 3))
    assert_array_equal(grid, np.block([[IMAGES[i] for i in row] for row in chosen]))


def test_labels():
    assert list(MNIST.labels().items()) == list(enumerate("0123456789"))
    assert len(FashionMNIST.labels()) == 10

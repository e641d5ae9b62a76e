import gzip
import hashlib
import io
import os
import pickle
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dezero.datasets import CIFAR10, CIFAR100
from dezero.datasets.pickle_parser import read_arrays

PIXELS = np.random.RandomState(0).randint(256, size=(6, 3072), dtype=np.uint8)
IMAGES = PIXELS.reshape(6, 3, 32, 32)
FINE, COARSE = [99, 0, 5, 42, 7, 20], [13, 4, 6, 8, 7, 19]


def python2_pickle(pixels, **labels):
    """The opcodes that Python 2 wrote for the original archives, where bytes are strings."""

    def string(raw):
        return b"T" + struct.pack("<i", len(raw)) + raw

    def ints(values):
        return b"".join(b"M" + struct.pack("<H", value) for value in values)

    content = (
        b"\x80\x02}q\x01(U\x04datacnumpy.core.multiarray\n_reconstruct\nq\x02cnumpy\nndarray\n"
        b"K\x00\x85U\x01b\x87R(K\x01" + ints(pixels.shape) + b"\x86cnumpy\ndtype\n"
        b"U\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89"
    )
    content += string(pixels.tobytes()) + b"tb"
    for key, values in labels.items():
        content += string(key.encode()) + b"](" + ints(values) + b"e"
    return content + b"u."


def batch(version, pixels, **labels):
    if version == "python":
        return python2_pickle(pixels, **labels)
    return np.column_stack([*labels.values(), pixels]).astype(np.uint8).tobytes()


def ten(version):
    folder, end = ("py", "") if version == "python" else ("bin", ".bin")
    names = [f"data_batch_{n}" for n in range(1, 6)] + ["test_batch"]
    files = {
        f"cifar-10-batches-{folder}/{name}{end}": batch(version, PIXELS[i : i + 1], labels=[i])
        for i, name in enumerate(names)
    }
    return dict(reversed(files.items()))  # the real archives are not in order either


def hundred(version):
    content = batch(version, PIXELS, coarse_labels=COARSE, fine_labels=FINE)
    return {f"cifar-100-{version}/train{'' if version == 'python' else '.bin'}": content}


def archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def store(folder, name, files, form):
    """Write the files in one of their forms, and return the folder to pass."""
    if form == "packed":
        files = {f"{name}.tar.gz": archive(files)}
    elif form == "tar":
        files = {f"{name}.tar": gzip.decompress(archive(files))}
    for relative, content in files.items():
        path = folder / relative
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return path.parent if form == "inside" else folder


@pytest.mark.parametrize("version", ["python", "binary"])
@pytest.mark.parametrize("form", ["packed", "tar", "unpacked", "inside"])
def test_every_form_gives_the_same_data(tmp_path, version, form):
    folder = store(tmp_path, f"cifar-10-{version}", ten(version), form)
    train, test = CIFAR10(folder=folder), CIFAR10(False, None, folder=folder)
    assert_array_equal(train.data, IMAGES[:5], strict=True)
    assert_array_equal(train.label, np.arange(5), strict=True)
    assert_array_equal(train[0][0], IMAGES[0].astype(np.float32) * 2 - 1, strict=True)
    assert_array_equal(test[0][0], IMAGES[5], strict=True)

    folder = store(tmp_path, f"cifar-100-{version}", hundred(version), form)
    assert_array_equal(CIFAR100(folder=folder).data, IMAGES)
    assert CIFAR100(folder=folder).label.tolist() == FINE
    assert CIFAR100(True, None, None, "coarse", folder=folder).label.tolist() == COARSE


def test_the_python_2_fixture_is_a_true_pickle():
    content = python2_pickle(PIXELS, labels=FINE).replace(b"numpy.core", b"numpy._core")
    np.testing.assert_equal(
        pickle.loads(content, encoding="latin1"), {"data": PIXELS, "labels": FINE}
    )


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("order", "CF")
def test_pickles_of_python_3_are_read_too(protocol, order):
    labels = np.array(FINE, ">i4")
    saved = {b"data": PIXELS.copy(order), "labels": labels, "names": [b"a"], "n": list(range(1001))}
    found = read_arrays(pickle.dumps(saved, protocol), "data", "labels", "n")
    np.testing.assert_equal(found, [PIXELS, labels, np.arange(1001)])


def test_a_pickles_calls_are_never_made(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "called"),)

    for content in (Call(), {"data": Call(), "labels": [0]}, {"data": np.array([Call()])}):
        (tmp_path / "test_batch").write_bytes(pickle.dumps(content))
        with pytest.raises(ValueError, match="test_batch is damaged"):
            CIFAR10(False, folder=tmp_path)
    assert not (tmp_path / "called").exists()


def test_a_garbled_pickle_raises_only_value_errors():
    content = python2_pickle(PIXELS[:1, :4], labels=[1])
    for end in range(len(content)):
        with pytest.raises(ValueError):
            read_arrays(content[:end], "data", "labels")


def huge_member():
    member = tarfile.TarInfo("test_batch")
    member.size = 2**32
    return member.tobuf()


SOUND = archive(ten("python"))
DAMAGE = {
    "cut": (SOUND[: len(SOUND) // 2], "ended"),
    "wrong checksum": (SOUND[:-8] + bytes(4) + SOUND[-4:], "CRC"),
    "a web page": (b"<html>", "header"),
    "huge claim": (huge_member(), "claims 4294967296 bytes"),
    "no batch": (archive({"readme": b""}), "lacks test_batch"),
    "cut record": (archive({"test_batch.bin": bytes(3072)}), "not whole records"),
    "unknown class": (archive({"test_batch.bin": bytes([10] * 3073)}), "label 10"),
    "few labels": (archive({"test_batch": python2_pickle(PIXELS, labels=[1])}), "1 labels for 6"),
    "small images": (archive({"test_batch": python2_pickle(PIXELS.T, labels=[1])}), "N, 3072"),
}


@pytest.mark.parametrize(("content", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_archive_is_named(tmp_path, content, cause):
    (tmp_path / "cifar-10-python.tar.gz").write_bytes(content)
    with pytest.raises(ValueError, match=f"cifar-10-python.tar.gz: .*{cause}"):
        CIFAR10(False, folder=tmp_path)


def test_the_binary_version_is_downloaded_once_and_checked(server, monkeypatch):
    content = server.files["cifar-10-binary.tar.gz"] = archive(ten("binary"))
    monkeypatch.setattr(CIFAR10, "_url", server.url)
    with pytest.raises(ValueError, match="checksum"):
        CIFAR10()
    monkeypatch.setattr(CIFAR10, "_sha256", hashlib.sha256(content).hexdigest())
    assert (len(CIFAR10()), len(CIFAR10(False)), len(server.requested)) == (5, 1, 2)


def test_an_empty_folder_starts_no_download(tmp_path):
    with pytest.raises(FileNotFoundError, match="holds no cifar-100 archive"):
        CIFAR100(folder=tmp_path)


@pytest.mark.parametrize(
    ("saved", "other", "classes"), [("fine", "coarse", 100), ("coarse", "fine", 20)]
)
def test_the_books_cache_never_gives_the_wrong_labels(cache, saved, other, classes):
    cache.mkdir()
    label = np.arange(100) % classes
    data = np.full((100, 3, 32, 32), 200.0)
    np.savez_compressed(cache / "cifar-100-python.tar.gz.train.npz", data=data, label=label)
    dataset = CIFAR100(label_type=saved)
    assert_array_equal(dataset.label, label)
    assert_array_equal(dataset.data, data.astype(np.uint8), strict=True)
    with pytest.raises(OSError, match="Could not download"):
        CIFAR100(label_type=other)
    store(cache, "cifar-100-python", hundred("python"), "packed")
    assert CIFAR100(label_type=other).label.tolist() == {"fine": FINE, "coarse": COARSE}[other]


@pytest.mark.parametrize("descr", ["<i8", "|O"])
def test_a_false_header_in_the_books_cache_is_refused(tmp_path, descr):
    path = tmp_path / "cifar-10-python.tar.gz.train.npz"
    with zipfile.ZipFile(path, "w") as npz, npz.open("label.npy", "w") as file:
        header = {"descr": descr, "fortran_order": False, "shape": (2**40,)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ValueError, match=r"Cannot read .*train\.npz"):
        CIFAR10(folder=tmp_path)


def test_class_names(tmp_path):
    fine, coarse = CIFAR100.labels(), CIFAR100.labels("coarse")
    assert (CIFAR10.labels()[0], fine[99], coarse[19]) == ("airplane", "worm", "vehicles_2")
    for names, count in ((CIFAR10.labels(), 10), (fine, 100), (coarse, 20)):
        assert names == dict(zip(range(count), sorted(set(names.values())), strict=True))
    store(tmp_path, "cifar-100-binary", hundred("binary"), "packed")
    dataset = CIFAR100(label_type="coarse", folder=tmp_path)
    assert dataset.labels() == coarse and dataset.labels("fine") == fine
    with pytest.raises(ValueError, match="'fine' or 'coarse', not 'course'"):
        CIFAR100(label_type="course")

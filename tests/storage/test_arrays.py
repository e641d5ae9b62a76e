import io
import json
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file

import dezero.layers as L
from dezero.storage.arrays import open_arrays, write_arrays

SUFFIXES = ["npz", "safetensors"]
ARRAYS = {
    "file": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "a/é b": np.arange(10.0)[::-3],
    "big-endian": np.array([1, 256], ">i4"),
    "scalar": np.array(2.5, np.float16),
    "empty": np.zeros((0, 2), bool),
    "broadcast": np.broadcast_to(np.arange(2.0), (3, 2)),
}


def npy_header(shape):
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return stream.getvalue()


def safetensors_bytes(header, data):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def refused_cheaply(load, path, match):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=match) as raised:
            load(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert str(path) in str(raised.value)
    assert peak < 5 << 20


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_arrays_of_any_layout_come_back_plain(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    write_arrays(path, ARRAYS)
    theirs = (
        load_file(path) if suffix == "safetensors" else dict(np.load(io.BytesIO(path.read_bytes())))
    )
    with open_arrays(path) as file:
        assert set(file.entries) == set(ARRAYS)
        for name, expected in ARRAYS.items():
            assert file.entries[name] == (expected.shape, expected.dtype.name, expected.nbytes)
            array = file.read(name)
            assert array.flags.writeable and array.flags.c_contiguous and array.dtype.isnative
            assert array.shape == expected.shape
            assert_array_equal(array, expected)
            assert_array_equal(theirs[name], expected)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_truncation_is_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    layer = L.Linear(2, in_size=2)
    layer.save_weights(path)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=f"a.{suffix}: it is truncated"):
            layer.load_weights(path)


@pytest.mark.parametrize("compress", [False, True])
def test_no_damaged_byte_of_an_npz_changes_a_number(tmp_path, compress):
    path = tmp_path / "a.npz"
    W = np.random.randn(2, 2)
    write_arrays(path, {"W": W}, compress=compress)
    whole, refusals = path.read_bytes(), 0
    for i in range(len(whole)):
        path.write_bytes(whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :])
        layer = L.Linear(2, nobias=True)
        try:
            layer.load_weights(path)
        except ValueError as error:
            assert str(path) in str(error) and layer.W.data is None
            refusals += 1
        else:  # a date, say
            assert_array_equal(layer.W.data, W)
    assert refusals > W.nbytes


@pytest.mark.parametrize("shape", [(10**9, 3), (-1, -3)])
def test_an_npy_header_that_lies(tmp_path, shape):
    path = tmp_path / "a.npz"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("W.npy", npy_header(shape) + bytes(12))
    refused_cheaply(L.Linear(3, nobias=True).load_weights, path, "claims shape")


def test_a_zip_directory_that_lies_along_with_the_header(tmp_path):
    path, header = tmp_path / "a.npz", npy_header((10**8, 3))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("W.npy", header)
        archive.getinfo("W.npy").file_size = len(header) + 12 * 10**8
    refused_cheaply(L.Linear(3, nobias=True).load_weights, path, "more than the file can hold")


def test_a_safetensors_header_that_lies(tmp_path):
    path = tmp_path / "a.safetensors"
    header = {"W": {"dtype": "F32", "shape": [10**9, 3], "data_offsets": [0, 12 * 10**9]}}
    for content in (safetensors_bytes(header, bytes(12)), struct.pack("<Q", 1 << 60) + b"{}"):
        path.write_bytes(content)
        refused_cheaply(L.Linear(3, nobias=True).load_weights, path, "truncated, damaged")


def test_a_zip_bomb_is_unpacked_only_for_a_model_of_its_size(tmp_path):
    path, rows = tmp_path / "a.npz", 6 << 20
    np.savez_compressed(path, W=np.zeros((rows, 3), np.float32))
    refused_cheaply(L.Linear(3, nobias=True).load_weights, path, "100 times")
    refused_cheaply(L.Linear(3, nobias=True, in_size=2).load_weights, path, r"needs \(2, 3\)")
    layer = L.Linear(3, nobias=True)
    layer.in_size = rows
    layer.load_weights(path)
    assert layer.W.shape == (rows, 3)


def test_nothing_is_unpickled(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    path = tmp_path / "a.npz"
    for value in (None, Touch()):  # the first is what the book writes before a first call
        np.savez(path, W=np.array(value), b=np.zeros(2))
        refused_cheaply(L.Linear(2).load_weights, path, "W holds Python objects")
    path.write_bytes(pickle.dumps(Touch()))
    refused_cheaply(L.Linear(2).load_weights, path, "neither")
    assert not (tmp_path / "ran").exists()


def test_dtypes_that_are_not_numpy_numbers(tmp_path):
    path = tmp_path / "a.safetensors"
    header = {"W": {"dtype": "BF16", "shape": [1, 1], "data_offsets": [0, 2]}}
    path.write_bytes(safetensors_bytes(header, bytes(2)))
    refused_cheaply(L.Linear(1, nobias=True).load_weights, path, "W has dtype BF16")
    with pytest.raises(ValueError, match=r"cannot hold z, of dtype complex128"):
        write_arrays(path, {"z": np.array([1j])})


def test_two_arrays_of_one_name(tmp_path):
    path = tmp_path / "a.npz"
    with zipfile.ZipFile(path, "w") as archive, pytest.warns(UserWarning, match="Duplicate"):
        for _ in range(2):
            archive.writestr("W.npy", npy_header((1, 1)) + bytes(4))
    refused_cheaply(L.Linear(1, nobias=True).load_weights, path, "same name")

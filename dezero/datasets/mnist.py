"""MNIST and Fashion-MNIST, which share a file format and file names."""

import io
import math
import struct
from pathlib import Path
from typing import ClassVar

import numpy as np

from dezero.backend import Array
from dezero.datasets.image_arrays import ImageArrayDataset
from dezero.datasets.reading import check_labels, errors_naming, existing_folder, open_decompressed
from dezero.files import StrPath, cache_path, get_file
from dezero.transforms.arrays import Compose, Flatten, Normalize, ToFloat, Transform

_FLAT_FROM_0_TO_1 = Compose([Flatten(), ToFloat(), Normalize(0, 255)])


class MNIST(ImageArrayDataset):
    """Handwritten digits: 60,000 for training and 10,000 for testing, each (1, 28, 28) uint8.

    The default transform gives 784 float32 values from 0 to 1. The IDX files, gzipped or not,
    are read from `folder`; without one they are downloaded, once.
    """

    _url = "https://ossci-datasets.s3.amazonaws.com/mnist/"
    _sha256: ClassVar = {
        "train-images": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "train-labels": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "t10k-images": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "t10k-labels": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    }
    _subfolder = ""  # within the cache
    _system_folders: tuple[Path, ...] = ()

    def __init__(
        self,
        train: bool = True,
        transform: Transform | None = _FLAT_FROM_0_TO_1,
        target_transform: Transform | None = None,
        *,
        folder: StrPath | None = None,
    ) -> None:
        super().__init__(train, transform, target_transform, folder)

    def prepare(self) -> None:
        split = "train" if self.train else "t10k"
        images, labels = self._locate(f"{split}-images", 3), self._locate(f"{split}-labels", 1)
        with errors_naming(images):
            self.data = _read_idx(images, 3)[:, np.newaxis]
        with errors_naming(labels):
            self.label = _read_idx(labels, 1)
            check_labels(self.label, len(self.data), classes=10)

    @staticmethod
    def labels() -> dict[int, str]:
        """Return the name of each class, by number."""
        return {digit: str(digit) for digit in range(10)}

    def _locate(self, stem: str, ndim: int) -> Path:
        name = f"{stem}-idx{ndim}-ubyte.gz"
        # Some tools restore the name stored in the archive, which has a dot before "idx".
        spellings = [f"{stem}{mark}idx{ndim}-ubyte{end}" for mark in "-." for end in ("", ".gz")]
        if self.folder is None:
            folders = [cache_path(self._subfolder), *self._system_folders]
        else:
            folders = [existing_folder(self.folder)]
        for path in (folder / spelling for folder in folders for spelling in spellings):
            if path.is_file():
                return path
        if self.folder is not None:
            raise FileNotFoundError(
                f"{self.folder} does not hold {name}, packed or unpacked. "
                f"Fetch it from {self._url}{name}, or leave out folder= to have it downloaded."
            )
        return Path(get_file(self._url + name, self._subfolder + name, sha256=self._sha256[stem]))


class FashionMNIST(MNIST):
    """Ten kinds of clothing, in the shapes of `MNIST`.

    If Debian's package `dataset-fashion-mnist` is installed, nothing is downloaded.
    """

    _url = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
    _sha256: ClassVar = {
        "train-images": "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
        "train-labels": "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
        "t10k-images": "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
        "t10k-labels": "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
    }
    _subfolder = "fashion-mnist/"
    _system_folders = (Path("/usr/share/datasets/fashion-mnist"),)

    @staticmethod
    def labels() -> dict[int, str]:
        """Return the name of each class, by number."""
        names = "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot"
        return dict(enumerate(names.split(",")))


def _read_idx(path: Path, ndim: int) -> Array:
    """Read an IDX file: 0, 0, 8 (for bytes), `ndim`, that many big-endian sizes, the values."""
    header = struct.Struct(f">4s{ndim}I")
    with open_decompressed(path) as file:
        start = file.read(header.size)
        if len(start) < header.size or not start.startswith(bytes([0, 0, 8, ndim])):
            raise ValueError(f"it does not begin like an IDX file of {ndim}-dimensional bytes")
        shape = header.unpack(start)[1:]
        # Check the size before allocating. For a gzip file, seeking also verifies the checksum.
        claimed, actual = math.prod(shape), file.seek(0, io.SEEK_END) - header.size
        if claimed != actual:
            raise ValueError(
                f"its header claims {claimed} bytes, shape {shape}, but it has {actual}"
            )
        if actual == 0:
            raise ValueError("it holds no samples")
        file.seek(header.size)
        return np.frombuffer(file.read(actual), np.uint8).reshape(shape).copy()  # to be writable

"""CIFAR-10 and CIFAR-100, from any of their file formats."""

from functools import partial
from pathlib import Path

from dezero.backend import Array
from dezero.datasets.cifar_files import Split, batch_path, read_book_cache, read_cifar
from dezero.datasets.image_arrays import ImageArrayDataset
from dezero.datasets.reading import existing_folder
from dezero.files import StrPath, cache_path, get_file
from dezero.transforms.arrays import Compose, Normalize, ToFloat, Transform

# As in the book, this does not divide by 255, so its values run from -1 to 509.
_BOOK_SCALING = Compose([ToFloat(), Normalize(0.5, 0.5)])

_CIFAR10_NAMES = "airplane automobile bird cat deer dog frog horse ship truck"
_CIFAR100_NAMES = {
    "fine": """
        apple aquarium_fish baby bear beaver bed bee beetle bicycle bottle
        bowl boy bridge bus butterfly camel can castle caterpillar cattle
        chair chimpanzee clock cloud cockroach couch crab crocodile cup dinosaur
        dolphin elephant flatfish forest fox girl hamster house kangaroo keyboard
        lamp lawn_mower leopard lion lizard lobster man maple_tree motorcycle mountain
        mouse mushroom oak_tree orange orchid otter palm_tree pear pickup_truck pine_tree
        plain plate poppy porcupine possum rabbit raccoon ray road rocket
        rose sea seal shark shrew skunk skyscraper snail snake spider
        squirrel streetcar sunflower sweet_pepper table tank telephone television tiger tractor
        train trout tulip turtle wardrobe whale willow_tree wolf woman worm
    """,
    "coarse": """
        aquatic_mammals fish flowers food_containers fruit_and_vegetables
        household_electrical_devices household_furniture insects large_carnivores
        large_man-made_outdoor_things large_natural_outdoor_scenes large_omnivores_and_herbivores
        medium_mammals non-insect_invertebrates people reptiles small_mammals trees
        vehicles_1 vehicles_2
    """,
}


class CIFAR10(ImageArrayDataset):
    """Photographs in 10 classes: 50,000 for training and 10,000 for testing, (3, 32, 32) uint8.

    `folder` may hold the binary or the Python version, extracted or not. Without a folder
    the binary version is downloaded, once.
    """

    _url = "https://www.cs.toronto.edu/~kriz/"
    _sha256 = "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"
    _name = "cifar-10"
    _extracted_folders = ("cifar-10-batches-bin", "cifar-10-batches-py")

    def __init__(
        self,
        train: bool = True,
        transform: Transform | None = _BOOK_SCALING,
        target_transform: Transform | None = None,
        *,
        folder: StrPath | None = None,
    ) -> None:
        super().__init__(train, transform, target_transform, folder)

    def prepare(self) -> None:
        folder = cache_path() if self.folder is None else existing_folder(self.folder)
        found = self._read_from(folder)
        if found is None:
            url = f"{self._url}{self._name}-binary.tar.gz"
            if self.folder is not None:
                raise FileNotFoundError(
                    f"{self.folder} holds no {self._name} archive, packed or unpacked. "
                    f"Fetch {url}, or leave out folder= to have it downloaded."
                )
            found = read_cifar(Path(get_file(url, sha256=self._sha256)), self._split())
        self.data, self.label = found

    @staticmethod
    def labels() -> dict[int, str]:
        """Return the name of each class, by number."""
        return dict(enumerate(_CIFAR10_NAMES.split()))

    def _split(self) -> Split:
        batches = [f"data_batch_{n}" for n in range(1, 6)] if self.train else ["test_batch"]
        return Split(batches, label_key="labels", label_bytes=1, label_column=0, classes=10)

    def _read_from(self, folder: Path) -> tuple[Array, Array] | None:
        split = self._split()
        for path in [*(folder / name for name in self._extracted_folders), folder]:
            if batch_path(path, split.batches[0]).is_file():
                return read_cifar(path, split)
        for name in ("binary.tar.gz", "binary.tar", "python.tar.gz", "python.tar"):
            if (path := folder / f"{self._name}-{name}").is_file():
                return read_cifar(path, split)
        path = folder / f"{self._name}-python.tar.gz.{'train' if self.train else 'test'}.npz"
        return read_book_cache(path, split) if path.is_file() else None


class CIFAR100(CIFAR10):
    """Photographs like those of `CIFAR10`, in 100 "fine" classes or 20 "coarse" ones."""

    _sha256 = "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"
    _name = "cifar-100"
    _extracted_folders = ("cifar-100-binary", "cifar-100-python")

    def __init__(
        self,
        train: bool = True,
        transform: Transform | None = _BOOK_SCALING,
        target_transform: Transform | None = None,
        label_type: str = "fine",
        *,
        folder: StrPath | None = None,
    ) -> None:
        self.label_type = label_type
        # Otherwise `dataset.labels()` would return the fine names for coarse labels.
        self.labels = partial(_hundred_names, label_type)  # type: ignore[method-assign]
        super().__init__(train, transform, target_transform, folder=folder)

    @staticmethod
    def labels(label_type: str = "fine") -> dict[int, str]:
        """Return the name of each class, by number. An instance defaults to its own type."""
        return _hundred_names(label_type)

    def _split(self) -> Split:
        return Split(
            ["train" if self.train else "test"],
            label_key=f"{self.label_type}_labels",
            label_bytes=2,
            label_column=0 if self.label_type == "coarse" else 1,
            classes=len(_hundred_names(self.label_type)),
        )


def _hundred_names(default: str, label_type: str | None = None) -> dict[int, str]:
    label_type = label_type or default
    if label_type not in _CIFAR100_NAMES:
        raise ValueError(f"label_type must be 'fine' or 'coarse', not {label_type!r}.")
    return dict(enumerate(_CIFAR100_NAMES[label_type].split()))

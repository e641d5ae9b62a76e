"""The names of ImageNet's classes."""

import ast
from pathlib import Path

from dezero.datasets.dataset import Dataset
from dezero.datasets.reading import errors_naming
from dezero.files import get_file

_URL = (
    "https://gist.githubusercontent.com/yrevar/942d3a0ac09ec9e5eb3a/raw/"
    "238f720ff059c1f82f368259d1ca4ffa5dd8f9f5/imagenet1000_clsidx_to_labels.txt"
)


class ImageNet(Dataset):
    """The class names for models trained on ImageNet. The images are not freely available."""

    def prepare(self) -> None:
        raise NotImplementedError(
            "ImageNet offers only ImageNet.labels(). Read a copy of its images with ImageFolder."
        )

    @staticmethod
    def labels() -> dict[int, str]:
        """Return the name of each of the 1000 classes, by number. They are downloaded once."""
        path = Path(get_file(_URL))
        with errors_naming(path):
            try:
                names = ast.literal_eval(path.read_text(encoding="utf-8"))
            except (SyntaxError, TypeError, ValueError):
                names = None
            if not isinstance(names, dict):
                raise ValueError("it is not a Python dict of class names")
        return names

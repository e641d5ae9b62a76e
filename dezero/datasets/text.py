"""Text as a sequence of character ids."""

from pathlib import Path

import numpy as np

from dezero.datasets.dataset import Dataset
from dezero.datasets.reading import blaming
from dezero.files import get_file


class Shakespeare(Dataset):
    """A million characters of Shakespeare, each labelled with the next. `train` has no effect.

    Characters are numbered in order of first appearance: see `char_to_id` and `id_to_char`.
    """

    _url = (
        "https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt"
    )
    _sha256 = "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed"

    def prepare(self) -> None:
        # The misspelt name is the one that the book's readers have in their caches.
        path = Path(get_file(self._url, "shakespear.txt", sha256=self._sha256))
        with blaming(path):
            text = path.read_text(encoding="utf-8")
            if len(text) < 2:
                raise ValueError("it has fewer than two characters")
        self.id_to_char = dict(enumerate(dict.fromkeys(text)))
        self.char_to_id = {char: number for number, char in self.id_to_char.items()}
        ids = np.array([self.char_to_id[char] for char in text])
        self.data, self.label = ids[:-1].copy(), ids[1:]

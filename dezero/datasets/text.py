"""Text as a sequence of character ids."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dezero.backend import Array, to_host
from dezero.backend.masked import check_unmasked
from dezero.datasets.dataset import Dataset
from dezero.datasets.decoding import normalized, read_text
from dezero.datasets.reading import errors_naming
from dezero.files import StrPath, get_file
from dezero.layers.init import check_sizes


class CharDataset(Dataset):
    """The characters of a text file as ids, each labelled with the next.

    A sample is one id, or `window` ids. Windows start `stride` apart, by default without overlap.
    `train=False` gives the last fraction `held_out` of the text, and `train=True` the rest; `ids`
    holds that part. An id is an index into the string `vocabulary`: by default all characters of
    the whole file, sorted. Give an `encoding` unless the file is UTF-8 or has a byte-order mark.
    """

    def __init__(
        self,
        path: StrPath,
        window: int | None = None,
        *,
        stride: int | None = None,
        train: bool = True,
        held_out: float = 0.1,
        vocabulary: Iterable[str] | None = None,
        encoding: str | None = None,
    ) -> None:
        sizes = {"window": window, "stride": stride}
        check_sizes(self, **{name: size for name, size in sizes.items() if size is not None})
        if window is None and stride is not None:
            raise ValueError(
                "CharDataset: a stride is the distance between windows. Give a window."
            )
        if not 0 <= held_out <= 1:
            raise ValueError(f"CharDataset: held_out is {held_out!r}. Give a share from 0 to 1.")
        super().__init__(train)
        path = Path(path).expanduser()
        text = read_text(path, encoding)
        chars = sorted(set(text)) if vocabulary is None else list(vocabulary)
        all_single = all(isinstance(char, str) and len(char) == 1 for char in chars)
        if not all_single or len(set(chars)) < len(chars):
            raise ValueError(
                "CharDataset: the vocabulary must list single characters, each once. "
                "Give another data set's .vocabulary, or sorted(set(text))."
            )
        self.vocabulary = "".join(chars)
        ids = self._ids(text, str(path))
        cut = len(ids) - round(len(ids) * held_out)
        self.ids = ids[:cut] if train else ids[cut:]

        needed = (window or 1) + 1  # the last id needs a label too
        if len(self.ids) < needed:
            part, change = ("training", "lower") if train else ("held-out", "raise")
            whole = len(self.ids) == len(ids)
            raise ValueError(
                f"The text of {path} is shorter than one window: "
                f"{'it' if whole else f'its {part} part'} has {len(self.ids)} characters, and a "
                f"window of {needed - 1} needs {needed}. Give a longer text or a shorter window"
                f"{'' if whole else f', or {change} the held-out share'}."
            )
        if window is None:
            self.data, self.label = self.ids[:-1], self.ids[1:]
        else:
            windows = sliding_window_view(self.ids, needed)[:: stride or window]  # not a copy
            self.data, self.label = windows[:, :-1], windows[:, 1:]

    def encode(self, text: str) -> Array:
        """The ids of a string's characters."""
        return self._ids(normalized(text), "The text")

    def decode(self, ids: Any) -> str:
        """The string for one id, or for a sequence of them."""
        check_unmasked(ids, "decode's input")
        ids, size = np.atleast_1d(to_host(ids)), len(self.vocabulary)
        if ids.ndim > 1 or (ids.size and ids.dtype.kind not in "iu"):
            raise ValueError(
                f"decode got {ids.dtype} of shape {ids.shape}. Give one sequence of integer ids, "
                "such as one row of a batch."
            )
        outside = ids[(ids < 0) | (ids >= size)]
        if outside.size:
            raise ValueError(
                f"decode: the id {outside[0]} is outside 0 to {size - 1}. "
                "Give the data set the vocabulary that the ids were made with."
            )
        return "".join(self.vocabulary[i] for i in ids.tolist())

    def _ids(self, text: str, source: str) -> Array:
        numbers = {char: i for i, char in enumerate(self.vocabulary)}
        if unknown := sorted(set(text) - set(numbers)):
            more = f" and {len(unknown) - 10} more" if len(unknown) > 10 else ""
            raise ValueError(
                f"{source} has unknown characters, which are not in the vocabulary: "
                f"{', '.join(map(repr, unknown[:10]))}{more}. Leave them out, or train on a text "
                "that has them."
            )
        return np.fromiter(map(numbers.__getitem__, text), np.int32, len(text))


class Shakespeare(Dataset):
    """A million characters of Shakespeare, each labelled with the next. `train` has no effect.

    Characters are numbered in order of first appearance: see `char_to_id` and `id_to_char`.
    """

    _url = (
        "https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt"
    )
    _sha256 = "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed"

    def prepare(self) -> None:
        # The book's package caches the file under this misspelled name.
        path = Path(get_file(self._url, "shakespear.txt", sha256=self._sha256))
        with errors_naming(path):
            text = path.read_text(encoding="utf-8")
            if len(text) < 2:
                raise ValueError("it has fewer than two characters")
        self.id_to_char = dict(enumerate(dict.fromkeys(text)))
        self.char_to_id = {char: number for number, char in self.id_to_char.items()}
        ids = np.array([self.char_to_id[char] for char in text])
        self.data, self.label = ids[:-1].copy(), ids[1:]

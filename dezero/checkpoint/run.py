"""The checkpoint file: arrays and a JSON manifest, with one section for each part of a run.

In distributed training rank 0 writes the file. The section "ranks" holds what can differ on the
other ranks: random state, recurrent state, the positions of unsharded loaders, and `extra`.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.checkpoint.frozen import frozen_parts, read_frozen
from dezero.checkpoint.optimizer import read_optimizer, write_optimizer
from dezero.dataloaders import DataLoader
from dezero.files import StrPath
from dezero.layers import Layer
from dezero.layers.state import LayerState
from dezero.optimizers import Optimizer
from dezero.optimizers.arguments import Trainable
from dezero.optimizers.state import OptimizerState
from dezero.storage.arrays import ArrayFile, open_arrays, write_arrays
from dezero.storage.values import Decoder, Encoder, as_random_state, store
from dezero.storage.weights import assign, for_file

FORMAT, VERSION = "dezero checkpoint", 1


def save_checkpoint(
    path: StrPath,
    model: Trainable | None = None,
    optimizer: Optimizer | None = None,
    loader: DataLoader | None = None,
    *,
    extra: Any = None,
) -> None:
    """Write the state of the given objects and of `np.random`. A failed write leaves the old file.

    `extra` is for your own data, such as an epoch number or a vocabulary: numbers, strings and
    arrays, in lists, tuples and dicts.

    If the optimizer or the loader is distributed, every process must call this.
    """
    TrainingRun(model, optimizer, {"loader": loader}).save(path, extra=extra)


def load_checkpoint(
    path: StrPath,
    model: Trainable | None = None,
    optimizer: Optimizer | None = None,
    loader: DataLoader | None = None,
) -> Any:
    """Restore the given objects and `np.random`, and return the `extra` that was saved.

    Build the objects as they were built for the saved run; the model need not have been called.
    After an error, nothing has changed.
    """
    return TrainingRun(model, optimizer, {"loader": loader}).load(path)


def read_extra(path: StrPath) -> Any:
    """The `extra` of a checkpoint, such as the sizes to build its model with. Nothing changes."""
    with open_checkpoint(path) as (file, manifest):
        return Decoder(file)(manifest["extra"])


class TrainingRun:
    """The objects that a checkpoint is saved from or loaded into.

    Their state is read as dezero's own classes define it. A user's subclass may have its own
    `state_dict` and `load_state_dict` with another meaning, so those are not called.
    """

    def __init__(
        self,
        model: Trainable | None,
        optimizer: Optimizer | None,
        loaders: Mapping[str, DataLoader | None],
    ) -> None:
        if not isinstance(optimizer, Optimizer | None):
            raise TypeError(f"The optimizer is a {type(optimizer).__name__}. Give an Optimizer.")
        self.targets = model, optimizer
        self._index()
        self.loaders = {name: loader for name, loader in loaders.items() if loader is not None}
        for name, loader in self.loaders.items():
            if not isinstance(loader, DataLoader):
                raise TypeError(
                    f"The {name} is a {type(loader).__name__}, whose position a checkpoint cannot "
                    "keep. Give a DataLoader, or keep the position yourself, in `extra`."
                )
        # Only the hook and the loaders of `dezero.distributed` have this attribute.
        parts = [*(optimizer.hooks if optimizer else ()), *self.loaders.values()]
        groups = (getattr(part, "_process_group", None) for part in parts)
        self.group: Any = next(filter(None, groups), None)

    def _index(self, stored: Sequence[str] = ()) -> None:
        model, optimizer = self.targets
        self.model = None if model is None else LayerState(model, stored)
        self.optimizer = None if optimizer is None else OptimizerState(optimizer, stored)

    def save(self, path: StrPath, extra: Any = None, **sections: Any) -> None:
        """Write a checkpoint, with any further `sections` of JSON and arrays in its manifest."""
        if not self.group:
            self._write(path, {}, extra, sections)
            return
        own = self._rank_sections(extra) if self.group.rank else None
        others = self.group.gather("saving a checkpoint", own)[1:]
        if self.group.rank == 0:
            ranks = {"in_unison": self.group.shares_random_state, "others": [s for s, _ in others]}
            arrays = {key: array for _, theirs in others for key, array in theirs.items()}
            self._write(path, arrays, extra, sections | {"ranks": ranks})
        self.group.all_gather("waiting for a checkpoint", None)  # then any rank may read the file

    def _rank_sections(self, extra: Any) -> tuple[dict[str, Any], dict[str, Array]]:
        """The sections in which this process may differ from rank 0, and their arrays."""
        arrays: dict[str, Array] = {}
        unsharded = [name for name, x in self.loaders.items() if not hasattr(x, "_process_group")]
        sections = self._small_sections(unsharded, extra)
        if self.model:
            sections["model"] = self.model.metadata()
        return store(sections, arrays, f"ranks/{self.group.rank}/"), arrays

    def _small_sections(self, loaders: Iterable[str], extra: Any) -> dict[str, Any]:
        encode = Encoder()
        sections = {
            name: encode(DataLoader.state_dict(self.loaders[name]), name) for name in loaders
        }
        sections["random"] = encode(as_random_state(np.random.get_state(legacy=False)), "np.random")
        return sections | {"extra": encode(extra, "extra")}

    def _write(
        self, path: StrPath, arrays: dict[str, Array], extra: Any, sections: dict[str, Any]
    ) -> None:
        manifest = {"format": FORMAT, "version": VERSION, **store(sections, arrays)}
        if self.model:
            state = self.model.state_dict()
            arrays.update(for_file(state, "model/"))
            manifest["model"] = store(state.metadata, arrays)
            if frozen := frozen_parts(self.model):
                manifest["frozen"] = frozen
        if self.optimizer:
            manifest["optimizer"] = write_optimizer(self.optimizer, self.model, arrays)
        manifest |= store(self._small_sections(self.loaders, extra), arrays)
        arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
        write_arrays(path, arrays, compress=False)  # compression is slow and saves little here

    def load(self, path: StrPath, keep_frozen: bool = False) -> Any:
        """Read and check everything, and only then change the objects. Return the `extra`.

        With `keep_frozen`, the program's own calls of `freeze` and `unfreeze` override the file.
        """
        with open_checkpoint(path) as (file, manifest):
            if self.group or self.loaders:  # a model and an optimizer fit any number of processes
                self.check_ranks(file, manifest)
            shares_random_state = bool(self.group and manifest["ranks"]["in_unison"])
            if self.group and self.group.rank:
                manifest |= manifest["ranks"]["others"][self.group.rank - 1]
            parts = {"model": self.model, "optimizer": self.optimizer, **self.loaders}
            for name, part in parts.items():
                if part is not None and name not in manifest:
                    raise file.error(f"it was saved without a {name}. Load it without one too.")
            if self.model and isinstance(self.targets[0], Layer):
                self._index([key for keys in manifest["model"]["parameters"] for key in keys])
            if self.model:
                self.model.read(file, manifest["model"])
                is_kept = keep_frozen and frozen_parts(self.model)
                apply_frozen = read_frozen(self.model, None if is_kept else manifest.get("frozen"))
            if self.optimizer:
                weights = read_optimizer(self.optimizer, self.model, file, manifest["optimizer"])
            decode = Decoder(file)
            positions = {name: decode(manifest[name]) for name in self.loaders}
            try:
                for name, loader in self.loaders.items():
                    loader._check_state(positions[name])
            except ValueError as error:
                raise file.error(str(error)) from error
            random_state = decode(manifest["random"])
            if str(random_state) != str(as_random_state(np.random.get_state(legacy=False))):
                raise file.error(
                    f"it was saved with np.random as a {random_state}. "
                    "Call np.random.set_bit_generator as the saved run did."
                )
            extra = decode(manifest["extra"])

        if self.model:
            self.model.apply(keep=self.optimizer.params if self.optimizer else [])
            apply_frozen()
        if self.optimizer:
            assign(weights)
            self.optimizer.apply()
        for name, loader in self.loaders.items():
            DataLoader.load_state_dict(loader, positions[name])
        np.random.set_state(random_state.get_state(legacy=False))
        if self.group:
            self.group.shares_random_state = shares_random_state
        return extra

    def check_ranks(self, file: ArrayFile, manifest: dict[str, Any]) -> None:
        saved = 1 + len(manifest["ranks"]["others"]) if "ranks" in manifest else 1
        present = self.group.size if self.group else 1
        if saved != present:
            raise file.error(
                f"the number of processes that trained together was {saved}, and is now {present}, "
                "so the run cannot resume exactly. Launch as many as before, and call "
                "parallelize before loading. To change their number, take the weights and moments "
                "alone, with load_checkpoint(path, model, optimizer) before parallelize."
            )


@contextmanager
def open_checkpoint(path: StrPath) -> Iterator[tuple[ArrayFile, dict[str, Any]]]:
    """Open a checkpoint and parse its manifest. Errors in the block are reported as damage."""
    with open_arrays(path) as file:
        if "manifest" not in file.entries:
            raise file.error("it is not a checkpoint. Open a file of weights with load_weights.")
        with file.parsing("manifest"):
            manifest = json.loads(file.read("manifest").tobytes())
            if manifest["format"] != FORMAT or manifest["version"] < 1:
                raise ValueError("it names another format")
            if manifest["version"] > VERSION:
                raise file.error(
                    f"it has format version {manifest['version']}, which is newer than this "
                    f"dezero's {VERSION}. Upgrade dezero."
                )
            yield file, manifest

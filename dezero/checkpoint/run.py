"""The checkpoint file: a JSON manifest beside arrays, with one section for each part of a run."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.checkpoint.optimizer import read_optimizer, write_optimizer
from dezero.checkpoint.ranks import Team, team_of
from dezero.core import Variable
from dezero.dataloaders import DataLoader
from dezero.files import StrPath
from dezero.layers import Layer
from dezero.layers.state import LayerState
from dezero.optimizers import Optimizer
from dezero.optimizers.state import OptimizerState
from dezero.storage.arrays import ArrayFile, LoadError, open_arrays, write_arrays
from dezero.storage.values import Decoder, Encoder, store
from dezero.storage.weights import assign, for_file

FORMAT, VERSION = "dezero checkpoint", 1


def save_checkpoint(
    path: StrPath,
    model: Layer | Iterable[Variable] | None = None,
    optimizer: Optimizer | None = None,
    loader: DataLoader | None = None,
    *,
    extra: Any = None,
) -> None:
    """Write the state of the given objects and of `np.random`. A failed write leaves the old file.

    `extra` is for your own data, such as an epoch number or a vocabulary: numbers, strings and
    arrays, in lists, tuples and dicts.

    If the optimizer or the loader is shared among processes, every one of them must call this.
    """
    Run(model, optimizer, {"loader": loader}).save(path, extra=extra)


def load_checkpoint(
    path: StrPath,
    model: Layer | Iterable[Variable] | None = None,
    optimizer: Optimizer | None = None,
    loader: DataLoader | None = None,
) -> Any:
    """Restore the given objects and `np.random`, and return the `extra` that was saved.

    Build the objects as they were built for the saved run; the model need not have been called.
    After an error, nothing has changed.
    """
    return Run(model, optimizer, {"loader": loader}).load(path)


def read_extra(path: StrPath) -> Any:
    """The `extra` of a checkpoint, such as the sizes to build its model with. Nothing changes."""
    with opened(path) as (file, manifest):
        return Decoder(file)(manifest["extra"])


class Run:
    """The objects that a checkpoint is saved from or loaded into.

    It holds their state dicts as dezero's own classes define them. A user's subclass may have
    methods of the same names that mean something else.
    """

    def __init__(
        self,
        model: Layer | Iterable[Variable] | None,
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
        self.team = team_of(*(optimizer.hooks if optimizer else ()), *self.loaders.values())

    def _index(self, stored: Sequence[str] = ()) -> None:
        model, optimizer = self.targets
        self.model = None if model is None else LayerState(model, stored)
        self.optimizer = None if optimizer is None else OptimizerState(optimizer, stored)

    def save(self, path: StrPath, extra: Any = None, **sections: Any) -> None:
        """Write a checkpoint, with any further `sections` of JSON in its manifest."""
        team, arrays = self.team, {}
        if team:
            own = self._of_rank(team, extra) if team.rank else ({}, {})
            others = team.collect("saving a checkpoint", own)[1:]
            sections["ranks"] = {"in_unison": team.in_unison, "others": [s for s, _ in others]}
            arrays = {key: array for _, theirs in others for key, array in theirs.items()}
        if not (team and team.rank):
            self._write(path, arrays, extra, sections)
        if team:
            team.gather("waiting for a checkpoint", None)  # from here on, any rank may read it

    def _of_rank(self, team: Team, extra: Any) -> tuple[dict[str, Any], dict[str, Array]]:
        """The sections in which this process may differ from rank 0, and their arrays."""
        arrays: dict[str, Array] = {}
        unshared = [name for name, loader in self.loaders.items() if not team_of(loader)]
        sections = self._small_sections(unshared, extra)
        if self.model:
            sections["model"] = self.model.metadata()
        return store(sections, arrays, f"ranks/{team.rank}/"), arrays

    def _small_sections(self, loaders: Iterable[str], extra: Any) -> dict[str, Any]:
        encode = Encoder()
        sections = {
            name: encode(DataLoader.state_dict(self.loaders[name]), name) for name in loaders
        }
        sections["random"] = encode(_global_random_state(), "np.random")
        return sections | {"extra": encode(extra, "extra")}

    def _write(
        self, path: StrPath, arrays: dict[str, Array], extra: Any, sections: dict[str, Any]
    ) -> None:
        manifest = {"format": FORMAT, "version": VERSION, **sections}
        if self.model:
            state = self.model.state_dict()
            arrays.update(for_file(state, "model/"))
            manifest["model"] = store(state.metadata, arrays)
        if self.optimizer:
            manifest["optimizer"] = write_optimizer(self.optimizer, self.model, arrays)
        manifest |= store(self._small_sections(self.loaders, extra), arrays)
        arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
        write_arrays(path, arrays, compress=False)  # weights hardly shrink, and it takes long

    def load(self, path: StrPath) -> Any:
        """Read and check everything, and only then change the objects. Return the `extra`."""
        with opened(path) as (file, manifest):
            if self.team or self.loaders:  # weights and moments alone suit any number of processes
                self.check_ranks(file, manifest)
            in_unison = bool(self.team and manifest["ranks"]["in_unison"])
            if self.team and self.team.rank:
                manifest |= manifest["ranks"]["others"][self.team.rank - 1]
            for name, part in {"model": self.model, "optimizer": self.optimizer}.items():
                if part and name not in manifest:
                    raise _absent(file, name)
            if self.model and isinstance(self.targets[0], Layer):
                self._index([key for keys in manifest["model"]["parameters"] for key in keys])
            if self.model:
                self.model.read(file, manifest["model"])
            if self.optimizer:
                others = read_optimizer(self.optimizer, self.model, file, manifest["optimizer"])
            positions = {name: self._position(file, manifest, name) for name in self.loaders}
            random_state = Decoder(file)(manifest["random"])
            if str(random_state) != str(_global_random_state()):
                raise file.error(
                    f"it was saved with np.random as a {random_state}. "
                    "Call np.random.set_bit_generator as the saved run did."
                )
            extra = Decoder(file)(manifest["extra"])

        if self.model:
            self.model.apply(keep=self.optimizer.params if self.optimizer else [])
        if self.optimizer:
            assign(others)
            self.optimizer.apply()
        for name, loader in self.loaders.items():
            DataLoader.load_state_dict(loader, positions[name])
        np.random.set_state(random_state.get_state(legacy=False))
        if self.team:
            self.team.in_unison = in_unison
        return extra

    def check_ranks(self, file: ArrayFile, manifest: dict[str, Any]) -> None:
        saved = 1 + len(manifest["ranks"]["others"]) if "ranks" in manifest else 1
        present = self.team.size if self.team else 1
        if saved != present:
            raise file.error(
                f"the number of processes that trained together was {saved}, and is now {present}, "
                "so the run cannot carry on exactly. Launch as many as before, and call "
                "parallelize before loading. To change their number, take the weights and moments "
                "alone, with load_checkpoint(path, model, optimizer) before parallelize."
            )

    def _position(self, file: ArrayFile, manifest: dict[str, Any], name: str) -> Any:
        if name not in manifest:
            raise _absent(file, name)
        position = Decoder(file)(manifest[name])
        try:
            self.loaders[name]._check_state(position)
        except ValueError as error:
            raise file.error(str(error)) from error
        return position


def _global_random_state() -> np.random.RandomState:
    """A copy of the generator behind `np.random.rand` and its kin."""
    state = np.random.get_state(legacy=False)
    copy = np.random.RandomState(getattr(np.random, state["bit_generator"])(0))
    copy.set_state(state)
    return copy


def _absent(file: ArrayFile, name: str) -> LoadError:
    return file.error(f"it was saved without a {name}. Load it without one too.")


@contextmanager
def opened(path: StrPath) -> Iterator[tuple[ArrayFile, dict[str, Any]]]:
    """A checkpoint and its manifest. Whatever the block trips over in them is called damage."""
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

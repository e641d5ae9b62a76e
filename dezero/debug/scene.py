"""What a picture shows: the nodes and edges of a graph, once layers have been folded."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from dezero.core import Function, Variable, autograd
from dezero.core.extend import has_data
from dezero.debug.layer_scopes import Home, LayerCall, find_homes, named_members
from dezero.storage.keys import LayerBase

Node: TypeAlias = (
    Variable | Function | LayerCall
)  # a LayerCall is a node when it is folded into a box


class Scene:
    """The graph of some results. `arrange` chooses the nodes and the edges."""

    def __init__(self, results: Sequence[Variable], model: LayerBase | None) -> None:
        self.results = results
        self.functions = [f for f in autograd.ancestors(results) if isinstance(f, Function)]
        self.keys, layers = ({}, {}) if model is None else named_members(model)
        self.homes = find_homes(layers, self.functions)
        self.depth = max(map(len, self.homes.values()), default=0)
        self._given = {x for home in set(self.homes.values()) for call in home for x in call.inputs}

        self._users: dict[Variable, list[Function]] = defaultdict(list)
        for f in self.functions:
            for x in f.inputs:
                if has_data(x):  # a bias that was left out
                    self._users[x].append(f)
        for y in results:
            self._users.setdefault(y, [])

    def arrange(self, fold: int | None) -> None:
        """Make a box of each call that is `fold` layers deep, or has no layers left inside."""
        self.nodes: dict[Node, Home] = {}  # each with the frames around it
        self.node_of: dict[Function, Node] = {}
        for f, home in self.homes.items():
            if fold and home and (len(home) >= fold or home[-1].innermost):
                *frames, box = home[:fold]
                self.node_of[f], self.nodes[box] = box, tuple(frames)
            else:
                self.node_of[f], self.nodes[f] = f, home

        self.edges: list[tuple[Node, Node]] = []
        for x, users in self._users.items():
            maker = [self.node_of[x.creator]] if x.creator else []
            takers = [self.node_of[f] for f in users]
            neighbours = {*maker, *takers}
            outside = x in self.results or (not maker and self._comes_from_outside(x))
            in_boxes = all(isinstance(node, LayerCall) for node in neighbours)
            if in_boxes and not outside and (len(neighbours) == 1 or x in self.keys):
                continue
            self.nodes[x] = () if outside else _shared([self.nodes[node] for node in neighbours])
            self.edges += [(node, x) for node in maker]
            # x * x has two edges, but a box needs only one from each input and none from itself.
            self.edges += [(x, node) for node in takers if isinstance(node, Function)]
            boxes = dict.fromkeys(n for n in takers if isinstance(n, LayerCall) and n not in maker)
            self.edges += [(x, box) for box in boxes]
        self.ids = {node: f"n{i}" for i, node in enumerate(self.nodes)}

    def _comes_from_outside(self, leaf: Variable) -> bool:
        return leaf not in self.keys if leaf.requires_grad else leaf in self._given

    def longest_chain(self) -> int:
        """The most operations and boxes that lie on one path."""
        lengths: dict[Node, int] = defaultdict(int)
        for f, node in self.node_of.items():
            for x in f.inputs:
                if x.creator and self.node_of[x.creator] is not node:
                    lengths[node] = max(lengths[node], lengths[self.node_of[x.creator]] + 1)
        return max(lengths.values(), default=0) + 1


def _shared(homes: list[Home]) -> Home:
    """The frames that all these homes lie in."""
    return tuple(calls[0] for calls in zip(*homes) if len(set(calls)) == 1)

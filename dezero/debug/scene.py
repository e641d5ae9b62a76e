"""The nodes and edges to draw. Each layer call is a cluster, or is folded into one node."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from dezero.core import Function, Variable, autograd, extend
from dezero.debug.layer_scopes import LayerCall, Scope, find_scopes, named_members
from dezero.storage.keys import LayerBase

Node: TypeAlias = Variable | Function | LayerCall  # a LayerCall is a node when it is folded


class Scene:
    """The graph of some results. `arrange` chooses the nodes and the edges."""

    def __init__(self, results: Sequence[Variable], model: LayerBase | None) -> None:
        self.results = results
        self.functions = [f for f in autograd.ancestors(results) if isinstance(f, Function)]
        self.keys, layers = ({}, {}) if model is None else named_members(model)
        self.scopes = find_scopes(layers, self.functions)
        self.depth = max(map(len, self.scopes.values()), default=0)
        self._layer_inputs = {x for s in set(self.scopes.values()) for c in s for x in c.inputs}

        self._users: dict[Variable, list[Function]] = defaultdict(list)
        for f in self.functions:
            for x in f.inputs:
                if extend.has_data(x):  # an omitted bias has no data
                    self._users[x].append(f)
        for y in results:
            self._users.setdefault(y, [])

    def arrange(self, fold: int | None) -> None:
        """Fold each layer call that is at depth `fold`, or is less deep and contains no other."""
        self.nodes: dict[Node, Scope] = {}  # each with the clusters that contain it
        self.node_of: dict[Function, Node] = {}
        for f, scope in self.scopes.items():
            if fold and scope and (len(scope) >= fold or scope[-1].innermost):
                *outer, call = scope[:fold]
                self.node_of[f], self.nodes[call] = call, tuple(outer)
            else:
                self.node_of[f], self.nodes[f] = f, scope

        self.edges: list[tuple[Node, Node]] = []
        for x, users in self._users.items():
            producer = [self.node_of[x.creator]] if x.creator else []
            consumers = [self.node_of[f] for f in users]
            neighbors = {*producer, *consumers}
            is_input = x not in self.keys if x.requires_grad else x in self._layer_inputs
            top_level = x in self.results or (not producer and is_input)
            all_folded = all(isinstance(node, LayerCall) for node in neighbors)
            if all_folded and not top_level and (len(neighbors) == 1 or x in self.keys):
                continue  # x is hidden inside a folded call
            # x belongs to the clusters that contain all of its neighbors.
            levels = [] if top_level else zip(*[self.nodes[node] for node in neighbors])
            self.nodes[x] = tuple(calls[0] for calls in levels if len(set(calls)) == 1)
            self.edges += [(node, x) for node in producer]
            # x * x has two edges, but a folded call needs one from each input and none from itself.
            self.edges += [(x, node) for node in consumers if isinstance(node, Function)]
            folded = [n for n in consumers if isinstance(n, LayerCall) and n not in producer]
            self.edges += [(x, call) for call in dict.fromkeys(folded)]
        self.ids = {node: f"n{i}" for i, node in enumerate(self.nodes)}

    def longest_path(self) -> int:
        """The largest number of Functions and folded calls on one path."""
        lengths: dict[Node, int] = defaultdict(int)
        for f, node in self.node_of.items():
            for x in f.inputs:
                if x.creator and self.node_of[x.creator] is not node:
                    lengths[node] = max(lengths[node], lengths[self.node_of[x.creator]] + 1)
        return max(lengths.values(), default=0) + 1

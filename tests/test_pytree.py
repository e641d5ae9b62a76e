from collections import OrderedDict, defaultdict, namedtuple

import numpy as np
import pytest

from dezero import pytree

Point = namedtuple("Point", "x y")


class Row(list):
    label = None


def test_leaves_come_in_order_and_can_be_chosen_by_type():
    tree = [1, {"b": (2.0, None), "a": Row([3])}, "text"]
    assert pytree.leaves(tree) == [1, 2.0, None, 3, "text"]
    assert pytree.leaves(tree, int) == [1, 3]
    assert pytree.leaves(np.ones(3), float) == []


def test_a_shared_container_counts_twice_and_a_cycle_ends():
    shared = [1]
    shared.append(shared)
    assert pytree.leaves([shared, shared]) == [1, 1]


def test_map_keeps_types_and_what_subclasses_add_and_changes_no_original():
    row = Row([3])
    row.label = "kept"
    tree = (Point(1, "a"), defaultdict(set, k=2), row, OrderedDict(z=4))
    result = pytree.map(lambda n: 10 * n, tree, int)
    assert result == ((10, "a"), {"k": 20}, [30], {"z": 40})
    assert list(map(type, result)) == list(map(type, tree))
    assert (result[1].default_factory, result[2].label) == (set, "kept")
    assert pytree.leaves(tree, int) == [1, 2, 3, 4]


def test_map_returns_the_same_container_if_nothing_changes():
    untouched = ["a"]
    assert pytree.map(lambda n: -n, [untouched, 1], int)[0] is untouched


@pytest.mark.parametrize("tree", [5, (), {}, [Point(1, [2]), OrderedDict(b=3, a=(4,))]])
def test_unflatten_inverts_flatten(tree):
    structure = pytree.flatten(tree, lambda x: ("leaf", x))
    assert repr(pytree.unflatten(structure, lambda leaf: leaf[1])) == repr(tree)


def test_with_leaves_inverts_leaves():
    tree = {"a": Point(1, "kept"), "b": [2, None]}
    assert pytree.with_leaves(tree, [10, 20], int) == {"a": (10, "kept"), "b": [20, None]}


def test_match_pairs_by_key_and_stops_at_the_leaves_of_the_first_tree():
    found = pytree.match({"a": Point(1, None), "b": [2]}, {"b": ([5, 6],), "a": [4, None]}, "v")
    assert list(found) == [("v['a'].x", 1, 4), ("v['b'][0]", 2, [5, 6])]


def test_structures_tell_types_and_keys_apart():
    trees = [[0], (0,), {"a": 0}, {"b": 0}, OrderedDict(a=0), [[0]], [0, 0], 0]
    assert len({pytree.flatten(tree, lambda x: ("leaf",)) for tree in trees}) == len(trees)
    assert pytree.flatten(Row([0]), lambda x: ("leaf",)) == ("leaf",)  # it may need more to rebuild

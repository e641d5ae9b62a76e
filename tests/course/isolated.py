"""Runs a script offline, with some packages hidden: `python isolated.py SCRIPT [PACKAGE ...]`."""

import runpy
import sys
from importlib.machinery import PathFinder
from pathlib import Path

script, *hidden = sys.argv[1:]


class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in hidden else super().find_spec(name, path, target)


def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("This must run offline.")


sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
sys.addaudithook(refuse_the_network)
sys.argv, sys.path[0] = [script], str(Path(script).parent)
runpy.run_path(script, run_name="__main__")

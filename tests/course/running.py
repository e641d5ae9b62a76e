"""Runs a script as a reader would who has installed dezero and nothing else."""

import configparser
import functools
import importlib.metadata
import os
import shutil
import subprocess
import sys
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.course import ROOT


def installed_for(requirements):
    """The distributions that some requirements bring, directly or not, without extras."""
    names = set()
    for requirement in map(Requirement, requirements):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            names.add(canonicalize_name(requirement.name))
            names |= installed_for(importlib.metadata.requires(requirement.name) or [])
    return names


@functools.cache
def optional_packages():
    settings = configparser.ConfigParser()
    settings.read(ROOT / "setup.cfg", "utf-8")
    required = settings["options"]["install_requires"].strip().splitlines()
    default = {"dezero", *installed_for(required)}
    return [
        package
        for package, distributions in importlib.metadata.packages_distributions().items()
        if package.isidentifier() and default.isdisjoint(map(canonicalize_name, distributions))
    ]


def run_plainly(script, folder, *, graphviz=False, hide_extras=True):
    """Run `script` in `folder`, offline, with warnings as errors. Return what it printed."""
    path = [p for p in os.get_exec_path() if graphviz or not shutil.which("dot", path=p)]
    runner = Path(__file__).with_name("isolated.py")
    result = subprocess.run(
        [sys.executable, "-W", "error", runner, script, *optional_packages() * hide_extras],
        cwd=folder,
        env={**os.environ, "PATH": os.pathsep.join(path), "PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    assert "Exception ignored" not in result.stderr, result.stderr  # a warning that cannot raise
    return result.stdout

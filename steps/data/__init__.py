"""Paths of the data sets that the chapters read. README.md gives their sources and licenses."""

from pathlib import Path

PENGUINS = Path(__file__).with_name("penguins.csv")

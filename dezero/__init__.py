"""A define-by-run deep learning framework with derivatives of any order."""

__version__ = "0.1.0"

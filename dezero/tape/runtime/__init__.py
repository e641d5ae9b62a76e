"""The runtime: bind a Program to memory, run it, and return the results."""

"""Recording: run a real step, and list the Function calls that it makes."""

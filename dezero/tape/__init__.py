"""The tape: a tracing compiler that records a step, and then replays it without running Python.

Start with `tape.py`, which chooses between recording and replaying. The stages, in order:

    trace/      runs a real step, and records its Function calls
    guards/     finds what else the step can read, and checks it before each replay
    ir/         lowers the Function calls to a program of array operations
    passes/     optimizes that program, fuses operations into loops, and plans the memory
    codegen/    compiles the fused loops and the matrix products
    runtime/    binds the program to memory, and runs it on a pool of threads

`loops.py` and `hot_spots.py` use the same stages for parts of an eager program.

An external value is an array that the step uses, but neither computes nor gets as an argument. It
is persistent if it stays at one address, as a weight does. Otherwise it becomes a constant.
State is what one step leaves for the next in new Variables: gradients, or an LSTM's h and c.
"""

from dezero.tape import hot_spots  # noqa: F401, which registers itself
from dezero.tape.errors import TapeError
from dezero.tape.plan import Plan
from dezero.tape.tape import Tape

__all__ = ["Plan", "Tape", "TapeError"]

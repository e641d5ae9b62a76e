"""Record a step once, and replay it without its Python.

A call goes through these files in order:

    tape        chooses between recording and replaying
    recording   lists the Function calls of a real step (with `arguments`, `trees`, `settings`)
    guards      notes what else the step could have read, and checks it before each replay
    lowering    turns the calls into a `program` of array operations (with `symbols`)
    folding, merging, products, pruning     simplify the program
    fusing      groups elementwise operations into `loops`, which `kernels` writes out
    memory      lets buffers with separate lives share their bytes
    replay      runs the result

Some words used throughout:

    reach       all that a step can read besides its arguments; a *place* is one attribute or item
    cell        a place that carries Variables from step to step: a `.grad`, or recurrent state
    held        an array that lives in the model, and that a replay reads or writes where it is
    variant     the recording for one kind of arguments, in one state of the reach

Nothing outside this package depends on it, but for the Trainer's `tape=True`.
"""

from dezero.tape.errors import TapeError
from dezero.tape.plan import Plan
from dezero.tape.tape import Tape

__all__ = ["Plan", "Tape", "TapeError"]

"""The errors for a step that cannot be replayed, and their locations in the user's code."""

import numpy as np

from dezero import frames


class TapeError(RuntimeError):
    """A step cannot be replayed. The call that raises this has already run the step eagerly."""


def location(step_file: str = "") -> str:
    """The running line of the user's code. `step_file` always counts as the user's code."""
    line = frames.caller(lambda file: file == step_file or frames.is_user_file(file))
    return f"{line.file}, line {line.number}" if line else "the step"


def overflow_may_pass() -> bool:
    """Whether `np.errstate` asks for no more than warnings. Compiled code reports nothing."""
    return {*np.geterr().values()} <= {"warn", "ignore"}


READS_DATA = (
    "this reads or replaces a Variable's values (.data, float, bool or NumPy), and a replay would "
    "not. Return the Variable and read it outside the step, branch with F.where, stop a gradient "
    "with dezero.constant, and update with an optimizer of dezero's."
)
READS_ARGUMENT = (
    "this needs the values of an argument in Python ({what}), and a replay runs no Python. Branch "
    "with F.where, or do this outside the step and pass the result."
)
AS_PLAIN_ARRAY = (
    "this takes an argument as a plain NumPy array, which a replay would not update. Use the "
    "argument as it is, or x.astype(...). To index an array X by it, write "
    "dezero.constant(X)[indices], or pass X[indices]."
)
REUSES_ARRAY = (
    "the step writes to an array after this line has used it, and a replay would see only one "
    "of its contents. Make a new array for each use."
)
CHANGES_CONTAINER = (
    "the step changes a list or a dict that it was given, and a replay would not. Return the new "
    "values instead."
)
CHANGES_ARGUMENT = (
    "this changes an argument, or an array computed from one, in place. Make a new array instead: "
    "write x = x / 255 rather than x /= 255, and use np.where."
)
HOLDS_ARRAY = (
    "the Function {name} keeps `{attribute}` on itself, which a replay would not update. "
    "Pass whatever varies as an input, and let backward compute it from self.inputs or "
    "self.outputs. Only a shape or a dtype may be stored, as in self.x_shape = x.shape."
)
IMPURE = "the Function {name} writes to its input. Let its forward work on a copy, and return that."
CHANGING_SHAPE = (
    "the shape of this result depends on values ({what}), and a replay needs fixed shapes. Keep "
    "the shape, and zero what is not wanted: F.where(mask, x, 0)."
)
RANDOM = (
    "the step draws random numbers outside F.dropout, and a replay would use the same ones again. "
    "Draw them outside the step, and pass them as an argument."
)
SETS_SETTING = (
    "the step sets `{name}` of a {owner}, and a replay would not. Set it outside the step, where "
    "it can change freely, or use optimizer.set_schedule."
)
KEEPS_RESULTS = (
    "the step adds what it computes to `{name}`, and a replay would not. Return it instead, and "
    "collect it outside the step."
)
UNKNOWN_ARRAY = (
    "this uses an array that differs from one call to the next, and is not an argument. Pass it as "
    "one, and make layers and optimizers outside the step. "
    "If it is a part of the previous step's graph, end the step with loss.unchain_backward()."
)
DIFFERENT_CALLS = (
    "two calls with the same kind of arguments did different things here, so neither can be "
    "replayed. Pass what varies as an array argument, and detach state from earlier steps with "
    "loss.unchain_backward()."
)
DIFFERENT_RESULTS = (
    "two calls with the same kind of arguments returned, or kept, different kinds of things. "
    "Return Variables, alone or in tuples, lists and dicts."
)
ARGUMENT_WITH_GRAPH = (
    "an argument is the result of operations outside the step, and a replay could send no gradient "
    "back through them. Move those into the step, or pass dezero.constant(argument)."
)
CANNOT_GUARD = (
    "This tape runs its step eagerly from now on, so the results are right, but slow. It cannot "
    "replay a step that reads something that it cannot check for changes: {what}. Pass what the "
    "step needs from that as an argument, and change weights in place only outside the step."
)
FAILED_AUDIT = (
    "An audit found that this step no longer does what the tape has been replaying. {difference} "
    "The cause is something that no guard can see, such as a file, the clock or the state of a "
    "library, so the replays since the previous audit may be wrong. This tape runs its step "
    "eagerly from now on. Pass the changing value as an argument."
)
IN_A_REPLAY = (
    "This was raised in a tape's replay, which does not run the step's `except` or `finally` "
    "clauses. Handle it around the call of the tape."
)

"""The messages for a step that cannot be recorded once and then repeated."""

from dezero.core import Function
from dezero.functions.normalization import UpdateRunningStat

READS_VALUE = (
    "scan: the step is recorded once, so a Variable cannot be read there, or be a condition, an "
    "axis or the bound of a slice. Write np.where(condition, a, b) for `if`, and compute with the "
    "Variable itself, not with .data, float or np.asarray, also in a Function's backward. To index "
    "an array with it, write dezero.constant(array)[index], and for x[i : i + n], write "
    "x[i + np.arange(n)]. To see the values, return them in y."
)
ESCAPED = (
    "This Variable was made inside scan, while its step was recorded, and cannot be used in "
    "another step or outside. Return it in the carry or in y instead of storing it."
)
HOLDS_VALUES = (
    "scan: {} keeps arrays or other values in its attributes, which would be those of one step "
    "only. Pass arrays as inputs, and use self.inputs and self.outputs in backward."
)
CHANGES_INPUT = "scan: {}.forward changes an input in place. Return a new array instead."
WRITES_STATE = (
    "scan: {} cannot be kept from step to step. Pass the state in the carry, with L.RNNCell, "
    "L.LSTMCell or L.GRUCell."
)
RANDOM = (
    "scan: f draws random numbers, but it is recorded once, so all steps would get the same ones. "
    "Draw them for all steps before the loop, and pass them in xs. F.dropout works as it is."
)
DIFFERS = (
    "scan: two calls of f with the same arguments {}. f is recorded once, so it must not count its "
    "calls, take items from an iterator, or change anything outside itself. Pass what varies in xs "
    "or in the carry."
)
REUSES_ARRAY = (
    "scan: f changes an array in place after using it, which the other steps would not repeat. "
    "Create a new array for each use, and pass what varies in xs or in the carry."
)
VARYING_SHAPE = (
    "scan: the shape that {} gives depends on the values, but all steps must have the same shapes. "
    "Write np.where(mask, x, 0) for x[mask]. A mask that is fixed can be computed outside f."
)
UNCHAINS = (
    "scan: f has unchained its carry or its x, which cannot change the steps before it. To stop a "
    "gradient, compute with dezero.constant(carry)."
)
LEAVES_STEP = (
    "scan: backward() or dezero.grad inside f differentiates with respect to a Variable from "
    "outside f, but cannot go back through the earlier steps. Call it after the loop. For the "
    "derivative of one step alone, use dezero.gradient, with dezero.functional_call for a model."
)
_UPDATES_AVERAGES = (
    "scan: batch normalization cannot update its running averages inside the loop. Run it under "
    "dezero.test_mode(), or use L.LayerNorm."
)
_SIDE_EFFECT = (
    "scan: {} has a side effect, which the steps cannot repeat. Call it outside the loop. To "
    "update weights in each step, pass them in the carry, and use dezero.functional_call."
)


def side_effect(f: Function) -> str:
    is_batch_norm = isinstance(f, UpdateRunningStat)
    return _UPDATES_AVERAGES if is_batch_norm else _SIDE_EFFECT.format(type(f).__name__)

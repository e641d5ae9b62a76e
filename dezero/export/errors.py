"""The reasons for which a computation cannot be exported."""

from dezero import frames


class ExportError(ValueError):
    """`export_onnx` cannot write this computation so that it is right for every input."""


FIXED_BATCH = "To export for the example's shapes alone, pass batch_axes=None."

NO_OPERATOR = (
    "{} has no counterpart among the ONNX operators that dezero writes. Compute it with other "
    "operations, or export the parts before and after it."
)
OWN_FUNCTION = (
    "{} is a Function of your own, and ONNX cannot run its Python code. Write it with the "
    "operations of dezero.functions or NumPy, on Variables."
)
SIDE_EFFECT = (
    "{} draws random numbers or changes state, even in test mode. Pass noise as an input, and "
    "leave training steps out of the exported function."
)
READS_VALUE = (
    "the program reads a value that depends on the inputs, by a branch (if, while), .data, float() "
    "or a conversion to an array. The file would be right for the example only. Write "
    "F.where(condition, a, b) for a branch, and keep to operations on Variables."
)
MASK_INDEX = (
    "indexing with a boolean mask that depends on the inputs gives a shape that depends on their "
    "values. Write F.where(mask, x, 0) instead."
)
ONE_STEP = (
    "{} carries its state from one call to the next, and an ONNX model keeps no state. Use a cell, "
    "such as L.LSTMCell, with the state among the inputs and the outputs. To start a new sequence "
    "at each run, call reset_state() in the exported function."
)
OTHER_CALLS = (
    "the program does not make the same calls in each run: {}. It may loop over the batch, branch "
    f"on its size, or choose at random. Use operations on the whole batch. {FIXED_BATCH}"
)
OTHER_SIZE = (
    "the program fails. Name the batch axis of each input in batch_axes, with None for an input "
    f"that has none. {FIXED_BATCH} The cause: {{}}"
)
OTHER_CONSTANT = (
    "{} differs from run to run, and is not a simple function of the batch size. Pass random "
    f"numbers and changing state as inputs. {FIXED_BATCH}"
)


def location() -> str:
    """The running line of the user's program."""
    line = frames.caller(frames.is_user_file) or frames.caller()
    return f"{line.file}, line {line.number}" if line else "an unknown line"


def refusal(where: str, cause: object) -> ExportError:
    return ExportError(f"Cannot export to ONNX ({where}): {cause}")

"""Export to ONNX, from the Function calls that a computation makes.

`recording` runs the computation at several batch sizes, and `sizes` finds the numbers that follow
the batch size. `conversion` then applies one of the `rules` to each call, which builds a `graph`.
"""

from dezero.export.errors import ExportError
from dezero.export.saving import export_onnx

__all__ = ["ExportError", "export_onnx"]

"""The operation table: every public operation has a row, and every row meets every test."""

from tests.functions.table import arranging, elementwise, losses, reductions, syntax

ROWS = [*syntax.ROWS, *elementwise.ROWS, *reductions.ROWS, *arranging.ROWS, *losses.ROWS]

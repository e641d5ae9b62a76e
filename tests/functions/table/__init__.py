"""The operation table: every public operation has a row, and every row meets every test."""

import importlib
import pkgutil

# Each module here but `row` holds one family of rows.
_FAMILIES = sorted(module.name for module in pkgutil.iter_modules(__path__) if module.name != "row")
ROWS = [row for name in _FAMILIES for row in importlib.import_module(f"{__name__}.{name}").ROWS]

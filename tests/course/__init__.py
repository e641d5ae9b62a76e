"""Tests of the chapters and the exercises. The checker is no package, so this puts it in reach."""

import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
STEPS = ROOT / "steps"

sys.path.append(str(STEPS / "exercises"))

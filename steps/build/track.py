"""The build track, in which you write your own framework. Begin with `track.py start FOLDER`."""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parent / "exercises")]

from buildtrack.command import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

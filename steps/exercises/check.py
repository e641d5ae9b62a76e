"""Check one exercise, as in `python check.py 3a`. Without a name, show which pass so far."""

import sys

from checker.command import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

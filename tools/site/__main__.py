"""Build the site into out/site."""

import argparse
import logging

from tools.notebooks import ROOT
from tools.site import pyodide
from tools.site.build import build_site

parser = argparse.ArgumentParser(prog="python -m tools.site", description=__doc__)
parser.add_argument(
    "--offline",
    action="store_true",
    help="put Pyodide and NumPy in the site, so that exercises are checked without a network. "
    "The first such build downloads them, and needs npm",
)
parser.add_argument(
    "--quick", action="store_true", help="do not run the chapters, and show them without output"
)
options = parser.parse_args()

logging.basicConfig(format="%(levelname)s: %(message)s")  # any warning fails the build
if options.offline:
    pyodide.download()
build_site(ROOT / "out", offline=options.offline, run_chapters=not options.quick)
print(
    "The site is in out/site. Search and the exercises need a server, so run\n"
    "    python -m http.server --bind 127.0.0.1 -d out/site\n"
    "and open http://127.0.0.1:8000"
)

"""Builds the site: the manual, the course with its exercises, and the API reference.

The pages are gathered in one folder that is laid out like the repository, so that the same relative
links work in both. MkDocs then turns that folder into HTML.

    build       gathers everything, and runs MkDocs
    pages       the folder, and a page for each file of the repository that a link names
    chapters    a chapter with what it prints and draws
    exercises   an exercise with its editor; the scripts in `assets` check it in the browser
    pyodide     where the browser gets Python and NumPy
    stepper     the page that steps through a backward pass
    reference   the API reference, from the subjects in `reference.md`
    navigation  the sidebar
    layout      MkDocs hooks for the sidebar, and for tables and printed text on a narrow screen
"""

import sys

from tools.notebooks import ROOT

sys.path.append(str(ROOT / "steps" / "exercises"))  # the checker is not an installed package

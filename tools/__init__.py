"""Programs for those who maintain the course and the manual. Run them as `python -m tools.NAME`."""

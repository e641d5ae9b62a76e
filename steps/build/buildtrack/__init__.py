"""Checks the package that the reader writes in the build track.

`catalog` finds a stage's files, `command` talks to the reader, and `folder` is the only module that
changes the reader's files. The package runs in the exercise checker's time-limited worker. There,
`marking` imports it through `loading`, and gives it to the stage's check as an `Exam`.
"""

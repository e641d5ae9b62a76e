"""Typical wrong answers, in one file for each chapter, such as step03.py.

Its `WRONG` maps an exercise to triples: some text of the solution, what a reader writes in its
place, and words of the diagnosis that this must get.
"""

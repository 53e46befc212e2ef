"""Comparing each statement's value between two runs of a user's program.

This package runs in the program's own interpreter, so it imports only the standard library and NumPy.
"""

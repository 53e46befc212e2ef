"""Changing the future to see whether the past moves."""

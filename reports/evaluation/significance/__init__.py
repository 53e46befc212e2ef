"""Tests of skill. Each returns its figures, or None where it cannot be computed."""

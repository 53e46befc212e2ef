"""Backtests to typed results. Nothing here trades or draws."""

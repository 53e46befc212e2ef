"""A study: its settings, its grids and the data that it names."""

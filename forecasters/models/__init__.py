"""The models. `registry.py` gives them their names."""

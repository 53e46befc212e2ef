"""Networks, and the two things that take their gradient steps.

`compiled/` is our numba trainer for the built-in networks. `modules.py` trains any `torch.nn` module on any device, and
`stock.py` builds the built-in ones from torch's own layers for it. `training.py` runs the epochs of either.
"""

"""Seeds for the generators that a user's code draws from without being handed one."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Python's, numpy's and, if it is loaded, torch's. They are put back as they were afterwards."""
    torch = sys.modules.get("torch")
    states = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[]) if torch else nullcontext():
        random.seed(seed)
        np.random.seed(seed)
        if torch:
            torch.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])

"""What tells this release's results from another's."""

import sys
from functools import cache

from ..core.cache import content_key
from ..core.fingerprint import versions_of

LIBRARIES = ("numpy", "scipy", "numba", "torch", "statsmodels")


@cache
def code_version() -> str:
    """Part of every cache key, so that an edit or an upgrade never meets an old result."""
    return content_key(*versions_of([sys.modules[__package__]], LIBRARIES).values())

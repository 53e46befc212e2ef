"""Names that tell things apart in a report."""

from collections.abc import Iterable


def unique_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Each name as it is, or numbered as in `elm (2)` where an earlier one or one of `taken` has it."""
    used, unique = set(taken), []
    for name in names:
        free, copy = name, 1
        while free in used:
            copy += 1
            free = f"{name} ({copy})"
        used.add(free)
        unique.append(free)
    return unique

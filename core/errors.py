"""The errors that reach a user as one message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

from .texts import Text, table


class InputError(ValueError):
    """A file, setting or model that cannot be used. The message names the cause and the remedy."""


class WorkerError(RuntimeError):
    """A worker process or the cluster went away before its task was done."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest match."""
    known, kind = list(choices), Text(f"kind.{kind}") if kind in table()["kind"] else kind
    if nearest := get_close_matches(name[:100], known, n=1, cutoff=0.5):
        return InputError(Text("error.did_you_mean", kind=kind, name=name, nearest=nearest[0]))
    return InputError(
        Text("error.choose_from" if known else "error.takes_none", kind=kind, name=name, known=listed(known, 16))
    )


def listed(names: Iterable[object], most: int = 8) -> str:
    every = [repr(str(name)) for name in names]
    shown = ", ".join(every[:most])
    return Text("name.and_more", names=shown, count=len(every) - most) if len(every) > most else shown

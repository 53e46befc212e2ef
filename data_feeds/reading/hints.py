"""What a user can say to settle an ambiguous file."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ...core.spec import Settings
from ..jumps import parse_choice


def _as_choices(value: object) -> list[str]:
    choices = [str(choice) for choice in (value if isinstance(value, list | tuple) else [value] if value else [])]
    for choice in choices:
        parse_choice(choice)
    return choices


class Hints(Settings):
    """Each hint is used only where the file itself leaves the question open, so one set serves all files of a run."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    duplicates: Literal["first", "last"] | None = None
    sheet: str | None = None
    jumps: Annotated[list[str], BeforeValidator(_as_choices)] = Field(default_factory=list)

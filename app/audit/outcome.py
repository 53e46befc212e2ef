"""What an audit found. `audit.json` is the dump of these."""

from dataclasses import dataclass, field
from typing import Literal

from ...core.texts import Text


@dataclass(frozen=True)
class Location:
    """A statement at which later data changes earlier rows."""

    file: str
    line: int
    variable: str
    cause: str  # a key of the messages in the sections `cause` and `fix`

    @property
    def description(self) -> Text:
        return Text(
            "audit.location",
            file=self.file,
            line=self.line,
            variable=self.variable,
            cause=Text(f"cause.{self.cause}"),
            fix=Text(f"fix.{self.cause}"),
        )


@dataclass(frozen=True)
class Audit:
    outcome: Literal["passed", "leak", "cannot-tell"]
    message: str
    locations: list[Location] = field(default_factory=list)  # first cause first

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "leak": 1, "cannot-tell": 2}[self.outcome]

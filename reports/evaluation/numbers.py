"""How each number is shown. A result's field carries its format, as in `sharpe: Annotated[float, TWO_PLACES]`."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

UNDEFINED = "–"
STAR_LEVELS = (0.1, 0.05, 0.01)


@dataclass(frozen=True)
class Format:
    pattern: str
    in_sheets: str  # the same, as a spreadsheet spells it
    whole_from: float = math.inf  # the size from which decimals would be clutter
    least: float = -math.inf  # below which only "less than" is said

    def show(self, value: float | None) -> str:
        if value is None or math.isnan(value):
            return UNDEFINED
        if value < self.least:
            return f"<{self.least}"
        return f"{value:,.0f}" if abs(value) >= self.whole_from else self.pattern.format(value)


PERCENT = Format("{:.2%}", "0.00%")
ROUGH_PERCENT = Format("{:.1%}", "0.0%")
FINE_PERCENT = Format("{:.3%}", "0.000%")
WHOLE = Format("{:,.0f}", "#,##0")
ONE_PLACE = Format("{:.1f}", "0.0")
TWO_PLACES = Format("{:.2f}", "0.00")
THREE_PLACES = Format("{:.3f}", "0.000")
FOUR_PLACES = Format("{:.4f}", "0.0000")
MONEY = Format("{:,.2f}", "#,##0.00")
PRICE = Format("{:,.7g}", "#,##0.00##", whole_from=1e6)
ERROR = Format("{:#.4g}", "[<1]0.0000##;#,##0.000", whole_from=1000)
P_VALUE = Format("{:.3f}", "0.000", least=0.001)


@dataclass(frozen=True)
class Number:
    value: float | None
    format: Format
    sd: float | None = None  # over seeds
    p_value: float | None = None  # of a statistic that is starred

    @property
    def stars(self) -> str:
        return "".join("*" for level in STAR_LEVELS if self.p_value is not None and self.p_value < level)

    def __str__(self) -> str:
        shown = self.format.show(self.value) + self.stars
        return f"{shown} ±{self.format.show(self.sd)}" if self.sd else shown


@cache
def formats_of(kind: type) -> dict[str, Format]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items() if hasattr(hint, "__metadata__")}


def numbers_of(result: object) -> dict[str, Number]:
    """Its fields that have a format, by name."""
    kind: type = type(result)
    return {name: Number(getattr(result, name), form) for name, form in formats_of(kind).items()}


def defined(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def quotient(above: float, below: float) -> float | None:
    return defined(above / below) if below else None

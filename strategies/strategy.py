"""A SPEC, a file or a class as one `Strategy`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import InputError, unknown
from ..core.spec import Spec
from ..core.texts import Text
from ..core.user_code import CodeFile, require_stored, unstored
from ..data_feeds import Bars, Forecasts, Universe
from ..data_feeds.bars import as_day, iso
from ..data_feeds.universe import panel_of
from . import engine
from .own import OwnStrategy, own_strategy
from .rules import RULES, Hold, HoldScored, Rule

SINCE = re.compile(r"\s*\[(\d{4}-\d\d-\d\d)\]\s*")

# Strategies in turn, each from the close of its day. It is written `[2021-01-04] top:k=10 [2021-07-01] top:k=20`.
Succession = tuple[tuple[pd.Timestamp, "Strategy"], ...]


@dataclass(frozen=True)
class Strategy:
    label: str
    logic: Rule | OwnStrategy | Succession
    spec: str  # how a study or a record names it
    is_one_of_several: bool = False  # it is run on other instruments too, each alone
    is_benchmark: bool = False  # it takes neither the volume cap nor impact

    @classmethod
    def named(cls, strategy: Any) -> Strategy:
        if isinstance(strategy, Strategy):
            return strategy
        if not isinstance(strategy, str | Path):
            name = getattr(strategy, "__name__", "strategy")
            return cls(name, own_strategy(strategy, {}), unstored(name))
        text = str(strategy)
        require_stored(text, "strategy")
        if SINCE.match(text):
            parts = SINCE.split(text)[1:]
            return cls.in_turn(
                [(as_day(day), cls.named(own)) for day, own in zip(parts[::2], parts[1::2], strict=True)]
            )
        if file := CodeFile.named_by(text):
            return cls(text, own_strategy(file.path, file.keys), str(file.absolute()))
        spec = Spec.parse(text)
        if spec.name not in RULES:
            raise unknown("strategy", spec.name, RULES)
        return cls(text, RULES[spec.name].checked(spec.options, spec.name), text)

    @classmethod
    def in_turn(cls, turns: Sequence[tuple[pd.Timestamp, Strategy]]) -> Strategy:
        if not pd.Index([day for day, _ in turns]).is_monotonic_increasing:
            raise InputError("The dates in a succession of strategies must rise. Put them in order.")
        first = turns[0][1]
        name = Path(file.path).name if (file := CodeFile.named_by(first.spec)) else Spec.parse(first.spec).name
        return cls(
            Text("name.retuned", name=name), tuple(turns), " ".join(f"[{iso(day)}] {one.spec}" for day, one in turns)
        )

    def updated(self, keys: Mapping[str, str]) -> Strategy:
        if file := CodeFile.named_by(self.label):
            return Strategy.named(str(replace(file, keys={**file.keys, **keys})))
        return Strategy.named(str(Spec.parse(self.spec).updated(keys)))

    @property
    def parts(self) -> list[Rule | OwnStrategy]:
        if isinstance(self.logic, tuple):
            return [part for _, one in self.logic for part in one.parts]
        return [self.logic]

    @property
    def keys(self) -> list[str]:
        if isinstance(self.logic, Rule):
            return list(type(self.logic).model_fields)
        return self.logic.keys if isinstance(self.logic, OwnStrategy) else []

    @property
    def is_built_in(self) -> bool:
        return all(isinstance(part, Rule) for part in self.parts)

    @property
    def uses_forecasts(self) -> bool:
        return any(not isinstance(part, Rule) or part.uses_forecasts for part in self.parts)

    @property
    def mentions_forecasts(self) -> bool:
        """Whether it uses them, as far as a user's source tells."""
        return any(part.uses_forecasts if isinstance(part, Rule) else part.mentions_forecasts for part in self.parts)

    @property
    def uses_sizes(self) -> bool:
        """Whether it is known to need more than the direction of each forecast."""
        return any(isinstance(part, Rule) and part.uses_sizes for part in self.parts)

    @property
    def needs_universe(self) -> bool:
        return any(isinstance(part, Rule) and part.needs_universe for part in self.parts)

    @property
    def days_before(self) -> int:
        """How many closes before a decision it reads."""
        return max(part.days_before if isinstance(part, Rule) else engine.WARM_UP_DAYS for part in self.parts)

    def require_fit_for(self, bars: Bars, forecasts: Forecasts | None = None) -> None:
        is_book = isinstance(bars, Universe)
        if self.needs_universe and not is_book:
            raise InputError(Text("error.needs_universe", strategy=self.label))
        if isinstance(self.logic, Rule):
            self.logic.require_choice(len(panel_of(bars).instruments))
        if forecasts and not forecasts.has_model and self.is_built_in and self.uses_forecasts:
            raise InputError(Text("error.needs_model", strategy=self.label))
        if self.uses_sizes and (is_book or (forecasts and forecasts.signs_only)):
            giver, remedy = forecasts.model if forecasts else "a universe's model", default_strategy(is_book=is_book)
            raise InputError(f"{self.label} needs the size of each move; {giver} gives none. Use {remedy}.")


BUY_AND_HOLD = Strategy("buy-and-hold", Hold(), "buy-and-hold", is_benchmark=True)
EQUAL_WEIGHT = Strategy("equal-weight", Hold(), "equal-weight", is_benchmark=True)  # what holding is, in a universe
SCORED_EQUAL_WEIGHT = Strategy("equal-weight", HoldScored(), "equal-weight", is_benchmark=True)


def default_strategy(*, is_book: bool) -> str:
    return "top" if is_book else "long-flat"

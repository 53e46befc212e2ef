"""All that a run found, across its instruments: the one source of the summary, the tables and the charts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from ...core.texts import Text, joined
from ...data_feeds.reconciliation import ReconciliationItem, reconcile_inputs
from ...strategies.market_notes import describe_markets
from .details import Details, Kind
from .entry import Entry
from .first_screen import select_warnings
from .portfolios import Portfolio, combined, why_not_combined
from .results import Judgement, Result, Section, Verdict


@dataclass(frozen=True, eq=False)
class Findings:
    sections: list[Section]
    kind: Kind
    trials: int  # everything that was tried, which may be more than is shown here
    details: Details
    run_notes: Sequence[str] = ()  # about the run rather than one instrument

    @property
    def entries(self) -> list[Entry]:
        return [result.entry for section in self.sections for result in section.results]

    @cached_property
    def results(self) -> list[Result]:
        """The user's models first, in the order given; then the yardsticks; whole-series results last."""
        every = [result for section in self.sections for result in section.results]
        return sorted(every, key=lambda result: (result.entry.is_whole_series, result.entry.is_yardstick))

    @property
    def is_book(self) -> bool:
        return self.sections[0].is_book

    @property
    def headline(self) -> Result:
        return self.results[0]

    @cached_property
    def ranked(self) -> list[Result]:
        """Those that add value, then by Sharpe ratio over their yardstick's; then the yardsticks; leaks last."""
        held = {section.bars.name: section.benchmarks[0].investment.sharpe or 0.0 for section in self.sections}

        def standing(result: Result) -> tuple[object, ...]:
            is_tainted, merit = result.merit_order
            kind = is_tainted, result.entry.is_whole_series, result.entry.is_yardstick
            if self.kind == "compare":  # which promises the Sharpe ratio itself
                return *kind, merit
            return *kind, not result.adds_value, merit + held[result.instrument]

        return sorted(self.results, key=standing)

    @cached_property
    def lead(self) -> Result:
        """The one to show first. After tuning it is the one chosen before the test, however it fared."""
        trials = [result for result in self.ranked if result.entry.is_trial]
        if self.kind == "tune":
            trials = [result for result in trials if result.name == self.headline.name]
        return max(trials, key=lambda one: one.adds_value)

    @cached_property
    def from_the_lead(self) -> list[Result]:
        """The lead, and then the others as they are ranked."""
        return list(dict.fromkeys((self.lead, *self.ranked)))

    @property
    def answer(self) -> Text:
        """Of the whole run."""
        trials = [result for result in self.results if result.entry.is_trial]
        assert self.lead.judgement
        count = sum(result.adds_value for result in trials)
        if len(trials) == 1 or not self.lead.adds_value:
            return self.lead.judgement.headline
        headline = self.lead.judgement.headline
        key = "headline.some" if headline.key == "headline.adds-value" else headline.key.replace(".", ".some_")
        return Text(key, count=count, total=len(trials), **headline.values)

    @property
    def tally(self) -> Text | None:
        """How many results had each verdict, if there are several."""
        verdicts = Counter(one.judgement.verdict for one in self.results if one.judgement and one.entry.is_trial)
        counts = joined(Text(f"tally.{one}", count=verdicts[one]) for one in get_args(Verdict) if verdicts[one])
        return Text("page.tally", total=verdicts.total(), counts=counts) if verdicts.total() > 1 else None

    def section_of(self, result: Result) -> Section:
        return self._by_instrument[result.instrument]

    @cached_property
    def _by_instrument(self) -> dict[str, Section]:
        return {section.bars.name: section for section in self.sections}

    @property
    def judgement(self) -> Judgement:
        """Of the headline, which is never a whole-series result."""
        assert self.headline.judgement is not None
        return self.headline.judgement

    @cached_property
    def notes(self) -> list[str]:
        notes = [*self.run_notes, *(note for section in self.sections for note in section.notes), *self.market_notes]
        if any(entry.forecasts.protocol == "external" for entry in self.entries):
            notes.append(Text("note.cannot_prove"))
        terms = {(entry.backtest.setup.asked_market.name, entry.backtest.cash) for entry in self.entries}
        if self.kind == "compare" and len(terms) == 1:  # a comparison stored in format 1 may have several
            first = self.headline.backtest
            notes.insert(0, Text("note.compared_under", market=first.setup.asked_market.brief, cash=first.cash))
        if len(self.sections) > 1 and not self.portfolios:
            notes.append(why_not_combined(self.sections))
        return list(dict.fromkeys(notes))

    @cached_property
    def market_notes(self) -> list[str]:
        """The first names the market of each instrument."""
        return describe_markets(entry.backtest.setup.venue for entry in self.entries)

    @cached_property
    def reconciliation(self) -> list[ReconciliationItem]:
        return reconcile_inputs(self.notes)

    @cached_property
    def warnings(self) -> list[str]:
        """The notes that could change the result, for the first screen."""
        return select_warnings(self.notes)

    @cached_property
    def portfolios(self) -> dict[str, Portfolio]:
        return combined(self.sections, self.trials)

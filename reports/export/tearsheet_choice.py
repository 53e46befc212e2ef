"""Which tear sheets a report gets."""

import re

from ..evaluation.findings import Findings
from ..evaluation.numbers import numbers_of
from ..evaluation.performance import year_of
from ..evaluation.results import Result
from .tearsheet import Tearsheet

FEWEST_DAYS = 5


def plan_tearsheets(findings: Findings, most: int) -> list[Tearsheet]:
    """Sheets for the `most` results that lead the report. A suspected leak comes after every honest one."""
    traded = [
        result for result in findings.from_the_lead if result.entry.is_trial and result.investment.sharpe is not None
    ]
    chosen = sorted(traded, key=lambda result: result.is_tainted)[:most]
    return [sheet for number, result in enumerate(chosen, 1) for sheet in _sheets_of(result, number, findings)]


def _sheets_of(result: Result, number: int, findings: Findings) -> list[Tearsheet]:
    name = f"{result.instrument} {result.shown_name}" if len(findings.sections) > 1 else result.shown_name
    paired = zip(findings.section_of(result).benchmarks, result.relative.values(), strict=True)
    return [
        Tearsheet(
            f"{number}-{_slug(name)}-vs-{_slug(curve.name) or 'benchmark'}{f'-{place}' if place > 1 else ''}.html",
            result.shown_name,
            result.instrument,
            curve.name,
            result.backtest.returns,
            (curve.equity if place else result.entry.held.equity).pct_change().iloc[1:],
            *year_of(result.backtest),
            (result.investment.exposure, curve.investment.exposure),
            {name: str(number) for name, number in numbers_of(relative).items()},
        )
        for place, (curve, relative) in enumerate(paired)
        if len(curve.equity) > FEWEST_DAYS and curve.investment.sharpe is not None
    ]


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-")

"""summary.json: the dump of the findings."""

from typing import Any

from ...core.dumping import dump
from ...data_feeds.bars import iso
from ..evaluation.findings import Findings
from ..evaluation.results import Result, Section

FORMAT = 1


def dump_findings(findings: Findings) -> dict[str, Any]:
    several = len(findings.sections) > 1
    summary = {
        "format": FORMAT,
        "command": findings.kind,
        "protocol": findings.headline.entry.forecasts.protocol,
        "trials": findings.trials,
        "results": [_result(result) for result in findings.results if result.judgement],
        "benchmarks": {
            f"{curve.name} {section.bars.name}" if several else curve.name: dump(curve.investment)
            for section in findings.sections
            for curve in section.benchmarks
        },
        "instruments": {section.bars.name: _instrument(section) for section in findings.sections},
        "notes": findings.notes,
        "warnings": findings.warnings,
        "reconciliation": dump(findings.reconciliation),
    }
    if findings.portfolios:
        summary["portfolio"] = {
            name: {**one.dates, "verdict": one.verdict, "reasons": one.reasons, **dump(one.performance)}
            for name, one in findings.portfolios.items()
        }
    if findings.details.tuning:
        summary["tuning"] = dump(findings.details.tuning)
    if findings.details.replication:
        summary["replication"] = dump(findings.details.replication)
        summary["whole_series"] = [_result(result) for result in findings.results if not result.judgement]
    return summary


def _result(result: Result) -> dict[str, Any]:
    entry, coverage = result.entry, result.entry.score_coverage
    return {
        "instrument": result.instrument,
        "model": result.model,
        "strategy": entry.strategy.label,
        "horizon": entry.horizon,
        "name": result.name,
        "protocol": entry.forecasts.protocol,
        "yardstick": entry.is_yardstick,
        "uses_forecasts": result.uses_forecasts,
        "rebalance": result.backtest.setup.rebalance,
        "rebalance_offsets": dump(result.tranches.offset_returns),
        "market": str(result.backtest.market),
        **(dump(result.judgement) or {"verdict": None, "tests": {}}),
        "accuracy": dump(result.accuracy),
        **({"ranking": dump(result.ranking)} if result.ranking else {}),
        **({"score_coverage": coverage.fraction} if coverage else {}),
        "unaudited_columns": list(entry.forecasts.input_columns) if result.uses_forecasts else [],
        "investment": dump(result.investment),
        "relative": dump(result.relative),
        **({"seeds": dump(result.seeds)} if result.seeds else {}),
    }


def _instrument(section: Section) -> dict[str, Any]:
    backtest = section.results[0].backtest
    return {
        "first_date": iso(section.bars.days[0]),
        "test_from": iso(backtest.equity.index[1]),
        "test_to": iso(backtest.equity.index[-1]),
        "test_days": len(backtest.returns),
        "fill": backtest.market.fill,
        "days_a_year": backtest.market.days_a_year,
        "markets": {sessions.bars.name: sessions.market.name for sessions in backtest.setup.venue.sessions},
        "hash": section.bars.fingerprint(),
    }

"""Results, benchmarks and orders as rows, from which each table takes its columns."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...core.texts import Text
from ...data_feeds.bars import iso
from ..evaluation.findings import Findings
from ..evaluation.numbers import MONEY, PRICE, WHOLE, Number, formats_of, numbers_of
from ..evaluation.results import Curve, Result, Section, Tests
from .table import Cells, Row, Scope, Table


def table_of(
    findings: Findings, key: str, columns: Iterable[str], rows: Iterable[Row], scope: Scope = "instrument"
) -> Table:
    shown = ["instrument", *columns] if len(findings.sections) > 1 else list(columns)
    if "model" in shown and any(section.horizons != [1] for section in findings.sections):  # a name says its own
        shown.insert(shown.index("model") + 1, "horizon")
    return Table(key, shown, list(rows), findings.is_book, scope)


def once_a_model(findings: Findings) -> list[Result]:
    """The first result of each model, at each horizon and on each instrument."""
    unique: dict[tuple[str, str, int], Result] = {}
    for result in (result for section in findings.sections for result in section.results if result.accuracy):
        unique.setdefault((result.instrument, result.model, result.entry.horizon), result)
    return list(unique.values())


def names_row(result: Result) -> Row:
    """Whose a row is."""
    entry = result.entry
    cells: Cells = {
        "instrument": result.instrument,
        "name": result.shown_name,
        "model": result.shown_model,
        "horizon": Number(entry.horizon, WHOLE),
    }
    return Row(cells, "leaks" if result.is_tainted else "yardstick" if entry.is_yardstick else "", result)


def result_row(result: Result) -> Row:
    judgement = result.judgement
    cells: dict[str, str | Number] = {
        **dict(zip(("first", "last"), result.dates, strict=True)),
        "verdict": Text(judgement.headline.key.replace("headline", "answer") if judgement else "answer.none"),
        "forecast_skill": Text(
            f"answer.{judgement.forecast_skill}" if judgement and judgement.forecast_skill else "answer.none"
        ),
        **_measures(result),
        **(_tests(judgement.tests) if judgement else {}),
    }
    return names_row(result) | cells


def _measures(result: Result) -> dict[str, Number]:
    measures = filter(None, (result.accuracy, result.ranking, result.investment))
    numbers = {name: number for one in measures for name, number in numbers_of(one).items()}
    if result.seeds:
        for name, spread in (result.seeds.accuracy | result.seeds.investment).items():
            if name != "days":
                numbers[name] = replace(numbers[name], sd=spread.sd)
    return numbers


def _tests(tests: Tests) -> dict[str, Number]:
    with_p_values = {
        "diebold_mariano": tests.diebold_mariano,
        "clark_west": tests.clark_west,
        "pesaran_timmermann": tests.pesaran_timmermann,
        "model_confidence_set": tests.model_confidence_set,
        "rank_ic": tests.rank_ic,
        "timing_p": (luck := tests.random_portfolios or tests.random_timing),
    }
    numbers = numbers_of(tests) | {name: numbers_of(test)["p_value"] for name, test in with_p_values.items() if test}
    if tests.bootstrap:
        numbers |= numbers_of(tests.bootstrap)
    if luck:
        numbers["timing_rank"] = numbers_of(luck)["rank"]
    if tests.deflated_sharpe:
        numbers["deflated_sharpe"] = numbers_of(tests.deflated_sharpe)["probability"]
    return numbers


def benchmark_row(section: Section, curve: Curve) -> Row:
    names = {"instrument": section.bars.name, "name": curve.name, "model": curve.name, "verdict": "", "form": ""}
    return Row({**names, **numbers_of(curve.investment)}, "benchmark")


ORDER_FORMATS = {"units": PRICE, "price": PRICE, "fee": MONEY, "cash": MONEY}


def order_row(order: Any) -> Row:
    """From one of `Backtest.orders.itertuples()`."""
    words = {"side": Text(f"order.{order.side}"), "status": Text(f"order.{order.reason or order.status}")}
    numbers = {name: Number(getattr(order, name), form) for name, form in ORDER_FORMATS.items()}
    return (
        Row({"decided": iso(order.decided), "day": iso(order.day), "code": getattr(order, "instrument", "")})
        | words
        | numbers
    )


def order_columns(findings: Findings) -> list[str]:
    return ["decided", "day", *(["code"] if findings.is_book else []), "side", "status", *ORDER_FORMATS]


def published_row(figures: Mapping[str, float], kind: type) -> Row:
    """A paper's own figures, shown as ours of that kind are."""
    formats = formats_of(kind)
    return Row({name: Number(value, formats[name]) for name, value in figures.items() if name in formats}, "published")

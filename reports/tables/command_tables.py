"""The tables that one command leads with: replication, tuning, ranking, and a traced forecast."""

from collections.abc import Iterator

from ...core.texts import Text
from ...data_feeds.bars import iso
from ...data_feeds.forecasts import NO_CHANGE
from ..evaluation.accuracy import Accuracy
from ..evaluation.details import Replication, Tuning
from ..evaluation.findings import Findings
from ..evaluation.numbers import PRICE, WHOLE, Number, numbers_of
from ..evaluation.results import Result, Section
from .rows import benchmark_row, names_row, once_a_model, order_row, published_row, result_row, table_of
from .table import Cells, Row, Table


def command_tables(findings: Findings) -> list[Table]:
    if replication := findings.details.replication:
        return [_replication(findings, replication)]
    if tuning := findings.details.tuning:
        return [_tuning(tuning), *([_choices(tuning)] if tuning.choices else [])]
    return [_trace(findings)] if findings.kind == "evaluate" and not findings.is_book else []


def _replication(findings: Findings, replication: Replication) -> Table:
    rows: list[Row] = []
    for section in findings.sections:
        for horizon in section.horizons:
            rows += _forms_at(section, horizon, replication)
        rows.append(benchmark_row(section, section.benchmarks[0]))
    beside = ["rmse_ratio", "direction", "diebold_mariano", "total_return", "sharpe", "max_drawdown"]
    return table_of(findings, "replication", ["model", "form", *replication.measures, *beside], rows)


def _forms_at(section: Section, horizon: int, replication: Replication) -> Iterator[Row]:
    by_model = section.by_model(horizon)
    published = replication.published.get(section.bars.name, {}) if horizon == 1 else {}
    for model, forms in replication.forms.items():
        names: Cells = {"instrument": section.bars.name, "model": model, "horizon": Number(horizon, WHOLE)}
        if model in published:
            yield published_row(published[model], Accuracy) | names | {"form": Text("form.published")}
        for form, name in forms.items():
            yield result_row(by_model[name]) | names | {"form": Text(f"form.{form}")}
    no_change = next(result for result in by_model.values() if result.entry.forecasts.spec == NO_CHANGE)
    yield result_row(no_change) | {"form": Text("form.yardstick")}


def _tuning(tuning: Tuning) -> Table:
    score = "validation_ratio" if tuning.measure == "rmse_ratio" else f"validation_{tuning.measure}"
    rows = []
    for rank, setting in enumerate(tuning.ranked, 1):
        numbers, is_chosen = numbers_of(setting), rank == 1
        marks: Cells = {"rank": Number(rank, WHOLE), "chosen": Text("name.chosen") if is_chosen else ""}
        rows.append(
            Row({**numbers, score: numbers["validation_ratio"], **marks}, "chosen" if is_chosen else "")
            | _keys(setting.values)
        )
    scores = ["round", score] if tuning.halving else [score]
    return Table("tuning", ["rank", *(f"{key}=" for key in tuning.grid), *scores, "chosen"], rows)


def _choices(tuning: Tuning) -> Table:
    rows = [
        Row({"since": one.day, **_keys(one.values), "sharpe_so_far": numbers_of(one)["sharpe"]})
        for one in tuning.choices
    ]
    return Table("choices", list(rows[0].cells), rows)


def _keys(values: dict[str, str]) -> Cells:
    return {f"{key}=": value for key, value in values.items()}


def _trace(findings: Findings) -> Table:
    """One forecast of each model followed to its fill, so that a user can see that the dates were understood."""
    rows = [_traced(result) for result in once_a_model(findings) if not result.entry.is_yardstick]
    columns = ["origin", "last_close", "target", "forecast", "side", "day", "price", "actual"]
    return table_of(findings, "trace", ["model", *columns] if len(rows) > 1 else columns, rows, "model")


def _traced(result: Result) -> Row:
    forecasts, order = result.entry.forecasts, next(result.backtest.fills.itertuples(), None)
    made = forecasts.frame[forecasts.frame["origin"] <= order.decided].tail(1) if order else forecasts.frame
    forecast = (made if len(made) else forecasts.frame).iloc[0]
    row = names_row(result) | (order_row(order).cells if order else {"side": Text("order.none")})
    row |= {name: iso(forecast[name]) for name in ("origin", "target")}
    row |= {name: Number(forecast[name], PRICE) for name in ("last_close", "forecast", "actual")}
    if forecasts.signs_only:
        row |= {"forecast": Text("name.up" if forecast["forecast"] > forecast["last_close"] else "name.down")}
    return row

"""The tables of a universe: how its scores ranked the members, and what was held."""

from collections.abc import Iterator

from ..evaluation.comparisons import periods_of
from ..evaluation.findings import Findings
from ..evaluation.numbers import PERCENT, THREE_PLACES, Number, numbers_of
from .rows import names_row, once_a_model, result_row, table_of
from .table import Row, Table

LEADS_SHOWN = (1, 2, 3, 5, 10, 20)
MOST_HELD = 300  # the largest
FIFTHS = ("lowest_fifth", "second_fifth", "middle_fifth", "fourth_fifth", "highest_fifth")


def book_tables(findings: Findings) -> list[Table]:
    results, decay, fifths, periods = once_a_model(findings), [], [], []
    for result in results:
        row, ranked = result_row(result), result.entry.ranked_days
        assert result.ranking and ranked
        decay.append(row | {f"+{lead}": Number(result.ranking.decay[lead - 1], THREE_PLACES) for lead in LEADS_SHOWN})
        fifths.append(
            row | {name: Number(one, PERCENT) for name, one in zip(FIFTHS, result.ranking.quintiles, strict=True)}
        )
        names = periods_of(result.backtest.returns.index).reindex(ranked.daily.index, method="bfill")
        periods += [
            row | numbers_of(ranked.accuracy((names == name).to_numpy())) | {"sub_period": name}
            for name in names.unique()
        ]
    measures = ["days", "ic", "ic_low", "ic_high", "ic_ratio", "ic_positive", "rank_ic", "detectable_ic"]
    return [
        table_of(findings, "accuracy", ["model", *measures, "forecast_skill"], map(result_row, results)),
        table_of(findings, "periods", ["sub_period", "model", *measures[:4]], periods, "model"),
        table_of(findings, "decay", ["model", *(f"+{lead}" for lead in LEADS_SHOWN)], decay),
        table_of(findings, "quintiles", ["model", *FIFTHS], fifths),
        table_of(findings, "holdings", ["name", "code", "weight"], _last_holdings(findings), "result"),
    ]


def _last_holdings(findings: Findings) -> Iterator[Row]:
    for result in findings.results:
        weights = result.backtest.weights.iloc[-1]
        for code, weight in weights[weights > 0].nlargest(MOST_HELD).items():
            yield names_row(result) | {"code": code, "weight": Number(weight, PERCENT)}

"""`report`: the whole judgement for backtests that were put together in Python."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...core.errors import InputError
from ...core.texts import Language
from ...core.user_code import unstored
from ...core.workspace import Workspace
from ...data_feeds import read_prices
from ...strategies import Backtest
from ...strategies.benchmarks import as_benchmark
from ..pipeline.contenders import Contender
from ..pipeline.judging import judged
from ..pipeline.report import Report
from ..pipeline.yardsticks import with_yardsticks
from ..study.study import Study


def report(
    backtests: Backtest | Sequence[Backtest],
    benchmarks: Mapping[str, Any] | None = None,
    *,
    trials: int = 1,
    lang: Language = "en",
    tearsheets: int = 2,
) -> Report:
    """Judge one or more backtests against the yardsticks, buy-and-hold and `benchmarks` (by name).

    `trials` is how many models and settings were tried in all, if more than are given here.
    """
    given = list(backtests) if isinstance(backtests, Sequence) else [backtests]
    if not given or not all(isinstance(one, Backtest) and one.forecasts is not None for one in given):
        raise InputError("report takes one or more results of backtest().")
    if "buy-and-hold" in (benchmarks or {}):
        raise InputError("buy-and-hold is the instrument's own. Give the benchmark another name.")
    contenders = [Contender([one.setup], ledger=one.ledger) for one in given]
    first = given[0].setup
    study = Study().updated(
        models=list(dict.fromkeys(one.forecasts.spec or unstored(one.forecasts.model) for one in contenders)),
        strategies=list(dict.fromkeys(one.setup.strategy.spec for one in given)),
        market=str(first.asked),
        rebalance=first.rebalance,
        cash=first.cash,
        test_from=first.days[1],
        horizon=[one.forecasts.horizon for one in contenders],
        trials=trials,
        lang=lang,
        tearsheets=tearsheets,
        **contenders[0].forecasts.made_with,
    )
    others = {
        name: as_benchmark(read_prices(source, name=name), (one.bars for one in given))
        for name, source in (benchmarks or {}).items()
    }
    return judged(with_yardsticks(contenders), others, study, Workspace())

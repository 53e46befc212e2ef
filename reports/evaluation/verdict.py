"""The rule that turns the tests into one answer. docs/verdict.md states it in words."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from ...core.errors import listed
from ...core.texts import Text
from .accuracy import Accuracy
from .entry import Entry
from .performance import Relative, cost_share, traded_equities
from .results import Curve, Skill, Tests, Verdict
from .sensitivity import Sensitivity
from .significance.investment_value import Alpha, Excess, Timing
from .significance.power import Power
from .significance.resampling import allowing_for

FEWEST_DAYS = 120
TIMING_LEVEL = 0.025
SKILL_LEVEL = 0.05
SMALLEST_EDGE = 0.03  # an IC; a smaller one is not worth having, however low the costs
DIRECTIONS_IC = 0.85  # the share of a forecast's IC that its directions alone show


def headline(answer: Verdict, entry: Entry) -> Text:
    protocol = entry.forecasts.protocol if entry.uses_forecasts else None
    if protocol == "pretrained":
        return Text("headline.pretrained")
    # Nothing in a file of forecasts can prove that they were made in time.
    if answer == "adds-value" and protocol == "external":
        return Text("headline.unaudited")
    if answer == "adds-value" and protocol and entry.forecasts.input_columns:
        return Text("headline.unaudited_columns", columns=listed(entry.forecasts.input_columns))
    return Text(f"headline.{answer}")


def forecast_skill(entry: Entry, accuracy: Accuracy, tests: Tests, trials: int) -> tuple[Skill, list[str]]:
    """Whether the forecasts beat no-change, whatever a trader could have made of that."""
    ratio = accuracy.rmse_ratio
    if entry.forecasts.protocol == "pretrained":
        return "suspected-leak", [Text("skill.pretrained")]
    if entry.leak:
        return "suspected-leak", [Text("skill.suspected")]
    if accuracy.days < FEWEST_DAYS:
        return "too-little-data", [Text("skill.too_few")]
    test = tests.rank_ic or (tests.pesaran_timmermann if ratio is None else tests.clark_west or tests.diebold_mariano)
    if test is None:
        return "no-evidence", [Text("skill.unranked" if entry.is_book else "skill.untestable")]
    p_value = allowing_for(test.p_value, trials)
    if entry.is_book:
        key = "ranks_yes" if p_value <= SKILL_LEVEL else "ranks_no"
    elif ratio is None:
        key = "direction_yes" if p_value <= SKILL_LEVEL else "direction_no"
    else:
        key = "worse" if ratio >= 1 else "yes" if p_value <= SKILL_LEVEL else "luck"
    reason = Text(
        f"skill.{key}",
        ratio=ratio,
        hits=accuracy.direction,
        ic=accuracy.ic,
        low=accuracy.ic_low,
        high=accuracy.ic_high,
        p=max(p_value, 0.001),
    )
    return "skill" if key.endswith("yes") else "no-evidence", [reason]


@dataclass(frozen=True)
class Case:
    """What is known of one account, or of several together, against its yardstick."""

    own: float  # the total return
    other: float
    days: int
    luck: Timing | None  # its rank among random timings, or a book's among random portfolios
    lead: Excess | None
    is_invested: bool
    return_reasons: Sequence[str]  # the sentences that state its return
    leak: Sequence[str] = ()
    untradable: str | None = None
    is_book: bool = False
    is_fixed_allocation: bool = False
    alpha: Alpha | None = None


def leak_reasons(entry: Entry) -> list[str]:
    if not (entry.leak and entry.trades_on_a_leak):
        return []
    if entry.forecasts.protocol == "pretrained":  # which no audit can clear
        return [entry.leak, describe_returns(entry)]
    return [entry.leak, Text("verdict.audit_it")]


def describe_returns(entry: Entry) -> str:
    key = "book.returns" if entry.is_book else "verdict.returns"
    return Text(key, own=entry.backtest.total_return, other=entry.held.total_return)


def get_excess_bounds(case: Case) -> tuple[float | None, float | None]:
    """Return the 90% interval that must be above zero: of a portfolio's excess return, or else excess Sharpe ratio."""
    if case.lead is None:
        return None, None
    if case.is_book:
        return case.lead.excess_return_low, case.lead.excess_return_high
    return case.lead.excess_sharpe_low, case.lead.excess_sharpe_high


def investment_value(case: Case, trials: int) -> tuple[Verdict, list[str]]:
    """A switch is out of the market at times, so its Sharpe ratio must lead. A book is as exposed as its yardstick."""
    reasons, said = [*case.return_reasons], "book" if case.is_book else "verdict"
    if case.leak:
        return "suspected-leak", list(case.leak)
    if case.days < FEWEST_DAYS:
        return "too-little-data", [Text("verdict.too_few", days=case.days, fewest=FEWEST_DAYS), *reasons]
    low, high = get_excess_bounds(case)
    if case.is_fixed_allocation:
        return "no-evidence", [*reasons, Text("book.fixed_allocation")]
    if case.luck is None or low is None or high is None:
        return "no-evidence", [*reasons, Text(f"{said}.always_long" if case.is_invested else "verdict.never_long")]
    p_value = allowing_for(case.luck.p_value, trials)
    is_timed, lead = p_value <= TIMING_LEVEL, "steady" if low > 0 else "below" if high < 0 else "not_steady"
    reasons += [
        Text(
            f"{said}.{'timed' if is_timed else 'not_timed'}", rank=case.luck.rank, p=max(p_value, 0.001), trials=trials
        ),
        Text(f"{said}.{lead}", low=low, high=high),
    ]
    alpha = case.alpha
    has_alpha = alpha is None or alpha.alpha_low > 0
    if alpha and case.own > case.other and (alpha.beta_return > abs(alpha.alpha) or (low > 0 and not has_alpha)):
        reasons.append(Text("book.beta", **asdict(alpha)))
    if case.untradable:
        return "no-evidence", [case.untradable, *reasons]
    if is_timed != (low > 0):
        reasons.append(Text("verdict.needs_both"))
    elif is_timed and case.own <= case.other:
        reasons.append(Text("verdict.needs_return"))
    return "adds-value" if case.own > case.other and is_timed and low > 0 and has_alpha else "no-evidence", reasons


def what_was_shown(accuracy: Accuracy, shown: Power | None, costs: float, *, is_binary: bool) -> str:
    """Whether "no evidence" rules out an edge that would pay `costs`, a share of the account, or could not tell."""
    if accuracy.ic is None or accuracy.ic_low is None or accuracy.ic_high is None:
        return Text("edge.constant")
    ic = {"ic": accuracy.ic, "ic_low": accuracy.ic_low, "ic_high": accuracy.ic_high}
    if shown is None:
        return Text("edge.at_close", **ic)
    pays = shown.ic_that_pays(costs)
    if pays is None:
        return Text("edge.never_pays", **ic)
    scale = DIRECTIONS_IC if is_binary else 1
    needed = max(pays, SMALLEST_EDGE)
    if accuracy.ic_high < scale * needed:
        return Text("edge.ruled_out", **ic, needed=scale * needed)
    if accuracy.ic_low > scale * needed:
        return Text("edge.unused", **ic, needed=scale * needed)
    if (days := shown.days_to_show(needed)) and days > shown.days:
        return Text("edge.too_few_days", **ic, needed=scale * needed, days=shown.days, more=days)
    # It would have shown before costs, so what is open is the part that is left after them.
    days = shown.days_to_show(max(accuracy.ic_high / scale - needed, SMALLEST_EDGE) / 2) or 0
    return Text("edge.too_near", **ic, needed=scale * needed, days=shown.days, more=max(days, 2 * shown.days))


def what_costs_took(entry: Entry, found: Sensitivity, detectable_ic: float | None) -> list[str]:
    free, turnover = found.variants["no_costs"], entry.investment.turnover
    reasons: list[str] = [Text("book.costs", turnover=turnover, own=free.total_return, other=free.buy_and_hold)]
    if found.break_even_cost:
        paid = cost_share(entry.backtest) / traded_equities(entry.backtest)
        reasons.append(Text("book.break_even", cost=found.break_even_cost, paid=paid))
    return [*reasons, Text("book.detectable", ic=detectable_ic)] if detectable_ic and entry.uses_forecasts else reasons


def against_benchmark(curve: Curve, relative: Relative) -> str:
    name, held = curve.name, curve.investment.total_return
    if relative.information_ratio is None or relative.excess_return is None:
        return Text("verdict.benchmark_alone", name=name, other=held)
    key = "verdict.ahead_of" if relative.excess_return > 0 else "verdict.behind"
    return Text(
        key,
        name=name,
        other=held,
        lead=abs(relative.excess_return),
        ratio=relative.information_ratio,
    )

"""Reasons for the figures that read as a pass beside a failing verdict, or as a failure beside a passing one."""

from ...core.texts import Text
from .accuracy import Accuracy
from .results import Skill, Tests, Verdict
from .significance.investment_value import Superiority
from .significance.resampling import allowing_for
from .verdict import SKILL_LEVEL, TIMING_LEVEL

CONVENTIONAL_LEVEL = 0.05  # at which a reader takes a p-value for a pass


def explain_verdict_conflicts(verdict: Verdict, skill: Skill | None, tests: Tests, trial_count: int) -> list[str]:
    """Return the reasons. Those of a leak or of too few days already set every figure aside."""
    reasons: list[str] = []
    deflated, excess = tests.deflated_sharpe, tests.bootstrap
    if deflated and verdict == ("no-evidence" if deflated.probability >= 1 - CONVENTIONAL_LEVEL else "adds-value"):
        reasons.append(Text("conflict.deflated_sharpe", probability=deflated.probability))
    if verdict == "adds-value" and skill == "no-evidence":
        reasons.append(Text("conflict.value_without_skill"))
    if verdict == "no-evidence":
        ranking = tests.random_portfolios or tests.random_timing
        if (
            ranking
            and ranking.p_value <= CONVENTIONAL_LEVEL
            and allowing_for(ranking.p_value, trial_count) > TIMING_LEVEL
        ):
            reasons.append(Text("conflict.unadjusted", p=max(ranking.p_value, 0.001), level=TIMING_LEVEL))
    if verdict in ("adds-value", "no-evidence") and excess and excess.excess_sharpe_low is not None:
        return_passes, sharpe_passes = (excess.excess_return_low or 0) > 0, excess.excess_sharpe_low > 0
        is_portfolio = tests.alpha is not None
        unused_passes = sharpe_passes if is_portfolio else return_passes
        if return_passes != sharpe_passes and unused_passes != (verdict == "adds-value"):
            reasons.append(Text("conflict.sharpe_interval" if is_portfolio else "conflict.return_interval"))
    return reasons


def explain_skill_conflicts(skill: Skill | None, accuracy: Accuracy, tests: Tests) -> list[str]:
    shown_tests = (
        [tests.rank_ic] if tests.rank_ic else [tests.diebold_mariano, tests.clark_west, tests.pesaran_timmermann]
    )
    passes = [test.p_value <= SKILL_LEVEL for test in shown_tests if test]
    if accuracy.ic_low is not None:
        passes.append(accuracy.ic_low > 0)
    if (skill == "no-evidence" and any(passes)) or (skill == "skill" and not all(passes)):
        return [Text("conflict.rank_ic" if tests.rank_ic else "conflict.forecast_tests")]
    return []


def explain_spa_conflict(verdict: Verdict, spa: Superiority | None) -> list[str]:
    if spa and verdict == ("no-evidence" if spa.p_value <= CONVENTIONAL_LEVEL else "adds-value"):
        return [Text("conflict.spa", p=spa.p_value)]
    return []

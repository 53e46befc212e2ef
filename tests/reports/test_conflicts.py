import numpy as np
import pytest
from helpers import forecasts_of, random_bars

import modewalk as mw


@pytest.mark.parametrize(("drift", "correlation", "trials"), [(0.003, 0.0, 1), (-0.002, 0.2, 1), (0.0, 0.15, 200)])
def test_every_figure_that_contradicts_the_verdict_has_a_reason(drift, correlation, trials):
    conflict_count = 0
    for seed in range(5):
        bars = random_bars(400, seed, drift=drift)
        noise = np.random.default_rng([seed, 1]).normal(0, 0.012, 399)
        forecasts = forecasts_of(bars, 0.2 * (correlation * (np.diff(np.log(bars.close)) - drift) + noise))
        result = mw.report(mw.backtest(bars, forecasts, "frictionless"), trials=trials).summary["results"][0]
        tests, adds_value = result["tests"], result["verdict"] == "adds-value"
        keys = {reason.key for reason in result["reasons"]}
        passes_by_reasons = {
            ("conflict.deflated_sharpe",): tests["deflated_sharpe"]["probability"] >= 0.95,
            ("conflict.spa",): tests["spa"]["p_value"] <= 0.05,
            ("conflict.unadjusted", "verdict.needs_both", "verdict.needs_return"): tests["random_timing"]["p_value"]
            <= 0.05,
        }
        for reasons, passes in passes_by_reasons.items():
            if passes != adds_value:
                conflict_count += 1
                assert keys.intersection(reasons)
    assert conflict_count

"""How often leaking scores earn `adds-value` on real prices, and how often honest scores are accused.

python benchmarks/score_leaks.py PANEL.parquet MEMBERS.csv [HONEST_SCORES…]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from honest_score_kinds import FACTORS, PLANTED_SIGNALS
from joblib import Parallel, delayed
from score_leak_kinds import DEVELOPMENT_LEAKS, HELD_OUT_LEAKS
from score_samples import ScoreSample

import modewalk as mw
from modewalk.data_feeds import Scores
from modewalk.reports.evaluation.leak_detection import detect_panel_leak
from modewalk.reports.evaluation.ranking import RankedDays
from modewalk.reports.evaluation.significance.score_leak_detectors import detect_score_leak
from modewalk.reports.evaluation.significance.score_look_ahead import ResidualReturns
from modewalk.strategies.venue import Venue

TARGET_IC, MIN_IC = 0.087, 0.08
MARKET = "frictionless"  # costs would only hide a missed leak
SPANS = ((2019, 2023, 5), (2017, 2018, 5), (2020, 2021, 5), (2022, 2023, 1))  # first year, last year and horizon
HISTORY_YEARS = 2
SCORE_FILE_HORIZON = 5


def score_span(panel_path, members_path, score_paths, first_year, last_year, horizon):
    """Return a record for each kind of score on that span."""
    warnings.simplefilter("ignore", RuntimeWarning)  # of days without scores
    universe = mw.read_universe(panel_path, members=members_path)
    universe = universe.between(f"{first_year - HISTORY_YEARS}-01-01", f"{last_year}-12-31")
    venue, panel = Venue.of(universe, MARKET), universe.panel
    origins = np.flatnonzero(universe.days.year >= first_year)[: -horizon - 1]
    sample = ScoreSample(
        panel.close, venue.quotes, panel.is_ranked, origins, horizon, np.random.default_rng(first_year)
    )
    records = []

    def record_scores(group, name, values):
        scores = Scores.of(universe, origins, values[origins], "scores", "external", horizon=horizon)
        is_accused = bool(detect_panel_leak(RankedDays(scores, venue)))
        adds_value = False
        if group != "honest" and not is_accused:
            report = mw.report(mw.backtest(universe, scores, MARKET, "top"))
            adds_value = report.summary["results"][0]["verdict"] == "adds-value"
        records.append((group, name, sample.compute_ic(values), is_accused, adds_value))

    for group, kinds in (("development leaks", DEVELOPMENT_LEAKS), ("held-out leaks", HELD_OUT_LEAKS)):
        for name, create_scores in kinds.items():
            record_scores(group, name, create_scores(sample, TARGET_IC))
    for name, create_scores in FACTORS.items():
        record_scores("honest", name, create_scores(sample))
    for path in score_paths if first_year >= 2019 else ():
        table = mw.read_forecasts(path, universe, dated="origin", horizon=SCORE_FILE_HORIZON)[0].table
        record_scores("honest", path.rpartition("/")[2], table.reindex(universe.days).to_numpy())
    for name, plant_signal in PLANTED_SIGNALS.items():
        planted, values = plant_signal(sample)
        returns = ResidualReturns(planted.close, planted.quotes, planted.is_ranked, origins[0])
        is_accused = bool(detect_score_leak(np.where(planted.is_ranked, values, np.nan)[origins], origins, returns))
        records.append(("honest", name, planted.compute_ic(values), is_accused, False))
    table = pd.DataFrame(records, columns=["group", "kind", "ic", "is_accused", "adds_value"])
    return table.assign(span=f"{first_year}-{last_year}")


if __name__ == "__main__":
    panel_path, members_path, *score_paths = sys.argv[1:]
    results = pd.concat(
        Parallel(-1)(delayed(score_span)(panel_path, members_path, score_paths, *span) for span in SPANS)
    )
    is_honest = results["group"] == "honest"
    print(results[results["is_accused"] == is_honest].to_string(index=False), "\n")
    counted = results[is_honest | (results["ic"] >= MIN_IC)].groupby("group")
    print(
        counted.agg(
            kinds=("kind", "nunique"),
            scores=("kind", "size"),
            max_ic=("ic", "max"),
            accused=("is_accused", "sum"),
            adds_value=("adds_value", "sum"),
        )
    )

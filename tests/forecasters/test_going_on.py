"""Refits that go on from an earlier fit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import random_bars, write_prices

import modewalk as mw
from modewalk.core.workspace import Pace
from modewalk.forecasters.models.windowed import Windowed
from modewalk.forecasters.networks.stack import ENCODERS, Stack
from modewalk.forecasters.networks.stepper import Lesson
from modewalk.forecasters.networks.training import Regimen, make_stepper, train

BARS, MODEL = random_bars(1800, start="2015-01-01"), "gru:units=4"
SCHEDULE = {"test_from": BARS.days[1160], "refit": 100}


def fits_of(monkeypatch, model=MODEL, **schedule):
    """The rows of each fit after the rehearsal, and of the one that it went on from."""
    seen, fit = {}, Windowed.fit

    def watched(self, training, context):
        if not context.rehearsal:
            seen[len(seen) if "span" in schedule else len(training)] = context.basis and context.basis.rows
        return fit(self, training, context)

    monkeypatch.setattr(Windowed, "fit", watched)
    mw.walk_forward(model, BARS, **SCHEDULE | schedule, jobs=1)
    return seen


def test_a_fit_on_1200_rows_is_gone_on_from_until_the_rows_have_grown_by_a_third(monkeypatch):
    assert fits_of(monkeypatch) == {1100: None, 1200: None, 1300: 1200, 1400: 1200, 1500: 1200, 1600: 1200, 1700: None}


@pytest.mark.parametrize(
    "options", [{"span": 1200}, {"model": MODEL + ",patience=3"}, {"model": MODEL + ",target=level,epochs=2"}]
)
def test_a_rolling_span_a_given_patience_and_the_papers_form_start_afresh(monkeypatch, options):
    assert set(fits_of(monkeypatch, **options).values()) == {None}


def test_later_days_change_no_earlier_forecast():
    whole = mw.walk_forward(MODEL, BARS, **SCHEDULE, cache=False).frame
    frame = BARS.frame.copy()
    frame.iloc[1500:] *= np.random.default_rng(1).uniform(0.9, 1.1, (300, 1))
    for other in (BARS.between(None, BARS.days[1500]), replace(BARS, frame=frame)):
        found = mw.walk_forward(MODEL, other, **SCHEDULE, cache=False).frame
        for column in ("forecast", "lower", "upper"):
            assert found[column][:341].tolist() == whole[column][:341].tolist()


def test_any_jobs_and_a_resume_give_the_same_forecasts(monkeypatch):
    alone = mw.walk_forward(MODEL, BARS, **SCHEDULE, jobs=1, cache=False).frame
    mw.walk_forward(MODEL, BARS.between(None, BARS.days[1400]), **SCHEDULE, jobs=3)
    pd.testing.assert_frame_equal(mw.walk_forward(MODEL, BARS, **SCHEDULE, jobs=3).frame, alone, check_exact=True)
    monkeypatch.setattr(Windowed, "fit", lambda *_: pytest.fail("trained again"))
    pd.testing.assert_frame_equal(mw.walk_forward(MODEL, BARS, **SCHEDULE).frame, alone, check_exact=True)


def test_a_signal_is_the_later_backtests():
    (signal,) = mw.signal(prices=write_prices(BARS.between(None, BARS.days[1500])), models=MODEL, **SCHEDULE)
    later = mw.walk_forward(MODEL, BARS, **SCHEDULE, cache=False).frame.set_index("origin")
    assert signal["forecast"] == later["forecast"][BARS.days[1500]]


@pytest.mark.parametrize(("new_rows_teach", "is_kept"), [(1.0, True), (-1.0, False)])
def test_new_rows_are_all_learnt_and_the_start_is_kept_unless_they_help(new_rows_teach, is_kept):
    stack = Stack(ENCODERS["gru"](2, 1, 4), 1)
    start = stack.initial(np.random.default_rng(0), silent=True)
    targets = np.repeat([[0.0], [new_rows_teach], [-1.0]], [1200, 400, 400], axis=0)
    stepper = make_stepper(stack, start, Lesson(np.ones((2000, 1, 2, 1)), targets))
    orders, learn, before = [], stepper.learn, stepper.weights()
    stepper.learn = lambda order, threads: (orders.append(set(order[0])), learn(order, threads))
    best = train(stepper, Regimen(50, 10).after(1500), np.random.default_rng(1), Pace())
    assert all(len(rows) == 512 and set(range(1200, 1600)) <= rows <= set(range(1600)) for rows in orders)
    assert (np.array_equal(best, before), len(orders) == 2) == (is_kept, is_kept)

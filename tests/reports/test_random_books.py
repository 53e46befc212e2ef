import numpy as np
import pytest

from modewalk.reports.evaluation.significance.random_books import detectable_ic, random_portfolios

DAYS, NAMES, HELD = 60, 20, 4


def p_value_of(seed, ic=0.0, *, survivors=False):
    rng = np.random.default_rng(seed)
    moves = rng.normal(0, 0.02, (DAYS, 3 * NAMES))
    moves = moves[:, moves.sum(axis=0).argsort()[-NAMES:] if survivors else slice(NAMES)]
    is_member = np.ones(moves.shape, bool)
    is_member[: DAYS // 2, :5] = is_member[DAYS // 2 :, -5:] = ic > 0
    moves[~is_member] = 0.5  # which would show if a stand-in were ever drawn from outside
    correlation = 2 * np.sin(np.pi * ic / 6)
    scores = np.where(
        is_member, correlation * moves / 0.02 + np.sqrt(1 - correlation**2) * rng.normal(size=moves.shape), -9
    )
    weights = (scores.argsort().argsort() >= NAMES - HELD) / HELD
    return random_portfolios(weights, moves, is_member).p_value


@pytest.mark.parametrize("survivors", [False, True])
def test_useless_picks_rank_anywhere_with_equal_chance(survivors):
    p_values = np.array([p_value_of(seed, survivors=survivors) for seed in range(200)])
    assert p_values.mean() == pytest.approx(0.5, abs=0.06)
    assert 0.05 <= (p_values < 0.1).mean() <= 0.15


def test_an_edge_of_the_detectable_size_is_found_four_times_in_five():
    ic = detectable_ic(np.random.default_rng(0).normal(0, 0.02, (DAYS, NAMES)), HELD, 0.025)
    assert np.mean([p_value_of(seed, ic) <= 0.025 for seed in range(150)]) == pytest.approx(0.83, abs=0.1)


def test_a_book_of_all_members_has_no_rivals():
    moves = np.random.default_rng(0).normal(0, 0.02, (DAYS, NAMES))
    assert random_portfolios(np.full(moves.shape, 1 / NAMES), moves, np.ones(moves.shape, bool)) is None


def test_a_lasting_tilt_to_one_sector_is_rejected_at_the_nominal_rate():
    p_values = []
    weights = np.tile(np.arange(40) < 10, (DAYS, 1)) / 10
    for seed in range(200):
        rng = np.random.default_rng(seed)
        moves = rng.normal(0, 0.01, (DAYS, 40)) + np.repeat(rng.normal(0, 0.015, (DAYS, 4)), 10, axis=1)
        p_values.append(random_portfolios(weights, moves, np.ones(moves.shape, bool)).p_value)
    assert (np.array(p_values) <= 0.05).mean() <= 0.08

"""Against their definitions, written out with EMD-signal and a plain SVD."""

import numpy as np
import pandas as pd
import pytest
from PyEMD import EMD

import modewalk as mw

CLOSE = mw.read_prices("sample:nasdaq").close[3000:3300]
WINDOW = (CLOSE[-128:] - CLOSE[-128:].mean()) / CLOSE[-128:].std()
NOISE = np.random.RandomState(0).normal(size=(6, 128))


def whole(method, window=WINDOW):
    return mw.rolling_decompose(window, method, len(window), len(window))[0]


def imfs_of(series, most):
    sifter = EMD()
    sifter.emd(series, max_imf=most)
    found = sifter.get_imfs_and_residue()[0]
    return np.vstack([found, np.zeros((most - len(found), len(series)))])


def test_eemd_is_the_mean_of_noisy_emds():
    expected = np.mean([imfs_of(WINDOW + 0.2 * noise, 6) for noise in NOISE], axis=0)
    np.testing.assert_allclose(whole("eemd:trials=6")[:-1], expected, atol=1e-9)


def test_iceemdan_averages_local_means():
    noise_modes, rest, expected = np.array([imfs_of(noise, 3) for noise in NOISE]), WINDOW, []
    for stage in range(3):
        modes = noise_modes[:, stage]
        sizes = 0.2 * rest.std() / (modes.std(axis=1, keepdims=True) if stage == 0 else 1)
        local_mean = np.mean([noisy - imfs_of(noisy, 1)[0] for noisy in rest + sizes * modes], axis=0)
        expected, rest = [*expected, rest - local_mean], local_mean
    np.testing.assert_allclose(whole("iceemdan:trials=6,imfs=3"), [*expected, rest], atol=1e-9)


def test_ssa_averages_each_eigentriple_along_its_antidiagonals():
    left, values, right = np.linalg.svd(np.lib.stride_tricks.sliding_window_view(WINDOW, 20), full_matrices=False)
    flipped = [np.fliplr(values[k] * np.outer(left[:, k], right[k])) for k in range(4)]
    expected = [[matrix.diagonal(19 - day).mean() for day in range(128)] for matrix in flipped]
    np.testing.assert_allclose(whole("ssa:modes=4,embedding=20")[:-1], expected[::-1], atol=1e-9)


def test_ssa_separates_two_waves():
    fast, slow = np.sin(np.arange(240) * np.pi / 3), 3 * np.sin(np.arange(240) * np.pi / 15)
    parts = whole("ssa:modes=4", fast + slow)
    np.testing.assert_allclose([parts[:2].sum(axis=0), parts[2:4].sum(axis=0)], [fast, slow], atol=0.1)


def test_a_chain_splits_the_fastest_part_again():
    first = whole("ceemdan:trials=4")
    expected = np.vstack([whole("vmd:modes=3", first[0]), first[1:]])
    np.testing.assert_allclose(whole("ceemdan+vmd:trials=4,modes=3"), expected, atol=1e-12)


def smooth_and_rest(window):
    smooth = pd.Series(window).rolling(5, min_periods=1).mean().to_numpy()
    return [smooth, window - smooth]


def test_an_own_function_gets_each_window_and_its_parts_are_put_fast_to_slow():
    parts = mw.rolling_decompose(CLOSE, smooth_and_rest, 32, 1)[:, :, 0]
    smooth = pd.Series(CLOSE).rolling(5).mean()[31:]
    np.testing.assert_allclose(parts, np.column_stack([CLOSE[31:] - smooth, smooth]), atol=1e-8)
    chained = whole([smooth_and_rest, "vmd:modes=2"], CLOSE[:64])
    np.testing.assert_allclose(chained[:3], whole("vmd:modes=2", smooth_and_rest(CLOSE[:64])[1]), atol=1e-8)


def test_an_own_function_may_give_more_parts_in_one_window_than_another():
    parts = mw.rolling_decompose(np.log(CLOSE), lambda window: EMD().emd(window), 128, 128)
    np.testing.assert_allclose(parts[-1, 0], EMD().emd(np.log(CLOSE[-128:]))[0], atol=1e-9)
    assert np.abs(parts[:, :-1].mean(axis=2)).max() < 0.1 < parts[:, -1].min()  # the level is always in the last


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (lambda window: [window[::2]], r"shape \(components, 32\)"),
        (lambda window: [window, window], "add up to the window"),
        (lambda window: 1 / 0, "ZeroDivisionError"),
        ("emd-trend+vmd", "cannot be in a chain"),
        ("ceemdan+vmb", "Did you mean 'vmd'"),
        ("ssa+emd:trials=5", "key of ssa"),
    ],
)
def test_faults_are_named(method, cause):
    with pytest.raises(mw.InputError, match=cause):
        mw.rolling_decompose(CLOSE, method, 32, 1)

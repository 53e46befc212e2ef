import numpy as np
import pytest
from helpers import series_s
from numpy.lib.stride_tricks import sliding_window_view
from PyEMD import CEEMDAN, EMD
from vmdpy import VMD

from modewalk import InputError, read_prices, rolling_decompose
from modewalk.forecasters.decomposition import METHODS
from modewalk.forecasters.decomposition.denoising import EmdThreshold, noisy_imfs
from modewalk.forecasters.decomposition.entropy import group_bounds, sample_entropy

EVERY_METHOD = [f"{name}:trials=5" if "eemd" in name else name for name in [*METHODS, "iceemdan+ssa"]]


@pytest.fixture(scope="module")
def windows():
    real = sliding_window_view(read_prices("sample:nasdaq").close, 256)[::120]
    return (real - real.mean(axis=1, keepdims=True)) / real.std(axis=1, keepdims=True)


def whole(window, method, **options):
    return rolling_decompose(window, method, len(window), len(window), **options)[0]


@pytest.mark.parametrize("modes", [4, 7])
def test_vmd_agrees_with_vmdpy(windows, modes):
    for window in windows[::3]:
        expected, _, centres = VMD(window, 2000, 0, modes, 0, 1, 1e-7)
        np.testing.assert_allclose(
            whole(window, f"vmd:modes={modes}")[:-1], expected[np.argsort(-centres[-1])], atol=1e-3
        )


@pytest.mark.parametrize("ticks", [None, 8])
def test_emd_agrees_with_emd_signal_also_with_flat_runs(windows, ticks):
    for window in windows:
        values = np.round(window * ticks) if ticks else window
        values = (values - values.mean()) / values.std()
        sifter = EMD()
        sifter.emd(values)
        imfs, trend = sifter.get_imfs_and_residue()
        found = whole(values, "emd")
        np.testing.assert_allclose(found[: len(imfs)], imfs, atol=1e-6)
        np.testing.assert_allclose(found[-1], trend, atol=1e-6)


def test_ceemdan_agrees_with_emd_signal_given_the_same_noise(windows):
    for window in windows[::8]:
        sifter = CEEMDAN(trials=8, parallel=False)
        sifter.noise_seed(7)
        expected, found = sifter.ceemdan(window), whole(window, "ceemdan:trials=8", seed=7)
        np.testing.assert_allclose(found[[*range(len(expected) - 1), -1]], expected, atol=1e-6)


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_the_reference_engine_gives_the_same_components(method):
    reference = method + ("," if ":" in method else ":") + "engine=reference"
    np.testing.assert_allclose(
        *(rolling_decompose(series_s(68), spec, 65, 6) for spec in (method, reference)), atol=2e-3
    )


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_a_window_depends_on_itself_and_the_seed_alone(method):
    values = series_s(140)
    every = rolling_decompose(values, method, 64, 6, seed=7, jobs=2)
    np.testing.assert_array_equal(every, rolling_decompose(values, method, 64, 6, seed=7, jobs=1))
    for start in (1, 38, 76):
        np.testing.assert_array_equal(
            every[start], rolling_decompose(values[start : start + 64], method, 64, 6, seed=7)[0]
        )
    np.testing.assert_allclose(every.sum(axis=1), sliding_window_view(values, 6)[58:], rtol=1e-13)


def test_later_values_change_a_whole_decomposition_but_not_a_rolling_one():
    a = series_s(64)
    b = a + 10 * (np.arange(64) >= 60)
    assert abs(whole(a, "vmd:modes=3")[-2, 59] - whole(b, "vmd:modes=3")[-2, 59]) > 2
    np.testing.assert_array_equal(*(rolling_decompose(values, "vmd:modes=3", 32, 6)[: 60 - 31] for values in (a, b)))


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_an_odd_window_keeps_its_newest_price(engine):
    up, down = (whole(np.array([10, 11, 12, 11, 10, 11, last]), f"vmd:modes=3,engine={engine}") for last in (20, 5))
    assert up.shape == down.shape == (4, 7)
    assert not np.allclose(up[:-1], down[:-1])
    assert (up[:, -1].sum(), down[:, -1].sum()) == pytest.approx((20, 5))


def test_the_trend_keeps_the_last_slot_as_the_imf_count_changes():
    found = np.array([whole(series_s(32, start), "emd") for start in (8, 9, 11)])
    assert len(set(found[:, :-1].any(axis=2).sum(axis=1))) > 1
    assert (found[:, -1].mean(axis=1) > 95).all()


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_flat_and_nearly_flat_windows_are_finite(method):
    values = np.concatenate([np.full(70, 40.1), [40.11], np.full(70, 40.1), np.arange(70) + 41.0, np.zeros(70)])
    found = rolling_decompose(values, method, 64, 3)
    np.testing.assert_allclose(found.sum(axis=1), sliding_window_view(values, 3)[61:], atol=1e-9)
    assert np.abs(found).max() < 1e4


@pytest.mark.parametrize("seed", range(4))
def test_sample_entropy_by_its_definition(seed):
    series = np.random.default_rng(seed).normal(size=120).cumsum().round(seed)

    def matches(length):
        templates = [series[i : i + length] for i in range(len(series) - 2)]
        return sum(np.abs(a - b).max() <= 0.2 * series.std() for i, a in enumerate(templates) for b in templates[:i])

    assert sample_entropy(series) == pytest.approx(-np.log(matches(3) / matches(2)))


def test_groups_and_the_change_point_by_hand():
    assert group_bounds([1.9, 1.8, 1.7, 0.8, 0.7, 0.1, 0.05]) == (0, 3, 5, 7)
    imfs = np.array([1, 1.2, 30, 40, 0])[None, :, None] * np.ones(8)
    assert noisy_imfs(imfs).tolist() == [[True, True, False, False, False]]


def test_the_soft_threshold_by_hand():
    """The median is 0 and the median distance from it 0.6745, so the threshold is the root of 2 ln 7."""
    imf, threshold = np.array([0, 0.3, -0.6745, 0.6745, -0.3, 5, -3]), np.sqrt(2 * np.log(7))
    kept = imf - EmdThreshold().noise_in(imf[None, None])[0, 0]
    assert kept == pytest.approx([0, 0, 0, 0, 0, 5 - threshold, threshold - 3])


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([1, 2, np.nan, 4], {"window": 4, "keep": 1}),
        (range(9), {}),
        (range(9), {"window": 10**9}),
        (range(9), {"window": 4}),
        ("abc", {}),
    ],
)
def test_bad_input_is_refused(values, options):
    with pytest.raises(InputError):
        rolling_decompose(values, "vmd", **options)

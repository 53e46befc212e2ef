import contextlib
import os
import pickle
from pathlib import Path
from string import Formatter

import exchange_calendars
import numpy as np
import pandas as pd
import pytest
from helpers import bars_of, forecasts_of, random_bars
from hypothesis import given
from hypothesis import strategies as st

from modewalk import Forecasts, InputError, Market
from modewalk.core import texts
from modewalk.core.cache import DiskStore, content_key
from modewalk.core.spec import Spec
from modewalk.core.texts import Text
from modewalk.data_feeds.calendars import next_trading_day
from modewalk.forecasters import Model
from modewalk.strategies import Strategy

WORDS = st.text("abcxyz-_019.", min_size=1, max_size=8)


@given(WORDS, st.dictionaries(WORDS, WORDS, max_size=4))
def test_a_spec_survives_being_written(name, options):
    assert Spec.parse(str(Spec(name, options))) == Spec(name, options)


@given(
    st.sampled_from(["", "vmd-gru:", "ar:", "index:", "cs-bp:", "sma-cross:", "ensemble:"]),
    st.lists(
        st.sampled_from([*":,=", "units", "window", "limit", "fast", "nan", "-1", "1e9", "7"]) | st.text(max_size=2),
        max_size=8,
    ),
)
def test_any_spec_gives_settings_or_a_message(start, pieces):
    for build in (Model.of, Market.named, Strategy.named):
        with contextlib.suppress(InputError):
            assert build(start + "".join(pieces))


def test_both_languages_take_the_same_fields():
    for section in texts.table().values():
        for key, pair in section.items():
            english, chinese = ({field for _, field, _, _ in Formatter().parse(text) if field} for text in pair)
            assert english == chinese, key


def test_a_text_is_english_and_can_be_said_in_chinese_after_storage():
    one, two = (Text("note.repeats", source="a.csv", count=count) for count in (1, 2))
    assert (one, two) == ("a.csv: dropped 1 exactly repeated row.", "a.csv: dropped 2 exactly repeated rows.")
    for copy in (texts.unpack(texts.pack(two)), pickle.loads(pickle.dumps(two))):
        assert texts.translated(copy, "zh") == "a.csv：删去 2 行完全重复的记录。"


def test_forecasts_cannot_be_trained_on_their_future():
    frame = forecasts_of(random_bars(5), [0, 0]).frame
    with pytest.raises(InputError, match="after its origin"):
        Forecasts(frame.assign(trained_through=frame["target"]), "model", "prices")


def test_a_damaged_cache_entry_is_a_miss():
    store, key = DiskStore(Path("store")), content_key(1)
    store.put("fits", key, {"weights": np.arange(500.0)})
    assert store.get("fits", key)["weights"][-1] == 499
    path = next(Path("store").rglob("*.npz"))
    whole = path.read_bytes()
    for damaged in (b"", whole[:900], whole[:2000] + b"\xff" + whole[2001:], pickle.dumps({"weights": 1})):
        path.write_bytes(damaged)
        assert store.get("fits", key) is None


def test_the_cache_drops_what_was_used_longest_ago_and_nothing_of_the_users():
    store = DiskStore(Path("store"), limit_mb=0.35)
    for number in range(6):
        store.put("fits", content_key(number), {"weights": np.zeros(13_000)})
        os.utime(Path("store", "fits", f"{content_key(number)}.npz"), (number, number))
        Path("store", "fits", "mine.npz").write_text("mine")
    assert [number for number in range(6) if store.get("fits", content_key(number))] == [3, 4, 5]
    store.shrink_to(-1)
    assert [path.name for path in Path("store", "fits").iterdir()] == ["mine.npz"]


@pytest.mark.parametrize(
    ("exchange", "last", "expected"), [("XSHG", "2024-09-30", "2024-10-08"), ("XNYS", "2024-07-03", "2024-07-05")]
)
def test_the_next_trading_day_comes_from_the_exchange_that_the_dates_fit(exchange, last, expected):
    days = exchange_calendars.get_calendar(exchange, start="2023-01-01", end=last).sessions
    assert next_trading_day(bars_of(days=days, close=np.ones(len(days))))[:2] == (pd.Timestamp(expected), exchange)


def test_past_the_calendar_the_day_is_a_guess():
    assert next_trading_day(bars_of("2090-01-02", close=np.ones(5)), "XSHG")[:2] == (pd.Timestamp("2090-01-09"), None)

"""Your own strategy for a book: modewalk run --universe FOLDER --strategy examples/my_rotation.py:days=120,names=3"""

import backtrader as bt


class Rotation(bt.Strategy):
    """At the first close of each month, hold the members that gained most over the last `days`."""

    params = (("days", 60), ("names", 2))

    def __init__(self) -> None:
        self.month = 0

    def next(self) -> None:
        if self.data.datetime.date().month == self.month or len(self) <= self.p.days:
            return
        self.month = self.data.datetime.date().month
        # A feed is NaN until its instrument joins, and NaN is above nothing.
        known = [feed for feed in self.datas if feed.member[0] and feed.close[-self.p.days] > 0]
        best = sorted(known, key=lambda feed: feed.close[-self.p.days] / feed.close[0])[: self.p.names]
        for feed in self.datas:
            self.order_target_percent(feed, 0.99 / self.p.names if any(feed is one for one in best) else 0)

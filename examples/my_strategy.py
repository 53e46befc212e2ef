"""Your own backtrader strategy: modewalk run --prices FILE --strategy examples/my_strategy.py"""

import backtrader as bt


class ForecastInUptrend(bt.Strategy):
    """Long when the forecast is above the close and the close is above its 50-day average."""

    def __init__(self) -> None:
        self.average = bt.indicators.SMA(period=50)

    def next(self) -> None:
        wants_long = self.data.forecast[0] > self.data.close[0] > self.average[0]
        if wants_long and not self.position:
            self.order_target_percent(target=0.95)
        elif self.position and not wants_long:
            self.close()

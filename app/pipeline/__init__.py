"""The steps that commands share: forecast, trade, judge and save."""

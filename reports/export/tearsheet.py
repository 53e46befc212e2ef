"""quantstats tear sheets, made to agree with our figures and to load nothing from the network."""

import logging
import re
import warnings
from dataclasses import dataclass
from html import escape
from pathlib import Path

import pandas as pd

TITLE_MARK = "MODEWALK-TITLE"


@dataclass(frozen=True)
class Tearsheet:
    file: str
    name: str
    against: str
    returns: pd.Series
    benchmark: pd.Series
    days_a_year: float
    risk_free: float

    def save(self, folder: Path) -> list[str]:
        """Returns advice if quantstats fails, as it can on very few trades; that must not cost the user the run."""
        path, title = folder / self.file, f"{self.name} against {self.against}"
        try:
            self._draw(path)
        except (ValueError, ArithmeticError, LookupError) as error:
            advice = f"quantstats could not draw {title} ({type(error).__name__}); report.html has its figures."
            path.write_text(f'<!doctype html><meta charset="utf-8"><p>{escape(advice)}</p>', encoding="utf-8")
            return [advice]
        page = re.sub(r'<link\b[^>]*>| onload="save\(\)"', "", path.read_text(encoding="utf-8"))
        page = page.replace(f"Periods/Year: {self.days_a_year}", f"Periods/Year: {self.days_a_year:.1f}")
        path.write_text(page.replace(TITLE_MARK, escape(title)), encoding="utf-8")
        return []

    def _draw(self, path: Path) -> None:
        logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
        # Its fonts lack Chinese and it escapes nothing, so the series get plain names and the title goes in afterwards.
        with warnings.catch_warnings(action="ignore"):
            import quantstats

            quantstats.reports.html(
                self.returns.rename("Strategy"),
                self.benchmark.rename("Benchmark"),
                rf=self.risk_free,
                title=TITLE_MARK,
                output=str(path),
                periods_per_year=self.days_a_year,
                match_dates=False,
            )

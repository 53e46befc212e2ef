"""A script for `modewalk audit --command 'python examples/my_script.py {prices} {forecasts}' --dated target`.

Add `--leaky` to the command to centre its average on the day, and the audit will catch it.
"""

import csv
import sys
from pathlib import Path

with Path(sys.argv[1]).open(encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
closes = [float(row["close"]) for row in rows]
ahead = 2 if "--leaky" in sys.argv else 0

with Path(sys.argv[2]).open("w", encoding="utf-8") as file:
    print("date,forecast", file=file)
    for today in range(100, len(rows) - 1):
        week = closes[today - 4 + ahead : today + 1 + ahead]
        print(f"{rows[today + 1]['date']},{sum(week) / len(week)}", file=file)

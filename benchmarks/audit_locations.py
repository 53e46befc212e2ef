"""How often `audit` names the leaking lines, and accuses honest scripts: python benchmarks/audit_locations.py PRICES"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from audit_scripts import HONEST_SCRIPTS, LEAKING_SCRIPTS, PRELUDE
from joblib import Parallel, delayed


def audit_script(name, body, prices_path):
    """Print the audit of one script, and return whether it named exactly the marked lines."""
    source = PRELUDE + body
    expected_lines = [number for number, line in enumerate(source.splitlines(), 1) if line.endswith("# LEAK")]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "script.py").write_text(source, encoding="utf-8")
        command = f'"{sys.executable}" script.py {{prices}} {{forecasts}}'
        flags = ["--prices", prices_path, "--dated", "target", "--command", command, "--out", "audit"]
        start_time = time.perf_counter()
        subprocess.run([sys.executable, "-m", "modewalk", "audit", *flags], cwd=directory, capture_output=True)
        (audit,) = json.loads(Path(directory, "audit", "audit.json").read_bytes()).values()
    lines = [location["line"] for location in audit["locations"]]
    is_correct = lines == expected_lines and (audit["outcome"] == "leak") == bool(expected_lines)
    causes = [location["cause"] for location in audit["locations"]]
    seconds = time.perf_counter() - start_time
    print(
        f"{'ok' if is_correct else 'MISS':<5}{name:<40}{audit['outcome']:<12}{seconds:4.0f} s",
        lines,
        causes,
        flush=True,
    )
    return is_correct


if __name__ == "__main__":
    prices_path = str(Path(sys.argv[1]).absolute())
    for title, scripts in (("located", LEAKING_SCRIPTS), ("honest and not accused", HONEST_SCRIPTS)):
        results = Parallel(-1, prefer="threads")(delayed(audit_script)(*item, prices_path) for item in scripts.items())
        print(f"{title}: {sum(results)} of {len(results)}")

"""A function for each command. Each imports what it needs, so that none pays for the others."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.dumping import dump
from ...core.errors import InputError
from ...core.texts import Language, printable, say, translated
from ...data_feeds import read_prices
from ..runs import folder as run_folder
lazy from ..workflows.inspect import inspect_input
lazy from .inspect_text import format_description

if TYPE_CHECKING:
    from ...core.workspace import Workspace
    from ..pipeline.report import Report

Flags = dict[str, Any]

PRINTED_TABLES = {
    "replicate": ("descriptive", "replication"),
    "compare": ("ranking",),
    "evaluate": ("trace", "accuracy", "investment"),
}


def _take(flags: Flags, *names: str) -> Flags:
    return {name: flags.pop(name) for name in names if name in flags}


def language_of(flags: Flags) -> Language:
    """The flag's, or else that of the study or the run that they name."""
    named = flags.get("study") or flags.get("folder") or flags.get("folders", [None])[0]
    if named and "lang" not in flags:
        from ..study.study import Study

        with suppress(InputError):
            return Study.load(named).lang
    return "zh" if flags.get("lang") == "zh" else "en"


def _show(*parts: object) -> None:
    print(*map(printable, parts))


def _tell(notes: Iterable[str], lang: Language = "en") -> None:
    for note in notes:
        print(printable(translated(note, lang)), file=sys.stderr)


@contextmanager
def _working(flags: Flags) -> Iterator[Workspace]:
    """Meanwhile, what a user's own code prints goes to standard error, as it is no result."""
    from ..pipeline.workspaces import workspace

    where = _take(flags, "jobs", "device", "cluster")
    with (
        workspace(cache=not flags.pop("no_cache", False), progress=True, lang=language_of(flags), **where) as place,
        redirect_stdout(sys.stderr),
    ):
        yield place


def _free_folder(flags: Flags) -> str | None:
    run_folder.require_free(out := flags.pop("out", None))
    return out


def _print_tables(result: Report, folder: Path) -> None:
    from ...reports.export.terminal import print_table

    findings, lang = result.findings, result.study.lang
    tables = {table.key: table for table in result.table_views}
    if tuning := findings.details.tuning:
        _show(translated(tuning.summary, lang), "\n")
    for key in PRINTED_TABLES.get(findings.kind, ("accuracy", "investment", "portfolio")):
        if key in tables:
            print_table(tables[key], lang)
    _show(say("page.report_at", lang, path=folder / "report.html"))


def _report_by(workflow: Callable[..., Report], flags: Flags) -> None:
    from ...reports.export.terminal import print_verdict

    out, results = _free_folder(flags), sys.stdout
    with _working(flags) as workspace:
        result = workflow(workspace=workspace, **flags)
        findings = result.findings
        # The first screen's notes follow the verdict, and would show twice in a terminal.
        first_screen_notes = {findings.market_notes[0], *findings.warnings} if results.isatty() else set()
        _tell((note for note in findings.notes if note not in first_screen_notes), result.study.lang)
        try:
            with redirect_stdout(results):
                print_verdict(result.findings, result.study.lang)
        except BrokenPipeError, SystemExit:  # rich exits on a closed pipe, which must not cost the run
            result.save(out)
            raise
        folder = result.save(out)
    _print_tables(result, folder)


def run(flags: Flags) -> None:
    from ..study.study import Study
    from ..workflows.run import run

    if flags.pop("baselines", False):
        study = Study.load(
            flags.get("study"), **{key: flags[key] for key in ("prices", "universe", "models") if key in flags}
        )
        flags["models"] = study.models + study.baselines
    _report_by(run, flags)


def replicate(flags: Flags) -> None:
    from ..workflows.replicate import replicate

    _report_by(replicate, flags)


def tune(flags: Flags) -> None:
    from ..workflows.tune import tune

    _report_by(tune, flags)


def evaluate(flags: Flags) -> None:
    from ..workflows.evaluate import evaluate

    _report_by(evaluate, flags)


def report(flags: Flags) -> None:
    from ..workflows.reopen import open_run

    _report_by(open_run, flags)


def compare(flags: Flags) -> None:
    from ..workflows.compare import compare

    _report_by(compare, flags)


def audit(flags: Flags) -> int:
    from ..workflows.audit import audit_study

    out, lang = flags.pop("out", None), language_of(flags)
    if out:
        run_folder.require_free(out)
    with _working(flags) as workspace:
        audits = audit_study(workspace=workspace, **flags)
    for subject, result in audits.items():
        _show(f"{subject}: {translated(result.message, lang)}")
        for location in result.locations:
            _show(f"  {translated(location.description, lang)}")
    if out:
        text = json.dumps(dump(audits), indent=1)
        _show(run_folder.publish(lambda folder: (folder / "audit.json").write_text(text, encoding="utf-8"), out, ""))
    codes = {result.exit_code for result in audits.values()}
    return 1 if 1 in codes else max(codes)


def signal(flags: Flags) -> None:
    from ..workflows.signal import signals_of
    from .signal_text import signal_lines

    as_json, lang = flags.pop("json", False), language_of(flags)
    with _working(flags) as workspace:
        signals = signals_of(workspace=workspace, **flags)
    _tell(dict.fromkeys(note for one in signals for note in one.notes), lang)
    if as_json:
        dumped = [one.to_json() for one in signals]
        print(json.dumps(dumped[0] if len(dumped) == 1 else dumped, indent=1))
    else:
        _show("\n\n".join("\n".join(translated(line, lang) for line in signal_lines(one)) for one in signals))


def inspect(flags: Flags) -> None:
    as_json, lang = flags.pop("json", False), flags.pop("lang", "en")
    description = inspect_input(**flags)
    if as_json:
        print(json.dumps(description.to_json(lang), indent=1))
    else:
        _show("\n".join(format_description(description, lang)))


def decompose(flags: Flags) -> None:
    from ...reports.export.terminal import print_table
    from ..workflows.decompose import decompose

    out, how = _free_folder(flags), _take(flags, "method", "test_from", "test_days", "whole", "seed", "lang", "jobs")
    bars = read_prices(**flags)
    with redirect_stdout(sys.stderr):
        result = decompose(bars, **how)
    _tell(bars.notes, result.lang)
    folder = result.save(out)
    for table in result.table_views:
        print_table(table, result.lang)
    _show(folder)


def fetch(flags: Flags) -> None:
    from ...core.cache import Store
    from ...core.files import write_atomically
    from ...data_feeds.downloads import is_download

    source, out = flags.pop("source"), flags.pop("out", None)
    if not is_download(source):
        source = f"{'csindex' if source.isdecimal() else 'yahoo'}:{source}"
    path = Path(out or f"{run_folder.slug(source.partition(':')[2])}.csv")
    if not out and path.exists():
        raise InputError(f"{path} exists. To replace it, pass --out {path}.")
    bars = read_prices(source, store=Store() if flags.pop("no_cache", False) else None, **flags)
    frame = bars.frame.assign(**bars.traded)
    if bars.growth is not None:
        frame["adj_close"] = bars.close
    if bars.code:
        frame["code"] = bars.code
    write_atomically(path, frame.to_csv(date_format="%Y-%m-%d", lineterminator="\n").encode())
    _tell(bars.notes)
    _show(f"{path}: {len(bars)} days, {bars.span}")


def models(flags: Flags) -> None:
    from .catalogue import catalogue, keys_text

    _show(keys_text(flags["name"]) if "name" in flags else catalogue())


def cache(flags: Flags) -> None:
    from ...core.cache import user_cache

    store = user_cache()
    if flags["action"] == "clear":
        store.shrink_to(-1)
    _show(f"{store.folder} (limit {store.limit / 2**20:,.0f} MB)")
    entries = store.entries()
    for kind in ("windows", "fits", "forecasts", "downloads"):
        sizes = [status.st_size for path, status in entries if path.parent.name == kind]
        _show(f"{kind:<10}{len(sizes):>7,} entries {sum(sizes) / 2**20:>9,.1f} MB")

import errno
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from distributed import LocalCluster
from helpers import QUICK, random_bars, summary_of, write_prices

import modewalk as mw
from modewalk.app.pipeline.walks import make_walk
from modewalk.app.runs import folder as run_folder
from modewalk.core.errors import WorkerError
from modewalk.core.fingerprint import source_hash
from modewalk.core.workspace import Place, Task, unpaced
from modewalk.forecasters import run_walks

SLOW = "vmd-bilstm-att:window=32,modes=3,units=32,epochs=150,patience=0"
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def start(out, **environment):
    arguments = ["run", "--prices", "prices.csv", "--model", SLOW, "--refit", "10", "--out", out, *QUICK]
    return subprocess.Popen(
        [sys.executable, "-m", "modewalk", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    )


def in_a_process(work):
    mw.workspace(jobs=1).run([Task(unpaced(work), print, Place.PROCESS)], "", 1)


def saved_fits():
    return list(Path(os.environ["MODEWALK_CACHE"]).glob("fits/*.npz"))


@posix
def test_a_stopped_run_leaves_no_folder_and_two_runs_at_once_resume_it():
    write_prices(random_bars(400))
    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        before, process = len(saved_fits()), start("run")
        while len(saved_fits()) == before and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
        assert (process.returncode, sorted(path.name for path in Path().iterdir())) == (status, ["prices.csv"])
    kept = {path: path.stat().st_ino for path in saved_fits()}
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for process in [start("one"), start("two", **ascii_locale)]:
        assert process.wait() == 0, process.stderr.read()
    assert all(path.stat().st_ino == inode for path, inode in kept.items())
    afresh = mw.run(prices="prices.csv", models=SLOW, refit=10, workspace=mw.workspace(cache=False))
    assert summary_of("one")["results"] == summary_of("two")["results"] == afresh.summary["results"]


@posix
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_run_ended_while_it_draws_leaves_no_worker_and_no_lasting_folder(stop, status):
    arguments = ["run", "--prices", write_prices(random_bars()), "--model", "ar"]
    process = subprocess.Popen([sys.executable, "-m", "modewalk", *arguments], stderr=subprocess.DEVNULL)
    while not list(Path().glob("runs/.unfinished-*/tearsheets")) and process.poll() is None:
        time.sleep(0.01)
    workers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(stop)
    assert (process.wait(), bool(workers)) == (status, True)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in psutil.wait_procs(workers, timeout=8)[1])
    left = list(Path("runs").iterdir())
    assert len(left) == (stop == signal.SIGKILL)
    for folder in left:
        os.utime(folder, (0, 0))
    saved = mw.run(prices="prices.csv", models="ar", tearsheets=0).save()
    assert list(Path("runs").iterdir()) == [saved]


def test_a_full_disk_gets_a_message_and_leaves_nothing(cli, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("modewalk.app.pipeline.report.write_tables", full)
    monkeypatch.setattr("modewalk.core.cache.write_atomically", full)
    status, _, error = cli("run", "--prices", write_prices(random_bars()), "--model", "elm", *QUICK)
    assert (status, list(Path("runs").iterdir())) == (3, [])
    assert "No space left on device. Free some space" in error


def test_two_runs_that_race_for_one_folder_are_both_kept():
    def write(folder, inner=False):
        (folder / "figures").mkdir()
        (folder / "summary.json").write_text(str(inner))
        if not inner:
            run_folder.publish(partial(write, inner=True), "run", "")

    assert run_folder.publish(write, "run", "").name == "run-2"
    assert [Path(name, "summary.json").read_text() for name in ("run", "run-2")] == ["True", "False"]


def write_a_run(folder):
    (folder / "figures").mkdir()
    for name in ("report.html", "summary.json"):
        (folder / name).write_text("whole")


def refuse_renames(monkeypatch, refused):
    """As an antivirus does. `refused` holds the numbers of the tries that fail."""
    tries, rename = itertools.count(), Path.rename

    def guarded(source, target):
        if next(tries) in refused:
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", guarded)
    monkeypatch.setattr(run_folder, "PAUSES", (0, 0))


@pytest.mark.parametrize("out", ["new", "."])
def test_a_rename_that_is_refused_for_a_moment_is_tried_again(monkeypatch, out):
    refuse_renames(monkeypatch, {0, 2, 3})
    assert run_folder.publish(write_a_run, out, "") == Path(out)
    assert {"figures", "report.html", "summary.json"} <= {path.name for path in Path(out).iterdir()}


def test_a_finished_run_that_cannot_be_moved_is_kept_for_good(monkeypatch):
    refuse_renames(monkeypatch, range(3))
    with pytest.raises(mw.InputError, match=r"Access is denied. They are in \.unfinished-"):
        run_folder.publish(write_a_run, "first", "")
    (kept,) = Path().glob(".unfinished-*")
    os.utime(kept, (0, 0))
    run_folder.publish(write_a_run, "second", "")
    assert (kept / "report.html").read_text() == "whole"


def test_an_unwritable_folder_is_tried_once_on_windows(monkeypatch):
    """There `os.access` knows nothing of permissions, so `tempfile` takes a refusal for a name that is taken."""
    tries = []

    def refuse(path, *_):
        tries.append(path)
        assert len(tries) == 1
        raise PermissionError(errno.EACCES, "Access is denied")

    with monkeypatch.context() as windows:
        windows.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt", "open": refuse}))
        windows.setattr(tempfile, "TemporaryFile", tempfile.NamedTemporaryFile)
        windows.setattr(os, "mkdir", refuse)
        with pytest.raises(mw.InputError, match="Cannot write to out: Access is denied"):
            run_folder.require_free("out")


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_refusal_just_after_the_workers_start_prints_no_traceback():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1)  # the pool's thread then gets no turn before the refusal
    try:
        for _ in range(4):
            in_a_process(os.getpid)
            with pytest.raises(mw.InputError), mw.workspace(jobs=1) as workspace:
                for _ in range(2):
                    workspace.processes.preload("json")
                raise mw.InputError
    finally:
        sys.setswitchinterval(interval)


def test_a_killed_worker_process_is_named():
    with pytest.raises(WorkerError, match="killed"):
        in_a_process(partial(os._exit, 1))


@posix
def test_a_cluster_gives_the_same_forecasts_though_a_worker_is_killed(monkeypatch):
    walks = [make_walk(SLOW.replace("150", "20"), random_bars(300), refit=10, seed=seed) for seed in range(2)]
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, mw.workspace(cluster=cluster.scheduler_address) as workspace:
        victims, put = list(workspace.client.run(os.getpid).values())[:1], workspace.store.put

        def put_and_kill(kind, *entry):
            put(kind, *entry)
            if kind == "fits" and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        monkeypatch.setattr(workspace.store, "put", put_and_kill)
        spread = run_walks(walks, workspace)
    assert not victims
    for there, here in zip(spread, run_walks(walks, mw.workspace(cache=False)), strict=True):
        pd.testing.assert_frame_equal(there.frame, here.frame, check_exact=True)


def test_a_mixed_cluster_names_what_differs_and_a_build_tag_is_no_difference():
    def install(library, release):
        from modewalk.core import fingerprint

        fingerprint.version = lambda name: release if name == library else version(name)

    cluster = LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, cluster.get_client() as client:
        client.run(install, "torch", version("torch").partition("+")[0] + "+cu128")
        mw.workspace(cluster=cluster.scheduler_address).close()
        for library in ("numpy", "arch"):
            client.run(install, library, "1.0")
            with pytest.raises(mw.InputError, match=rf"as {library} is 1.0 there and {version(library)} here\.$"):
                mw.workspace(cluster=cluster.scheduler_address)


def test_backtests_and_judging_are_shared_and_come_out_the_same_anywhere(monkeypatch):
    def run(workspace):
        prices = [replace(random_bars(700, seed), name=f"share {seed}") for seed in range(3)]
        report = mw.run(prices=prices, models=["ar:lookback=2"], market="cn-stock:hold=3", workspace=workspace)
        return report.summary, report.orders.to_csv()

    def not_here(*_):
        raise AssertionError

    alone = run(mw.workspace(jobs=1))
    monkeypatch.setattr("modewalk.app.pipeline.sharing.WORTH_SHARING", 0)
    monkeypatch.setattr("modewalk.app.pipeline.sharing.BATCH", 1000)
    for step in (
        "strategies.engine.follow",
        "reports.evaluation.assessing.run_tests",
        "reports.evaluation.rivals.compute_confidence_set",
    ):
        monkeypatch.setattr(f"modewalk.{step}", not_here)
    assert run(mw.workspace(jobs=2)) == alone
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, mw.workspace(cluster=cluster.scheduler_address) as workspace:
        assert run(workspace) == alone


def test_line_ends_are_no_difference_in_the_source():
    for name, source in {"unix": b"a = 1\n", "windows": b"a = 1\r\n", "edited": b"a = 2\n"}.items():
        Path(name).mkdir()
        Path(name, "code.py").write_bytes(source)
    unix, windows, edited = (source_hash(Path(name).absolute()) for name in ("unix", "windows", "edited"))
    assert unix == windows != edited


def test_the_verdict_comes_before_the_drawing(cli, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("modewalk.app.pipeline.report.draw", interrupt)
    status, printed, _ = cli("run", "--prices", write_prices(random_bars()), "--model", "elm", *QUICK)
    assert status != 0
    assert printed.startswith("Too little data: elm")


@posix
def test_a_reader_that_stops_reading_does_not_cost_the_run():
    arguments = ["run", "--prices", write_prices(random_bars()), "--model", "elm", "--out", "run", *QUICK]
    with subprocess.Popen([sys.executable, "-m", "modewalk", *arguments], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert summary_of("run")["results"]

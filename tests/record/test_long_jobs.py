"""Real MPI jobs that outlast their room for single calls, and that are watched."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from recording import RANKSCOPE, analyze, mpiexec, need, record, started, wait_until
from watcher import watching


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Its arguments are at the top of its source."""
    path = tmp_path_factory.mktemp("job") / "job"
    source = Path(__file__).parents[2] / "bench/live/job.c"
    subprocess.run([need("mpicc.openmpi"), "-o", path, source], check=True)
    return path


def test_a_default_recording_stays_small_and_its_counts_whole(job):
    record("-o", "out", "--no-tally", "--", *mpiexec("openmpi", 1), job, 2, 0)
    (path,) = Path("out").glob("*.rsrec")
    found = analyze("summary")
    calls = next(row["calls"] for row in found["tally"] if row["name"] == "MPI_Allreduce")
    assert calls > 100_000 and path.stat().st_size < 4_000_000
    assert found["job"][0]["time_ns"] == pytest.approx(2e9, rel=0.2) and found["warnings"] == []
    assert analyze("collectives")["collectives"][0]["calls"] == calls


def test_a_rank_that_turns_slow_past_the_cap_is_named_and_dated(job):
    flags = ["--trace", "--trace-limit", "16KiB"]
    record(
        "-o", "out", "--no-tally", *flags, "--", *mpiexec("openmpi", 2), job, 6, 1000, 1, 4, 6, 9
    )
    found = analyze("summary")
    finding = next(row for row in found["summary"] if row["kind"] == "slow-rank")
    assert (finding["rank"], finding["began"], finding["ended"]) == (1, True, False)
    assert finding["to_ns"] - finding["from_ns"] == pytest.approx(2e9, rel=0.4)
    query = "SELECT min(start_ns) AS first, max(start_ns) AS last FROM events WHERE rank = 0"
    (span,) = next(iter(analyze("sql", "-e", query).values()))
    assert span["last"] - span["first"] > 6e9


def test_a_stopped_rank_is_a_hang_and_watch_ends_with_the_job(job):
    command = [RANKSCOPE, "record", "-o", "out", "--no-tally", "--", *mpiexec("openmpi", 2)]
    with (
        started(*command, job, 90, 10_000),
        watching("out", "--wait=2s", "--linger=1s", "--interval=200ms") as watcher,
    ):
        watcher.until(lambda look: (look["to_ns"] or 0) - (look["from_ns"] or 0) > 5e8)
        pids = [row["pid"] for row in analyze("info")["ranks"]]
        os.kill(pids[1], signal.SIGSTOP)
        watcher.until_state("hung")
        assert [(alarm["kind"], alarm["rank"]) for alarm in watcher.alarms] == [("hang-absent", 1)]
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        watcher.until_state("dead")
        assert watcher.finish()[0] == 0


def test_a_pause_that_has_ended_before_is_no_hang(job):
    command = [RANKSCOPE, "record", "-o", "out", "--no-tally", "--", *mpiexec("openmpi", 2)]
    with started(*command, job, 8, 10_000, 0, 0, 0, 1, 1.5, 2):
        wait_until(lambda: len(list(Path("out").glob("*.rsrec"))) == 2)
        wait_until(lambda: (analyze("summary")["job"][0]["time_ns"] or 0) > 4.2e9)
        with watching("out", "--wait=700ms", "--interval=200ms") as watcher:
            watcher.until(lambda look: look["quiet_ns"] > 1e9)
            watcher.until_state("finished")
            assert [alarm for alarm in watcher.alarms if "hang" in alarm["kind"]] == []

"""`rankscope hang` on real MPI jobs, while they run and after they were killed."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from recording import (
    DOUBLE,
    FIXTURE,
    RANKSCOPE,
    analyze,
    built,
    calls,
    column,
    finish,
    mpiexec,
    run,
    started,
    wait_until,
)


def look(wait="20ms", path="out"):
    return analyze("hang", "--wait", wait, path=path)


def culprits(tables):
    return [row["rank"] for row in tables["hang"] if row["culprit"]]


def places(tables):
    return column(tables["places"], "place", "ranks")


def only_finding(tables, kind):
    (finding,) = tables["findings"]
    assert finding["kind"] == kind
    return finding["message"]


def glance():
    done = run(RANKSCOPE, "hang", "--format=json", "--wait=20ms", "out", status=None)
    return json.loads(done.stdout)["tables"] if done.returncode == 0 else None


@contextmanager
def job(abi, scenario, ranks, last_calls, env=None):
    """Yields the ranks' pids once each is in or past its call, and kills them afterwards."""

    def has_arrived():
        rows = (glance() or {}).get("hang", [])
        return [row["call"] or row["last_call"] for row in rows] == last_calls and rows

    command = [*mpiexec(abi, ranks), built(f"scenarios-{abi}"), scenario]
    # Open MPI's launcher otherwise lingers after a rank dies.
    env = {"OMPI_MCA_odls_base_sigkill_timeout": "0", **(env or {})}
    with started(RANKSCOPE, "record", "-o", "out", "--no-tally", "--", *command, env=env) as record:
        pids = [row["pid"] for row in wait_until(has_arrived)]
        launcher = int(Path(f"/proc/{pids[0]}/status").read_text().split("PPid:")[1].split()[0])
        try:
            yield pids
        finally:
            for sent in (signal.SIGSTOP, signal.SIGKILL):
                for pid in pids:
                    with suppress(ProcessLookupError):
                        os.kill(pid, sent)
        # Open MPI 4's launcher may deadlock if a rank dies in MPI_Finalize, also unrecorded.
        try:
            record.wait(timeout=5)
        except subprocess.TimeoutExpired:
            os.kill(launcher, signal.SIGKILL)
        finish(record, status=None)


def live_and_killed(*scenario):
    with job(*scenario):
        live = look()
    assert {row["process"] for row in live["activity"]} == {"running"}
    killed = look()
    assert {row["process"] for row in killed["activity"]} == {"dead"}
    assert not live["warnings"] and not killed["warnings"]
    return live, killed


def test_a_skipped_collective_is_a_mismatch(abi):
    calls = ["MPI_Allreduce", "MPI_Allreduce", "MPI_Finalize"]
    for tables in live_and_killed(abi, "skip-collective", 3, calls):
        assert culprits(tables) == [2]
        assert column(tables["hang"], "root", "rank") == {0: 2, 1: 2, 2: None}
        assert only_finding(tables, "hang-mismatch").startswith(
            "Collective #2 of MPI_COMM_WORLD is mismatched: rank 2 called MPI_Finalize, "
            "where ranks 0-1 called MPI_Allreduce."
        )


def test_a_receive_cycle_is_a_deadlock_and_its_bystander_is_cleared(abi):
    live, killed = live_and_killed(abi, "receive-cycle", 3, ["MPI_Recv", "MPI_Recv", "MPI_Barrier"])
    for tables in (live, killed):
        assert culprits(tables) == [0, 1]
        assert column(tables["hang"], "peer", "rank") == {0: 1, 1: 0, 2: None}
        assert only_finding(tables, "hang-deadlock").startswith(
            "Deadlock: ranks 0-1 wait for each other: rank 0 is in MPI_Recv from rank 1 with "
            "tag 7; rank 1 is in MPI_Recv from rank 0 with tag 7."
        )
    assert all(row["waited_ns"] >= 20e6 for row in live["hang"])
    assert all(row["waited_ns"] >= 20e6 for row in killed["hang"])
    assert live["findings"][0]["next"].startswith(f"gdb -p {live['hang'][0]['pid']} ")


def test_blame_follows_requests_polling_and_groups_to_a_sleeping_rank():
    calls = ["MPI_Waitall", "MPI_Test", "MPI_Barrier", "MPI_Send"]
    with job("openmpi", "chain", 4, calls):
        live = wait_until(lambda: (seen := look()) and seen["hang"][1]["call"] and seen)
    for tables in (live, look()):
        assert culprits(tables) == [3]
        assert [row["state"] for row in tables["hang"]] == ["in-call"] * 3 + ["outside"]
        assert [row["peer"] for row in tables["hang"]] == [1, 2, None, None]
        assert [row["root"] for row in tables["hang"]] == [3, 3, 3, None]
        assert "Rank 3 never arrived at MPI_Barrier #1 of group" in only_finding(
            tables, "hang-absent"
        )


def test_a_send_that_was_received_does_not_answer_the_next_receive():
    with job("openmpi", "halo", 4, ["MPI_Waitall"] * 3 + ["MPI_Allreduce"]):
        wait_until(lambda: calls()["MPI_Isend"] == 8)
        live = look("200ms")
    assert [row["root"] for row in live["hang"]] == [3, 3, 3, None]
    assert "Rank 3 never answered" in only_finding(live, "hang-absent")


def test_a_wrong_tag_is_certain_only_while_the_job_is_watched():
    live, killed = live_and_killed("openmpi", "wrong-tag", 2, ["MPI_Barrier", "MPI_Recv"])
    assert culprits(live) == [1]
    assert "been sent 1 message that it has not received" in only_finding(live, "hang-mismatch")
    assert culprits(killed) == []
    assert "Either that was under way, or the tag" in only_finding(killed, "hang-unclear")


def test_an_advancing_job_gets_no_blame_until_a_rank_is_stopped():
    with job("openmpi", "uneven", 2, ["MPI_Barrier"] * 2) as pids:
        tables = look("500ms")
        assert culprits(tables) == [] and tables["findings"] == []
        assert any(row["advanced"] for row in tables["activity"])

        os.kill(pids[1], signal.SIGSTOP)
        wait_until(lambda: "State:\tT" in Path(f"/proc/{pids[1]}/status").read_text())
        tables = wait_until(lambda: (seen := look())["findings"] and seen)
        assert culprits(tables) == [1]
        assert places(tables)["1"].startswith("stopped ")


def test_a_job_that_was_advancing_when_it_was_told_to_end():
    command = [*mpiexec("openmpi", 2), built("scenarios-openmpi"), "uneven"]
    with started(RANKSCOPE, "record", "-o", "out", "--no-tally", "--", *command) as record:
        wait_until(
            lambda: (
                min(r["calls"] for r in (glance() or {}).get("activity") or [{"calls": 0}]) > 100
            )
        )
        record.send_signal(signal.SIGTERM)
        finish(record, status=None)
    tables = look()
    assert culprits(tables) == [] and tables["findings"] == []


@pytest.mark.parametrize("is_each_recorded", [True, False])
def test_a_rank_that_died_of_a_signal(is_each_recorded):
    recorder, launcher = (
        [RANKSCOPE, "record", "-o", "out", "--no-tally", "--"],
        mpiexec("openmpi", 3),
    )
    start = launcher + recorder if is_each_recorded else recorder + launcher
    run(*start, built("scenarios-openmpi"), "crash", status=None)
    tables = look()
    assert culprits(tables) == [1]
    message = only_finding(tables, "hang-died" if is_each_recorded else "hang-absent")
    assert "signal 11 (Segmentation fault)" in message
    assert analyze("summary")["summary"][0]["message"] == message


def test_a_collective_file_call_waits_for_the_others():
    with job("openmpi", "skip-file-collective", 2, ["MPI_File_set_size", "MPI_File_write_at_all"]):
        tables = look()
    assert culprits(tables) == [1]
    assert "never arrived at MPI_File_set_size #2" in only_finding(tables, "hang-absent")


@pytest.mark.parametrize(("scenario", "blamed"), [("write-checkpoint", []), ("write-log", [0])])
def test_writing_a_checkpoint_is_progress_and_writing_a_log_is_not(scenario, blamed):
    command = [*mpiexec("openmpi", 2), built("scenarios-openmpi"), scenario]
    with started(RANKSCOPE, "record", "-o", "out", "--no-tally", "--", *command):
        wait_until(lambda: Path("data").exists() and "MPI_Barrier" in str(glance()))
        assert culprits(look("1s")) == blamed


IDLE_CALLS = (
    "cudaGetLastError cudaSetDevice cudaEventQuery cudaThreadExchangeStreamCaptureMode"
    " hipGetDevice hipStreamIsCapturing clGetEventInfo clFlush zeEventHostSynchronize"
    " zeFenceQueryStatus MPI_Comm_rank MPI_Iprobe MPI_Testall MPI_Wtime MPI_Initialized"
)
WORKING_CALLS = (
    "cudaLaunchKernel cudaStreamSynchronize hipMemcpyAsync clEnqueueNDRangeKernel clFinish"
    " zeCommandQueueExecuteCommandLists MPI_Barrier MPI_Waitall MPI_Probe ncclAllReduce"
)


@pytest.mark.parametrize(
    ("name", "advances"),
    [(name, False) for name in [*IDLE_CALLS.split(), "omp critical wait"]]
    + [(name, True) for name in [*WORKING_CALLS.split(), "omp parallel", "omp target launch"]],
)
def test_only_launches_copies_waits_and_communication_are_progress(name, advances):
    with started(RANKSCOPE, "record", "-o", "out", "--", *DOUBLE, f"repeat={name}") as process:
        process.stdout.readline()
        (row,) = look("1ms")["activity"]
    assert (row["progress"] > 0) == advances and row["calls"] > 0


def test_the_same_periodic_copy_twice_blames_nobody():
    env = {
        "RANKSCOPE_STAGE": "1",
        "RANKSCOPE_STAGE_MS": "300",
        "RANKSCOPE_STAGE_FOLDER": os.getcwd(),
    }
    with job("openmpi", "receive-cycle", 3, ["MPI_Recv", "MPI_Recv", "MPI_Barrier"], env):
        text = wait_until(
            lambda: (
                "not renewed" in (out := run(RANKSCOPE, "hang", "--wait=1ms", "out").stdout) and out
            )
        )
        assert "Deadlock" not in text
        assert culprits(wait_until(lambda: (seen := look("400ms"))["findings"] and seen)) == [0, 1]


def test_recordings_of_version_1():
    tables = look(path=FIXTURE / "hang")
    assert culprits(tables) == [0, 1, 2]
    assert places(tables)["2"] == "in MPI_Barrier #51 of MPI_COMM_WORLD"

    finished = run(RANKSCOPE, "hang", FIXTURE / "wildcards")
    assert finished.stdout.startswith("Nothing hangs") and not finished.stderr
    tables = look(path=FIXTURE / "wildcards")
    assert tables["findings"] == [] and places(tables) == {"0-1": "finished"}


def test_ranks_that_are_left_out_are_not_blamed():
    tables = analyze("hang", "--wait=1ms", "--ranks=0", path=FIXTURE / "hang")
    assert [(row["rank"], row["culprit"]) for row in tables["hang"]] == [(0, False)]
    assert "not among the inputs" in only_finding(tables, "hang-unclear")


def test_a_bad_wait_is_refused():
    assert "--wait takes a time" in run(RANKSCOPE, "hang", "--wait=soon", FIXTURE, status=2).stderr

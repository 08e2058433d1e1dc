"""`rankscope record`: launchers, folders, statuses and signals."""

import json
import os
import shutil
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import rsrec
from recording import (
    DOUBLE,
    LIBRARIES,
    RANKSCOPE,
    analyze,
    built,
    calls,
    column,
    finish,
    mpiexec,
    need,
    record,
    record_double,
    record_scenario,
    run,
    started,
    wait_until,
)


def test_inside_the_launcher_each_job_gets_one_folder_and_one_tally(abi):
    command = [RANKSCOPE, "record", "--format=json", "--", built(f"scenarios-{abi}"), "groups"]
    for folder in "rankscope-1", "rankscope-2":
        printed = json.loads(run(*mpiexec(abi, 4), *command).stdout)
        assert column(printed["tables"]["tally"], "calls", "name")["MPI_Allreduce"] == 40
        assert [one.rank for one in rsrec.read_folder(folder)] == [0, 1, 2, 3]
    assert sorted(os.listdir()) == ["rankscope-1", "rankscope-2"]


def test_outside_the_launcher_the_tally_is_printed_once(abi):
    done = record("--top=0", "--", *mpiexec(abi, 2), built(f"scenarios-{abi}"), "split")
    assert done.stdout.count("MPI_Finalize") == 1 and "\ntraffic\n" in done.stdout
    assert "recorded 2 processes" in done.stderr and "warning" not in done.stderr


def test_open_mpi_carries_the_recorder_to_other_nodes():
    # A test double of ssh: it runs the command here, with little more environment than a login.
    ssh = Path("ssh_double")
    ssh.write_text(f'#!/bin/sh\nshift\nexec env -i PATH="$PATH" TMPDIR={Path.cwd()} sh -c "$*"\n')
    ssh.chmod(0o755)
    remote = [
        "--host",
        "127.0.0.2:2",
        "--mca",
        "plm",
        "rsh",
        "--mca",
        "plm_rsh_agent",
        ssh.resolve(),
    ]
    launcher = [*mpiexec("openmpi", 2), *remote, "-x", "PATH"]
    record("-o", "out", "--trace", "--", *launcher, built("scenarios-openmpi"), "split")
    assert [bool(one.traces) for one in rsrec.read_folder("out")] == [True, True]


def test_open_mpis_other_way_to_pass_variables_still_works():
    listing = ["--mca", "mca_base_env_list", "WORD=kept"]
    done = record("--", *mpiexec("openmpi", 1), *listing, "printenv", "WORD")
    assert done.stdout == "kept\n"


def as_srun(rank, size):
    step = {"SLURM_JOB_ID": "77", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": str(size)}
    return {**step, "SLURM_PROCID": str(rank), "SLURM_NTASKS": str(size)}


def as_torchrun(rank, size):
    return {"TORCHELASTIC_RUN_ID": "none", "RANK": str(rank), "WORLD_SIZE": str(size)}


def as_torchrun_under_srun(rank, size):
    return {**as_srun(rank // 4, 2), **as_torchrun(rank, size)}


@pytest.mark.parametrize("variables", [as_srun, as_torchrun, as_torchrun_under_srun])
def test_launchers_known_by_their_variables(variables):
    """The launchers are test doubles: processes started here with those variables."""
    size = 7
    with ExitStack() as stack:
        ranks = [
            stack.enter_context(
                started(
                    RANKSCOPE, "record", "--", *DOUBLE, f"calls={n + 1}", env=variables(n, size)
                )
            )
            for n in range(size)
        ]
        outputs = [finish(rank).stdout for rank in ranks]
    assert sum("work" in output for output in outputs) == 1
    tally = analyze("tally", "--per-rank", path="rankscope-1")
    assert column(tally["tally"], "calls", "rank") == {n: n + 1 for n in range(size)}
    assert os.listdir() == ["rankscope-1"] and tally["warnings"] == []


def test_ranks_that_never_overlap_still_share_a_folder():
    outputs = [record_double("calls=1", env=as_srun(rank, 3)).stdout for rank in (2, 0, 1)]
    assert ["work" in output for output in outputs] == [False, False, True]
    assert calls() == {"work": 3}


def test_a_batch_script_is_no_rank():
    batch = {"SLURM_JOB_ID": "77", "SLURM_PROCID": "0", "SLURM_NTASKS": "4"}
    assert "work" in record_double("calls=1", env=batch).stdout


def test_a_launcher_started_from_a_slurm_step_is_the_whole_job():
    program = [*mpiexec("mpich", 2), built("scenarios-mpich"), "nothing"]
    assert "MPI_Finalize" in record("--", *program, env=as_srun(0, 4)).stdout


def test_traced_ranks():
    record_scenario("openmpi", "groups", 4, "--traced-ranks", "0,3-")
    assert [one.rank for one in rsrec.read_folder("out")] == [0, 3]
    assert analyze("tally")["warnings"] == []


def work_in(done):
    return column(
        json.loads(done.stdout.removeprefix("done\n"))["tables"]["tally"], "calls", "name"
    )


@pytest.mark.parametrize("keep_marks", [True, False])
def test_a_second_run_lies_beside_the_first_and_has_its_own_tally(keep_marks):
    assert "as a new run" not in record_double("calls=3").stderr
    (first,) = Path("out").glob("*.rsrec")
    before = first.read_bytes()
    if not keep_marks:
        shutil.rmtree("out/.rankscope")
    assert "no call was recorded" in record("-o", "out", "true").stderr
    done = record_double("calls=4", flags=["--format=json"])
    assert "recording into out, as a new run" in done.stderr
    assert work_in(done) == {"work": 4}
    assert first.read_bytes() == before and len(rsrec.read_folder("out")) == 2
    assert not any("earlier" in warning for warning in analyze("tally")["warnings"])


@pytest.mark.parametrize(
    ("variables", "size", "restart"),
    [(as_torchrun, 2, {}), (as_torchrun, 3, {}), (as_srun, 2, {"SLURM_RESTART_COUNT": "1"})],
)
def test_a_restarted_job_starts_and_reports_its_last_attempt(variables, size, restart):
    """In the first attempt rank 0 fails, and rank 1 is killed together with its `record`."""
    record_double("calls=100", "exit=1", env=variables(0, 2), status=1)
    command = [
        RANKSCOPE,
        "record",
        "-o",
        "out",
        "--",
        *DOUBLE,
        "calls=100",
        "sleep=1",
        "sleep=60000",
    ]
    with started(*command, env=variables(1, 2)) as process:
        process.stdout.readline()
    ranks = [
        record_double("calls=4", flags=["--format=json"], env=variables(rank, size) | restart)
        for rank in range(size)
    ]
    assert work_in(ranks[-1]) == {"work": 4 * size}
    assert len(rsrec.read_folder("out")) == 2 + size


def test_a_run_without_calls_says_why_and_leaves_nothing():
    done = record("--", "sh", "-c", "exit 5", status=5)
    assert "no call was recorded" in done.stderr and "LD_PRELOAD" in done.stderr
    assert os.listdir() == []


def test_a_static_program_is_named_as_the_cause():
    Path("empty.c").write_text("int main(void) { return 0; }\n")
    if run(need("cc"), "-static", "empty.c", "-o", "empty", status=None).returncode:
        pytest.skip("cannot link statically")
    assert "./empty is linked statically" in record("--", "./empty").stderr


def test_a_program_built_with_address_sanitizer_still_starts():
    Path("empty.c").write_text("int main(void) { return 4; }\n")
    if run(need("cc"), "-fsanitize=address", "empty.c", "-o", "empty", status=None).returncode:
        pytest.skip("cannot build with AddressSanitizer")
    record("--", "./empty", status=4)


def test_a_program_that_cannot_be_started():
    assert "cannot run absent: No such file" in record("--", "absent", status=127).stderr
    assert "Permission denied" in record("--", "/", status=126).stderr
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a program"),
        (["-b", "cobol", "true"], "there is no back end 'cobol'; this build has "),
        (["--traced-ranks", "x", "true"], "--traced-ranks: 'x' is not a number or a range"),
        (["--trace-limit", "12", "true"], "'12' is not a size of 4KiB or more"),
        (["--trace-limit", "lots", "true"], "'lots' is not a size"),
        (["--format", "xml", "true"], "xml"),
    ],
)
def test_wrong_usage_starts_nothing(arguments, message):
    assert message in record(*arguments, status=2).stderr
    assert os.listdir() == []


def test_an_installed_copy_with_a_blank_in_its_path():
    Path("my tools/bin").mkdir(parents=True)
    program = shutil.copy(RANKSCOPE, "my tools/bin")
    assert "libraries are missing" in run(program, "record", "true", status=1).stderr
    shutil.copytree(LIBRARIES, "my tools/lib/rankscope")
    scenario = [*mpiexec("openmpi", 1), built("scenarios-openmpi"), "nothing"]
    run(program, "record", "-o", "deep/my run", "--", *scenario)
    assert calls("deep/my run") == {"MPI_Init_thread": 1, "MPI_Finalize": 1}


# Real-time signals queue, so a signal that came twice would be seen twice.
LISTENER = """if True:
    import os, signal
    wanted = {signal.SIGRTMIN, signal.SIGRTMIN + 1}
    signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
    signal.alarm(60)
    print(os.getpid(), flush=True)
    count = 0
    while signal.sigwait(wanted) == signal.SIGRTMIN:
        count += 1
    raise SystemExit(count)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(send):
    with started(RANKSCOPE, "record", "--", sys.executable, "-c", LISTENER) as process:
        process.stdout.readline()
        send(process.pid, signal.SIGRTMIN)
        os.kill(process.pid, signal.SIGRTMIN + 1)
        finish(process, status=1)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_fatal_signal_ends_both(number):
    with started(RANKSCOPE, "record", "--", sys.executable, "-c", LISTENER) as process:
        process.stdout.readline()
        process.send_signal(number)
        finish(process, status=-number)  # returns once no process holds the pipes


def test_the_program_inherits_our_signal_state_and_no_descriptor():
    def ignore_and_block():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})

    for probe in ["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]:
        alone = run(*probe, preexec_fn=ignore_and_block).stdout
        assert record("--", *probe, preexec_fn=ignore_and_block).stdout == alone


def hanging_ranks():
    """The three ranks once each is inside its last call, else None."""
    try:
        ranks = rsrec.read_folder("out")
    except Exception:  # a file is still being made
        return None
    inside = [one.names.get(call.name) for one in ranks if (call := rsrec.open_call(one))]
    waiting = inside == ["MPI_Recv", "MPI_Waitall", "MPI_Barrier"]
    return ranks if waiting and all(r.waited_ticks for r in ranks[1].requests) else None


def test_a_hung_job_can_be_read_and_is_whole_after_every_rank_is_killed(abi):
    command = [RANKSCOPE, "record", "-o", "out", "--", built(f"scenarios-{abi}"), "hang"]
    with started(*mpiexec(abi, 3), *command) as job:
        ranks = wait_until(hanging_ranks)
        assert calls()["MPI_Allreduce"] == 150
        for rank in ranks:
            os.kill(rank.pid, signal.SIGSTOP)  # or the launcher might end it first
        for rank in ranks:
            os.kill(rank.pid, signal.SIGKILL)
        finish(job, status=None)

    tally = analyze("tally")
    assert column(tally["tally"], "bytes", "name")["MPI_Allreduce"] == 150 * 16
    assert sum("inside MPI_Barrier" in warning for warning in tally["warnings"]) == 1
    receiver, waiter, last = rsrec.read_folder("out")
    assert (rsrec.open_call(receiver).peer, rsrec.open_call(receiver).tag) == (1, 11)
    assert sorted((r.peer, r.tag, r.waited_ticks) for r in waiter.requests) == [
        (rsrec.ANY, 13, rsrec.open_call(waiter).start_ticks),
        (2, 12, rsrec.open_call(waiter).start_ticks),
    ]
    assert [one.groups[0].collectives for one in (receiver, waiter, last)] == [50, 50, 51]
    assert rsrec.recent_collectives(last, last.groups[0])[51] == ("MPI_Barrier", 0, False)
    assert not any(one.flags & (rsrec.EXITED | rsrec.FINALIZED) for one in (receiver, waiter, last))

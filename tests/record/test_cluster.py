"""Recording and analysing on several hosts, and under a real Slurm."""

import json
from glob import glob
from pathlib import Path

import pytest
from cluster import HOSTS, Hosts, Slurm, running
from places import build, line_of, site
from recording import RANKSCOPE, analyze, column, need, run, wait_until

RECORD = [RANKSCOPE, "record", "-o", "out", "--no-tally", "--trace", "--"]


@pytest.fixture
def hosts():
    with running(Hosts) as made:
        yield made


@pytest.fixture(scope="module")
def slurm():
    with running(Slurm) as made:
        yield made


def launch(abi="openmpi", names=tuple(HOSTS)):
    option = "-H" if abi == "openmpi" else "-hosts"
    return [need(f"mpiexec.{abi}"), option, ",".join(names), "-n", len(names)]


def hosts_of_ranks():
    return column(analyze("breakdown")["breakdown"], "host", "rank")


def assert_whole(ranks):
    found = analyze("tally", "--by", "site", "--name", "MPI_Barrier")
    expected = {line_of("FIRST"): 10 * ranks, line_of("SECOND"): 5 * ranks}
    assert column(found["tally"], "calls", "line") == expected and found["warnings"] == []


@pytest.mark.parametrize("place", ["outside", "inside"])
def test_every_host_is_recorded(hosts, place):
    words = [*RECORD, *launch()] if place == "outside" else [*launch(), *RECORD]
    hosts.on("alpha", *words, build(), "sites")
    assert hosts_of_ranks() == dict(enumerate(HOSTS))
    assert_whole(3)


def test_a_throttled_link_names_its_host(hosts):
    throttle = ["tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "8mbit", "burst", "8k"]
    if hosts.on("beta", *throttle, "latency", "2s", status=None).returncode:
        pytest.skip("this kernel cannot throttle a link")
    hosts.on("alpha", *launch(), *RECORD, build(), "all-pairs", 6)
    [finding] = [row for row in analyze("summary")["summary"] if row["cause"] == "slow link"]
    assert finding["ranks"] == "1" and finding["gain_ratio"] > 0.3


def test_a_shifted_clock_changes_no_wait(hosts):
    library = glob("/usr/lib/*/faketime/libfaketimeMT.so.1") or pytest.skip("no libfaketime")
    shift = f"LD_PRELOAD={library[0]} FAKETIME=+2 FAKETIME_DONT_FAKE_MONOTONIC=1"
    (hosts.folder / "beta.env").write_text(shift)
    hosts.on("alpha", *launch(names=["alpha", "beta"]), *RECORD, build(), "waits")
    found = analyze("collectives")
    assert found["clocks"][1]["offset_ns"] == pytest.approx(2e9, abs=10e6)
    first = found["waits"][0]
    assert first["late_site"] == site("waits", "POSTS")
    assert first["wait_ns"] == pytest.approx(600e6, rel=0.2)


def test_analysing_over_hosts_gives_the_same_answer(hosts):
    hosts.on("alpha", *launch(), *RECORD, build(), "amdahl", 3)
    # Open MPI leaks, from modules that it has unloaded by then.
    without_leaks = ["env", "ASAN_OPTIONS=detect_leaks=0"]
    for command in (["summary"], ["collectives"], ["tally", "--by", "site"]):
        words = [RANKSCOPE, *command, "--format=json", "out"]
        spread = hosts.on("alpha", *launch(), *without_leaks, *words, "--mpi").stdout
        assert json.loads(spread)["tables"] == json.loads(run(*words).stdout)["tables"]


@pytest.mark.parametrize("place", ["outside", "inside"])
def test_srun_is_recorded(slurm, place):
    srun = ["srun", "--mpi=pmix", "-N2", "--ntasks-per-node=2"]
    slurm.run(*([*RECORD, *srun] if place == "outside" else [*srun, *RECORD]), build(), "sites")
    assert hosts_of_ranks() == {0: "n1", 1: "n1", 2: "n2", 3: "n2"}
    assert_whole(4)


def test_a_cancelled_job_still_says_where_it_was(slurm):
    words = ["srun", "--mpi=pmix", *RECORD, build(), "hangs"]
    Path("job.sh").write_text("#!/bin/sh\n" + " ".join(map(str, words)) + "\n")
    job = slurm.run("sbatch", "--parsable", "-N2", "-n2", "job.sh").stdout.strip()

    def is_at_its_line():
        done = run(RANKSCOPE, "hang", "--table=hang", "--format=csv", "out", status=None)
        return site("hangs", "HANGS") in done.stdout

    wait_until(is_at_its_line)
    slurm.run("scancel", job)
    wait_until(lambda: slurm.run("squeue", "-h").stdout == "")
    assert is_at_its_line()
    assert column(analyze("tally")["tally"], "calls", "name")["MPI_Init"] == 2

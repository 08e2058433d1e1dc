"""Call sites and samples, from the recorder to the tables."""

import os
import shutil
from pathlib import Path

import pytest
from places import SOURCE, build, line_of, record_places, site
from recording import (
    FIXTURE,
    RANKSCOPE,
    analyze,
    built,
    calls,
    column,
    mpiexec,
    need,
    record,
    run,
    started,
    wait_until,
)


def by_site(*options, name=None):
    rows = analyze("tally", "--by", "site", *options)["tally"]
    return [row for row in rows if name in (None, row["name"])]


def barrier_lines():
    return column(by_site(name="MPI_Barrier"), "calls", "line")


BARRIERS = {line_of("FIRST"): 20, line_of("SECOND"): 10}


def test_each_call_has_its_line_and_the_sites_add_up(abi):
    record_places("sites", abi=abi)
    assert barrier_lines() == BARRIERS
    [halo] = by_site(name="MPI_Sendrecv")
    assert (halo["site"], halo["file"]) == (site("exchange", "HALO"), str(SOURCE))
    assert (halo["function"], halo["calls"], halo["bytes"]) == ("exchange", 40, 2 * 20 * 1100)
    assert sum(row["calls"] for row in by_site()) == sum(calls().values())


@pytest.mark.parametrize("flags", [["-no-pie"], ["-O0"], ["-gdwarf-4", "-gz"]])
def test_lines_do_not_depend_on_how_it_was_built(flags):
    build(*flags)
    record_places("sites")
    assert barrier_lines() == BARRIERS


def test_lines_of_a_program_built_with_clang():
    build(env={"OMPI_CC": need("clang")})
    record_places("sites")
    assert barrier_lines() == BARRIERS


def test_depth_tells_the_callers_of_one_line_apart():
    record_places("sites", "--depth", "2")
    halo = site("exchange", "HALO")
    assert column(by_site(name="MPI_Sendrecv"), "bytes", "site") == {
        f"{halo} < {site('sites', 'SMALL')}": 2 * 20 * 100,
        f"{halo} < {site('sites', 'LARGE')}": 2 * 20 * 1000,
    }


def test_a_stripped_program_gives_offsets_that_addr2line_takes():
    shutil.copy(build(), "whole")
    run(need("strip"), "places")
    record_places("sites")
    [halo] = by_site(name="MPI_Sendrecv")
    assert (halo["function"], halo["line"]) == (None, None)
    assert halo["site"] == f"places+{halo['offset']:#x}"
    place = run(need("addr2line"), "-e", "whole", hex(halo["offset"])).stdout
    assert place.split()[0] == f"{SOURCE}:{line_of('HALO')}"


def test_debug_information_beside_the_program_counts_only_if_it_is_its_own():
    run(need("objcopy"), "--only-keep-debug", build(), "places.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=places.debug", "places")
    record_places("sites")
    assert barrier_lines() == BARRIERS
    run(need("mpicc.openmpi"), "-g", "-w", SOURCE, "-o", "places.debug")
    assert {row["line"] for row in by_site(name="MPI_Barrier")} == {None}


@pytest.mark.parametrize("linking", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("fate", ["rebuilt", "removed", "a pipe"])
def test_a_program_that_is_no_longer_what_ran_gives_no_line(fate, linking):
    program = build(linking)
    record_places("sites")
    assert barrier_lines() == BARRIERS
    program.unlink()
    if fate == "rebuilt":
        build(linking, "-O0")
    elif fate == "a pipe":
        os.mkfifo(program)
    found = analyze("tally", "--by", "site")
    own = [row for row in found["tally"] if row["module"] == str(program)]
    assert len(own) >= 3 and {(row["function"], row["line"]) for row in own} == {(None, None)}
    cause = "has changed since it ran" if fate == "rebuilt" else "cannot be read here"
    assert set(found["warnings"]) == {f"places in {program} have only offsets: it {cause}"}


@pytest.mark.parametrize("binding", [1, 2, 3])
def test_fortran_sites_are_in_the_program(abi, binding):
    program = built(f"bindings-{binding}-{abi}")
    record("-o", "out", "--", *mpiexec(abi, 2), program)
    assert {row["module"] for row in by_site()} == {str(program)}


PYTHON = """\
from mpi4py import MPI
import time

def meet():
    MPI.COMM_WORLD.Barrier()

def spin():
    end = time.thread_time() + 0.4
    while time.thread_time() < end:
        sum(range(10000))

for turn in range(3):
    meet()
    MPI.COMM_WORLD.Barrier()
spin()
"""


def test_python_has_its_own_lines_and_functions():
    if run("/usr/bin/python3", "-c", "import mpi4py", status=None).returncode:
        pytest.skip("mpi4py is not installed")
    Path("job.py").write_text(PYTHON)
    record("-o", "out", "--sample", "--", *mpiexec("openmpi", 2), "/usr/bin/python3", "job.py")
    barriers = column(by_site(name="MPI_Barrier"), "calls", "site")
    assert barriers == {"meet (job.py:5)": 6, "<module> (job.py:14)": 6}
    busiest = analyze("tally", "--domain", "sample")["tally"][0]
    assert busiest["name"] == "spin" and busiest["total_ns"] == pytest.approx(0.8e9, rel=0.25)


def test_samples_give_each_functions_processor_time():
    record_places("uneven", "--sample")
    rows = analyze("tally", "--domain", "sample", "--per-rank")["tally"]
    times = column(rows, "total_ns", "rank", "name")
    assert times[1, "forces"] == pytest.approx(800e6, rel=0.2)
    assert times[0, "integrate"] == pytest.approx(200e6, rel=0.4)
    assert by_site("--domain", "sample")[0]["site"] == site("forces", "FORCES")


def test_sampling_interrupts_no_system_call():
    record_places("sleeps", "--sample", ranks=1, turns=3000)
    assert analyze("tally", "--domain", "sample")["tally"][0]["calls"] > 40


def test_no_signal_is_left_pending_and_the_recorder_has_no_samples():
    record("-o", "out", "--no-tally", "--sample", "--", build(abi="mpich"), "masks")
    rows = by_site("--domain", "sample")
    assert rows[0]["name"] == "forces"
    assert not [row for row in rows if "librankscope" in str(row["module"])]


def test_hang_says_where_the_call_is():
    command = [RANKSCOPE, "record", "-o", "out", "--", *mpiexec("openmpi", 2), build(), "hangs"]

    def origins():
        done = run(RANKSCOPE, "hang", "--table=hang", "--format=csv", "out", status=None)
        return site("hangs", "HANGS") in done.stdout

    with started(*command) as job:
        assert wait_until(origins)
        job.terminate()
        job.wait(30)


def test_a_recording_of_version_1_has_its_calls_without_sites():
    rows = analyze("tally", "--by", "site", path=FIXTURE)["tally"]
    assert {row["site"] for row in rows} == {None}
    plain = analyze("tally", "--domain", "api", path=FIXTURE)["tally"]
    assert column(rows, "total_ns", "name") == column(plain, "total_ns", "name") != {}

"""The OpenMP back end: on LLVM's runtime, and for offloading on a test double."""

import re
import signal
from pathlib import Path

import pytest
from recording import cells, need, run, traffic
from runtimes import HIP_DOUBLE, built, details, iprof, record_command, tally, warnings

SLEEPING = {"KMP_BLOCKTIME": "0"}


def record_scenario(name, *flags, **options):
    return record_command([built("omp_scenarios"), name], *flags, **SLEEPING, **options)


def test_constructs_on_four_threads():
    record_scenario("constructs", "--trace")
    assert tally("calls", "api") == {
        "omp parallel": 10,
        "omp for": 40,
        "omp barrier": 80,
        "omp critical wait": 1000,
        "omp lock wait": 40,
    }
    assert iprof("-t", "-r", "out").count("lttng_ust_ompt:omp barrier_exit") == 80
    assert warnings() == []


def test_serial_code_is_not_a_workers_wait():
    record_scenario("imbalance")
    region_ns = tally("total_ns", "api")["omp parallel"]
    assert 3 * 29 * 10**6 <= tally("total_ns", "api")["omp barrier"] <= 4 * region_ns
    assert tally("max_ns", "api")["omp barrier"] <= region_ns


def test_nor_is_it_the_wait_of_a_team():
    record_scenario("teams")
    longest = tally("max_ns", "api")
    assert longest["omp barrier"] <= longest["omp teams"]
    assert tally("calls", "api")["omp parallel"] == 2


def test_llvms_runtime_can_be_preloaded_in_place_of_the_compilers():
    command = [built("omp_scenarios_own_runtime"), "constructs"]
    record_command(
        ["sh", "-c", 'LD_PRELOAD=libomp.so.5:$LD_PRELOAD "$@"', "-", *command], **SLEEPING
    )
    assert tally("calls", "api")["omp parallel"] == 10


def test_tasks():
    record_scenario("tasks")
    calls = tally("calls", "api")
    assert (calls["omp task"], calls["omp taskwait"]) == (464, 232)


def test_constructs_without_an_end_do_not_pile_up():
    record_scenario("unended")
    calls = tally("calls", "api")
    assert (calls["omp parallel"], calls["omp barrier"], calls["omp lock wait"]) == (1, 2, 1)
    assert warnings() == []


def test_nested_regions_from_several_threads():
    record_scenario("nested")
    assert tally("calls", "api")["omp parallel"] == 12


def test_details_name_the_place_in_the_program():
    record_scenario("constructs", "-k")
    (place,) = [place for name, place in details("calls") if name == "omp critical wait"]
    program, offset = place.split("+")
    line = run(need("addr2line"), "-e", built(program), offset).stdout
    path, number = re.match(r"(.*):(\d+)", line).groups()
    assert "omp critical" in Path(path).read_text().splitlines()[int(number) - 1]


def test_a_kill_leaves_no_construct_as_the_open_call():
    record_scenario("killed", status=-signal.SIGKILL)
    assert tally("calls", "api")["omp parallel"] == 10
    assert ["was inside" in text for text in warnings()] == [False]


# ---- Offloading ----


def test_target_regions_and_their_bytes():
    record_command([built("omp_offload_double")])
    assert tally("calls", "api") == {
        "omp target": 4,
        "omp target alloc": 4,
        "omp target launch": 4,
        "omp target copy to": 4,
        "omp target copy from": 8,
    }
    assert cells("explicit") == {
        ("host", "gpu0"): (2000, 2),
        ("host", "gpu1"): (2000, 2),
        ("gpu0", "host"): (20, 2),
        ("gpu1", "host"): (20, 2),
        ("gpu0", "gpu1"): (6, 2),
        ("gpu1", "gpu0"): (6, 2),
    }


def test_a_copy_that_the_runtime_beneath_records_is_in_the_matrix_once():
    record_command([built("omp_offload_double"), "hip", built(HIP_DOUBLE)], "--no-device-time")
    assert sum(
        size for (source, _), (size, _) in cells("explicit").items() if source == "host"
    ) == (4000)
    sizes = traffic("name", "direction")
    assert sizes["omp target copy to", "other"] == sizes["hipMemcpy(M2D)", "host to unknown"]


@pytest.mark.parametrize("mode", ["old", "mute"])
def test_a_runtime_without_the_interface_runs_unrecorded(mode):
    done = record_command([built("omp_offload_double"), mode])
    assert done.stderr.count("so OpenMP is not recorded") == 1


def test_iprof_puts_openmp_above_the_runtime_beneath():
    command = ["--", built("omp_offload_double"), "hip", built(HIP_DOUBLE)]
    assert re.findall(r"(?m)^(.*?) \| 1 Hostnames", iprof("--no-profile", *command)) == [
        "BACKEND_OMP",
        "BACKEND_HIP",
        "Explicit memory traffic (BACKEND_OMP)",
        "Explicit memory traffic (BACKEND_HIP)",
    ]
    assert "BACKEND_HIP" not in iprof("-b", "omp", *command)

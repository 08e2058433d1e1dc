"""breakdown, against its definitions."""

import random

import pytest
from harness import pick, result, rows, run
from traces import (
    ALL_REDUCE,
    SEND_RECV,
    annotation,
    copy,
    kernel,
    launch,
    op,
    step,
    times_us,
    write,
)


@pytest.mark.parametrize("seed", range(15))
def test_random_traces_equal_a_count_of_microseconds(tmp_path, seed):
    rng = random.Random(seed)
    covered = {"gemm": set(), ALL_REDUCE: set(), "Memcpy DtoD": set()}
    events = []
    for _ in range(rng.randint(1, 60)):
        name, start, dur = rng.choice(list(covered)), rng.randint(1, 2000), rng.randint(1, 80)
        covered[name] |= set(range(start, start + dur))
        make = copy if name.startswith("Memcpy") else kernel
        events.append(make(name, start, dur, stream=rng.randint(1, 3)))
    compute, comm, memory = covered.values()
    busy = compute | comm | memory
    span = max(busy) + 1 - min(busy)
    parts = (compute, comm, compute & comm, comm - compute, memory - compute - comm)
    assert times_us(write(tmp_path / "t.json", events)) == [
        (span, *map(len, parts), span - len(busy))
    ]


def test_each_device_has_a_row(tmp_path):
    events = [
        kernel("a", 10, 5, device=3),
        kernel("a", 100, 20, device=1),
        kernel("a", 20, 5, device=3),
    ]
    table = rows("breakdown", write(tmp_path / "t.json", events, rank=2, host_name="n1"))
    assert pick(table, "rank", "device", "span_ns", "host") == [
        (2, 1, 20000, "n1"),
        (2, 3, 15000, "n1"),
    ]


def stepped(tmp_path):
    events = [step(7, 100, 100), step(8, 200, 100), launch(190, 1), launch(210, 2)]
    kernels = [kernel("late", 250, 10, correlation=1), kernel("b", 260, 30, correlation=2)]
    return write(tmp_path / "t.json", [*events, *kernels, kernel("early", 110, 5, correlation=99)])


def test_a_kernel_belongs_to_the_step_that_launched_it(tmp_path):
    table = rows("breakdown", stepped(tmp_path), "--per-step")
    assert pick(table, "step", "compute_ns") == [(7, 10000), (8, 30000), (None, 5000)]


def test_steps_can_be_chosen(tmp_path):
    assert times_us(stepped(tmp_path), "--steps", "8-") == [(30, 30, 0, 0, 0, 0, 0)]
    table = rows("tally", stepped(tmp_path), "--steps", "7", "--domain", "kernel")
    assert pick(table, "name") == ["late"]
    assert (
        "the steps go from 7 to 8"
        in run("tally", stepped(tmp_path), "--steps", "1", status=1).stderr
    )


def test_without_launches_steps_go_by_time_and_say_so(tmp_path):
    trace = write(tmp_path / "t.json", [step(1, 100, 100), kernel("a", 150, 5)])
    found = result("breakdown", trace, "--per-step")
    assert pick(found["tables"]["breakdown"], "step") == [1]
    assert "No launch calls" in found["notes"][0]


def test_stage_time_leaves_out_only_the_receiving_that_blocks(tmp_path):
    events = [
        annotation("nccl:recv 1<-0", 5, 3),
        launch(6, 1),
        kernel(SEND_RECV, 10, 50, 20, correlation=1),
        kernel("gemm", 40, 60),
        kernel(SEND_RECV, 100, 10, 21, args={"Collective name": "send"}),
    ]
    assert pick(rows("breakdown", write(tmp_path / "t.json", events)), "span_ns", "stage_ns") == [
        (100000, 70000)
    ]


def test_stage_time_is_unknown_if_a_kernel_may_be_a_receive(tmp_path):
    events = [kernel(SEND_RECV, 10, 50, 20), kernel("gemm", 60, 50)]
    found = result("breakdown", write(tmp_path / "t.json", events))
    assert pick(found["tables"]["breakdown"], "stage_ns") == [None]
    assert "Stage time is unknown on rank 0" in found["notes"][0]

    events.append(kernel(SEND_RECV, 110, 10, 20, args={"Collective name": "all_to_allv"}))
    assert pick(rows("breakdown", write(tmp_path / "t.json", events)), "stage_ns") == [110000]


def test_a_rank_without_devices_is_measured_on_the_host(tmp_path):
    events = [
        step(1, 100, 100),
        op("c10d::recv_", 100, 2),
        annotation("gloo:recv", 101, 29),
        op("aten::linear", 130, 40),
        op("aten::addmm", 135, 30),
        annotation("gloo:all_reduce", 160, 30, tid=2),
    ]
    trace = write(tmp_path / "t.json", events)
    assert times_us(trace) == [(100, 40, 60, 10, 50, 0, 10)]
    assert pick(rows("breakdown", trace), "stage_ns") == [71000]
    # Recordings, operation logs and Nsight files get this note too, so it names no profiler.
    assert result("breakdown", trace)["notes"] == [
        "No device events on rank 0: measured on the host, where comm is time in communication "
        "calls."
    ]


def test_unknown_is_not_zero(tmp_path):
    assert times_us(write(tmp_path / "none.json", [])) == [(None,) * 7]
    only_calls = write(tmp_path / "calls.json", [launch(5, 1)])
    assert pick(rows("breakdown", only_calls), "span_ns", "compute_ns", "idle_ns") == [
        (1000, None, None)
    ]


def test_users_can_name_communication_kernels(tmp_path):
    trace = write(tmp_path / "t.json", [kernel("my_Exchange_v2", 10, 5), kernel("halo_3", 20, 7)])
    assert pick(rows("breakdown", trace), "comm_ns") == [0]
    assert pick(rows("breakdown", trace, "--comm-kernel", "exchange"), "comm_ns") == [5000]
    env = {"RANKSCOPE_COMM_KERNELS": "exchange, halo_?"}
    assert pick(rows("breakdown", trace, env=env), "comm_ns", "stage_ns") == [(12000, 17000)]


def test_steps_that_are_not_chosen_are_not_idle_time(tmp_path):
    events = []
    for number in range(1, 5):
        start = 100 * number
        events += [
            step(number, start, 99),
            launch(start + 1, number),
            kernel("k", start + 150, 60, correlation=number),
        ]
    trace = write(tmp_path / "t.json", events)
    assert times_us(trace, "--steps", "1,3-4") == [(220, 180, 0, 0, 0, 0, 40)]


def test_waiting_for_a_functional_collective_is_not_computing(tmp_path):
    events = [
        op("aten::mm", 10, 10),
        op("_c10d_functional::wait_tensor", 20, 90),
        annotation("gloo:all_reduce", 20, 90, tid=2),
    ]
    assert times_us(write(tmp_path / "t.json", events)) == [(100, 10, 90, 0, 90, 0, 0)]

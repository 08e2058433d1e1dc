"""Steps, matches, clocks, waits and dependencies, where an input makes them hard to see."""

import shutil

import pytest
from harness import ROOT, pick, rows, tables
from launch_traces import call, launched
from rounds import gemm, write_rounds
from simulator import simulate
from traces import ALL_REDUCE, SEND_RECV, annotation, event, kernel, launch, op, step, write

MS = 1_000_000


def job_row(*arguments):
    return tables("summary", *arguments)["job"][0]


def write_log(path, steps):
    lines = ["rank,step,op,group,start_ms,duration_ms"]
    for number, start in steps:
        for rank in range(2):
            lines += [
                f"{rank},{number},compute,,{start},99",
                f"{rank},{number},all_reduce,all,{start + 99},1",
            ]
    path.write_text("\n".join(lines) + "\n")
    return path


def test_step_numbers_that_repeat(tmp_path):
    job = write_rounds(tmp_path, 2, 8, lambda *_: [gemm(9990)], number_of=lambda index: index % 4)
    assert pick([job_row(job)], "steps", "step_ns") == [(8, 10 * MS)]


def test_a_log_that_restarts_from_a_checkpoint(tmp_path):
    steps = [(n, 100 * n) for n in range(6)] + [(n, 60_000 + 100 * n) for n in range(3, 8)]
    found = tables("summary", write_log(tmp_path / "log.csv", steps))
    assert pick(found["job"], "steps", "step_ns") == [(11, 100 * MS)] and found["summary"] == []


def test_a_copy_of_a_log_is_no_more_of_the_run(tmp_path):
    log = write_log(tmp_path / "log.csv", [(n, 100 * n) for n in range(4)])
    shutil.copy(log, tmp_path / "log (1).csv")
    assert rows("tally", tmp_path) == rows("tally", log)


def test_any_number_of_groups_without_a_name(tmp_path):
    for rank in range(40):
        events = []
        for number in range(8):
            start, group = 1 + 50_000 * number, rank // 2
            late = 1000 + 900 * group + 137 * (number * (group + 3) % 7)
            own = late - 400 * (rank % 2)
            events += [
                step(number, start, 50_000),
                kernel("gemm", start, own),
                kernel("ncclDevKernel_AllReduce", start + own, late - own + 50, stream=20),
            ]
        write(tmp_path / f"{rank}.json", events, rank=rank, world=40)
    assert pick(rows("collectives", tmp_path), "matched") == [8] * 40


def test_captures_that_begin_while_the_device_is_steps_behind(tmp_path):
    """Both hosts are two steps ahead. Rank 1's capture begins a step later than rank 0's."""
    for rank in range(2):
        events = []
        for number in range(8):
            start, asked = 30_000 + 10_000 * number, 10_000 + 10_000 * number
            correlation = 2 * number + 1
            events += [step(number, asked, 10_000)] * (number >= 2 + rank)
            events += [launch(asked + 1, correlation), launch(asked + 5, correlation + 1)] * (
                number >= 2 + rank
            )
            events += [
                kernel("gemm", start, 9000 + 100 * rank, correlation=correlation),
                kernel(
                    ALL_REDUCE,
                    start + 9000 + 100 * rank,
                    1000 - 100 * rank,
                    20,
                    correlation=correlation + 1,
                ),
            ] * (number >= rank)
        write(tmp_path / f"{rank}.json", events, rank=rank, world=2)
    assert pick(rows("collectives", tmp_path), "rank", "matched", "wait_ns") == [
        (0, 7, 700_000),
        (1, 7, 0),
    ]


def test_a_pipeline_has_the_same_bubble_under_shifted_clocks(tmp_path):
    options = {"pp": 4, "dp": 1, "steps": 4, "microbatches": 8, "seed": 5}
    true = rows("pipeline", simulate(tmp_path / "a", **options))
    shifted = rows("pipeline", simulate(tmp_path / "b", offset_us=300_000, **options))
    assert pick(shifted, "bubble_ns") == pytest.approx(pick(true, "bubble_ns"), abs=10_000)


@pytest.mark.parametrize("job", ["mpi-halo-network", "mpi-halo-slow-link"])
def test_halos_do_not_shift_hosts_that_share_a_clock(job):
    clocks = tables("collectives", ROOT / "tests/truth/jobs" / job / "traces")["clocks"]
    assert pick(clocks, "offset_ns") == [0] * 4


def test_a_link_that_is_slow_one_way_does_not_move_a_clock(tmp_path):
    """Rank 1's messages take 15 ms, but for one small one. Sends leave at once."""

    def message(name, peer, start, end):
        key = "Dst Rank" if name == "send" else "Src Rank"
        args = {"Collective name": name, key: peer, "Process Group Name": "0", "Group size": 2}
        return kernel(SEND_RECV, start, end - start, args=args)

    events, now = [[], []], 1000
    for number in range(40):
        for sender in (1, 1, 0):
            transfer = 15_000 if sender == 1 and number != 20 else 200
            events[1 - sender].append(message("recv", sender, now, now + 10 + transfer))
            events[sender].append(message("send", 1 - sender, now + 10, now + 20))
            now += transfer + 50
    for rank in range(2):
        write(tmp_path / f"{rank}.json", events[rank], rank=rank, world=2, host_name=f"node{rank}")
    assert abs(tables("collectives", tmp_path)["clocks"][1]["offset_ns"]) <= 0.2 * MS


@pytest.mark.parametrize("waiter", ["_c10d_functional::wait_tensor", None])
def test_a_rank_that_waits_for_gloo_is_not_working(tmp_path, waiter):
    for rank in range(2):
        events = []
        for number in range(4):
            start = 1 + 100_100 * number
            asked = start + (100_000 if rank else 20_000)
            events += [
                step(number, start, 100_100),
                op("aten::mm", asked - 20_000, 19_990),
                op("c10d::allreduce_", asked - 10, 10),
                annotation("gloo:all_reduce", asked, start + 100_090 - asked, tid=501),
                op("aten::add", start + 100_095, 5),
            ]
            events += [op(waiter, asked, start + 100_092 - asked)] * bool(waiter)
        write(tmp_path / f"{rank}.json", events, rank=rank, world=2)
    assert pick(rows("summary", tmp_path), "ranks", "cause") == [("1", "host gap")]
    assert rows("collectives", tmp_path)[0]["wait_ns"] == 4 * 80 * MS


@pytest.mark.parametrize(("is_recorded", "gain"), [(True, 0.1), (False, 0.3)])
def test_a_recorded_wait_between_streams_holds_once_the_other_work_is_faster(
    tmp_path, is_recorded, gain
):
    """`last` follows `long` on its stream. Only the record shows that it needs `side` too."""
    wait = {
        "cuda_sync_kind": "Stream Wait Event",
        "wait_on_stream": 9,
        "wait_on_cuda_event_record_corr_id": 3,
        "stream": 7,
        "device": 0,
        "correlation": 4,
    }
    events = [
        *launched(1, 1, 5, 8000, name="long"),
        *launched(2, 3, 5, 7000, stream=9, name="side"),
        call("cudaEventRecord", 5, 1, 3),
        call("cudaStreamWaitEvent", 7, 1, 4),
        *launched(5, 9, 8005, 2000, name="last"),
    ]
    events += [event("cuda_sync", "Stream Wait Event", 7, 1, 0, 7, wait)] * is_recorded
    job = write(tmp_path / "t.json", events)
    found = rows("predict", job, "--faster", "kernel:long=4")[0]["gain_ratio"]
    assert found == pytest.approx(gain, abs=0.01)

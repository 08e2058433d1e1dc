"""tally and summary."""

import shlex

import pytest
from harness import ROOT, pick, result, rows, run, tables
from traces import ALL_REDUCE, copy, event, kernel, launch, op, write


@pytest.fixture
def job(tmp_path):
    for rank in range(2):
        events = [
            kernel("gemm", 100, 30 + 20 * rank),
            kernel("Relu", 200, 10),
            copy("Memcpy HtoD", 300, 2, 1000),
            copy("Memcpy HtoD", 310, 2),
            op("gemm", 10, 4),
            launch(11, 1),
            event("python_function", "main", 5, 400),
        ]
        write(tmp_path / f"{rank}.json", events, rank=rank, host_name=f"n{rank}")
    return tmp_path


def test_sums_over_ranks(job):
    table = rows("tally", job)
    assert pick(table, "domain", "name", "calls", "total_ns", "min_ns", "max_ns", "bytes") == [
        ("kernel", "gemm", 2, 80000, 30000, 50000, None),
        ("kernel", "Relu", 2, 20000, 10000, 10000, None),
        ("copy", "Memcpy HtoD", 4, 8000, 2000, 2000, 2000),
        ("api", "cudaLaunchKernel", 2, 2000, 1000, 1000, None),
        ("op", "gemm", 2, 8000, 4000, 4000, None),
    ]
    assert pick(table, "share") == [0.8, 0.2, 1, 1, None]
    assert table[0]["errors"] is None and table[0]["mean_ns"] == 40000 and "rank" not in table[0]


def test_filters(job):
    table = rows("tally", job, "--per-rank", "--domain", "kernel", "--name", "g*M")
    assert pick(table, "rank", "host", "total_ns", "share") == [
        (0, "n0", 30000, 0.75),
        (1, "n1", 50000, 5 / 6),
    ]
    assert pick(rows("tally", job, "--name", "relu", "--name", "cpy"), "name") == [
        "Relu",
        "Memcpy HtoD",
    ]
    assert pick(rows("tally", job, "--domain", "python", "--ranks", "1"), "name", "calls") == [
        ("main", 1)
    ]
    assert "Nothing matches" in run("tally", job, "--name", "absent").stdout


def test_a_sum_that_overflows_is_null_and_reported(tmp_path):
    found = result("tally", write(tmp_path / "t.json", [op("long", 1, 4 * 10**15)] * 3))
    assert pick(found["tables"]["tally"], "calls", "total_ns", "mean_ns") == [(3, None, None)]
    assert "total_ns overflows 64 bits" in found["warnings"][0]["message"]


def data_parallel(folder, compute_us, late_us=(0, 0, 0, 0)):
    for rank, (compute, late) in enumerate(zip(compute_us, late_us, strict=True)):
        start = 10 + late
        end = 10 + max(a + b for a, b in zip(compute_us, late_us, strict=True)) + 2
        events = [
            kernel("gemm", start, compute),
            kernel(ALL_REDUCE, start + compute, end - start - compute, 20),
        ]
        write(folder / f"{rank}.json", events, rank=rank, world=4)
    return folder


def test_the_slow_rank_is_the_one_that_waits_least(tmp_path):
    folder = data_parallel(tmp_path / "it's a job", [100, 100, 160, 100])
    findings = rows("summary", folder)
    # Nothing shows that it is the same work, so the gain is that of sharing it out.
    assert pick(findings, "kind", "rank", "cost_ns") == [("slow-rank", 2, 45000)]
    assert "60.0 us (37.0%) if it is slower work" in findings[0]["gain"]
    program, *arguments = shlex.split(findings[0]["next"])
    assert program == "rankscope" and "rank 2 beside" in run(*arguments, cwd=tmp_path).stdout


def test_a_capture_that_began_late_is_not_blamed(tmp_path):
    findings = rows("summary", data_parallel(tmp_path, [100] * 4, [0, 0, 0, 70]))
    assert findings == []


def test_a_healthy_job(tmp_path):
    output = run(data_parallel(tmp_path, [100, 101, 102, 100])).stdout
    assert "4 ranks, 104 us, 8 events\nNothing stands out." in output
    assert "Top kernels" in output and "gemm" in output


def test_the_recorded_example():
    found = tables("summary", ROOT / "examples/ddp/traces")
    assert pick(found["summary"][:1], "kind", "rank") == [("slow-rank", 2)]
    assert pick(found["breakdown"], "rank") == [0, 1, 2, 3]
    # 4 ranks x 4 steps, of one bucket that holds every parameter.
    all_reduce = [row for row in found["tally"] if row["name"] == "gloo:all_reduce"]
    assert pick(all_reduce, "calls", "bytes") == [(16, 16 * 4 * (256 * 512 + 512 + 512 * 10 + 10))]


def slow_rank_job(folder, extra=lambda rank: []):
    for rank, compute in enumerate([100, 100, 160, 100]):
        events = [kernel("gemm", 10, compute), kernel("halo", 10 + compute, 162 - compute, 20)]
        write(folder / f"{rank}.json", [op("aten::mm", 9, 1), *events, *extra(rank)], rank=rank)
    return folder


def test_a_barely_used_second_device_hides_nothing(tmp_path):
    slow_rank_job(tmp_path, lambda rank: [copy("Memcpy HtoD", 15, 2, device=7)])
    assert pick(rows("summary", tmp_path, "--comm-kernel", "halo"), "rank", "cost_ns") == [
        (2, 45000)
    ]


def test_the_next_command_keeps_the_options_that_shaped_the_job(tmp_path):
    findings = rows("summary", slow_rank_job(tmp_path), "--comm-kernel", "hal?", "--ranks", "0-1")
    assert pick(findings, "next") == [
        f"rankscope collectives {tmp_path} --comm-kernel 'hal?' --ranks 0-1"
    ]


@pytest.mark.parametrize("keeps", ["no kernel", "one kernel"])
def test_a_rank_whose_file_is_cut_is_not_blamed(tmp_path, keeps):
    for rank in range(4):
        events = [
            op("aten::mm", 1, 900),
            kernel("gemm", 10, 100 if rank else 500),
            kernel(ALL_REDUCE, 510, 300),
        ]
        write(tmp_path / f"{rank}.json", events, rank=rank)
    data = (tmp_path / "0.json").read_text()
    (tmp_path / "0.json").write_text(data[: data.index("gemm" if keeps == "no kernel" else "nccl")])
    assert "slow-rank" not in pick(rows("summary", tmp_path), "kind")
    assert pick(tables("info", tmp_path)["ranks"], "cut_off") == [True, False, False, False]


def test_work_that_rises_from_rank_to_rank_is_worth_sharing(tmp_path):
    findings = rows("summary", data_parallel(tmp_path, [80, 100, 120, 140]))
    assert pick(findings, "ranks", "cost_ns") == [("2-3", 30_000)]

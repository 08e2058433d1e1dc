"""Logs as launchers, terminals and other processes leave them, and times that were rounded."""

import pytest
from harness import pick, rows, tables, warnings
from nvidia_files import Rank, cells, chatter, inspected, totals

TEST = [
    "# Collective test starting: all_reduce_perf",
    "# nThread 1 nGpus 2 minBytes 8 maxBytes 16 step: 2(factor) warmup iters: 1 iters: 20",
    "#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong",
    "      8      2  float   sum    -1  10.0   0.00   0.00       0  11.0   0.00   0.00       0",
    "     16      4  float   sum    -1  20.0   0.00   0.00       0  21.0   0.00   0.00       0",
    "# Avg bus bandwidth    : 0",
]


def log():
    ranks = [Rank(device) for device in range(3)]
    lines = [ranks[0].line("Channel 00/01 :    0   2   1"), ranks[1].line("Connected all rings")]
    lines += [each.init(rank, 3) for rank, each in enumerate(ranks)]
    return lines + [each.call("AllReduce", 3000, 3) for _ in range(4) for each in ranks]


def prefixed(prefix):
    return lambda lines: "".join(f"{prefix(i)}{line}\n" for i, line in enumerate(lines))


def coloured(line):
    return "\x1b[1;32m" + line.replace("NCCL", "\x1b[31m\x1b[KNCCL\x1b[m\x1b[K") + "\x1b(B\x1b[0m"


WAYS = {
    "kubectl": prefixed(lambda i: f"2026-01-02T03:04:{i:02}.{7**i}Z "),
    "srun": prefixed(lambda i: f"{i % 12:2}: "),
    "mpirun": prefixed(lambda i: f"[1,{i}]<stdout>:"),
    "torchrun": prefixed(lambda i: f"[default{i % 8}]:"),
    "ray": prefixed(lambda i: f"\x1b[36m(Worker pid={i}, ip=10.0.0.{i})\x1b[0m "),
    "journal": prefixed(lambda i: f"Jan {i + 8:2} 03:04:05 node-a app[{i}]: "),
    "seconds": prefixed(lambda i: f"{1700000000 + i} "),
    "colours": lambda lines: "".join(coloured(line) + "\n" for line in lines),
    "crlf": lambda lines: "\r\n".join(lines) + "\r\n",
    "terminal": lambda lines: "\r\r\n".join(lines) + "\r\r\n",
    "returns": lambda lines: "\r".join(lines) + "\r",
    "copied": lambda lines: (
        "\n".join(lines).replace("  ", " \u00a0").replace("t 3", "t\u00a03") + "\n"
    ),
    "redrawn": prefixed(lambda i: "\r        \r"),
}


def saved(folder, text):
    folder.mkdir()
    (folder / "job.log").write_bytes(text.encode())
    return folder


def in_pairs(lines):
    return "".join(line + "\n" * (i % 2) for i, line in enumerate(lines)) + "\n"


@pytest.mark.parametrize("way", [*WAYS, "pairs", "bar"])
def test_an_nccl_log_reads_alike(tmp_path, way):
    more = {"pairs": in_pairs, "bar": prefixed(lambda i: f"{i}%|##  | 1/9 [00:01<00:08]\r")}
    clean = saved(tmp_path / "clean", "\n".join(log()) + "\n")
    changed = saved(tmp_path / "changed", (WAYS | more)[way](log()))
    assert totals(changed) == {("api", "AllReduce"): (12, None)}
    assert cells(changed) == cells(clean)
    assert warnings("matrix", changed) == ""


@pytest.mark.parametrize("way", [*WAYS, "pairs"])
def test_inspector_reads_alike(tmp_path, way):
    lines = [inspected(rank, 2, call) for call in range(3) for rank in range(2)]
    changed = saved(tmp_path / "changed", (WAYS | {"pairs": in_pairs})[way](lines))
    assert totals(changed) == {("kernel", "AllGather"): (6, 600_000)}
    assert warnings("tally", changed) == ""


@pytest.mark.parametrize("way", WAYS)
def test_nccl_tests_read_alike(tmp_path, way):
    messages = Rank(0).line("Connected 2 3 4 5") + Rank(1).line("Connected 2 3 4 5")
    changed = saved(tmp_path / "changed", WAYS[way]([*TEST[:4], messages, *TEST[4:]]))
    assert sorted(pick(rows("tally", changed), "mean_ns")) == [10_000, 11_000, 20_000, 21_000]
    assert warnings("tally", changed) == ""


def test_a_return_at_the_end_of_a_window_is_still_half_of_a_line_end(tmp_path):
    lines = [
        *log(),
        "x" * (256 * 1024 - len("\r\n".join(log())) - 3),
        Rank(0).call("Send", 1, 3)[:-40],
    ]
    assert f"line {len(lines)}:" in warnings("tally", saved(tmp_path / "a", WAYS["crlf"](lines)))


def operation_log(start):
    body = [f"0,compute,{start(1_700_000_000.25 + 1.3 * i)},1.2345{i}" for i in range(8)]
    return ["rank,op,start_s,duration_s", *body]


def kernel_trace(digits):
    times = [(1_712_195_495_519_689_047 + 30_123 * i, 20_456 + i) for i in range(8)]
    body = [f"1,1,k,{round(at, digits)},{round(at + dur, digits)}" for at, dur in times]
    return ["Agent_Id,Queue_Id,Kernel_Name,Start_Timestamp,End_Timestamp", *body]


def gpu_trace(start):
    body = [f"{start(60_111_513_113 + 190_001 * i)},18854{i},T4 (0),7,k" for i in range(8)]
    return ["Start (ns),Duration (ns),Device,Strm,Name", *body]


def nvprof_trace(start):
    body = [f'{start(123.456789 + 0.0013 * i)},1234.56{i},"V100 (0)",1,7,"k"' for i in range(8)]
    return [*chatter(), '"Start","Duration","Device","Context","Stream","Name"', "s,us,,,,", *body]


@pytest.mark.parametrize(
    ("lines", "grid"),
    [
        (operation_log(lambda s: f"{s:.6f}"), None),
        (operation_log(lambda s: f"{s:.3f}"), None),
        (operation_log(lambda s: f"{s:.0f}"), "1.00 s"),
        (operation_log(lambda s: f"{s:.5E}"), ""),
        (kernel_trace(0), None),
        (kernel_trace(-4), "10.0 us"),
        (gpu_trace(str), None),
        (gpu_trace(lambda ns: f"{ns:.4E}"), "1.00 ms"),
        (nvprof_trace(lambda s: f"{s:.6f}"), None),
        (nvprof_trace(lambda s: f"{s:.2f}"), "10.0 ms"),
    ],
)
def test_rounded_starts_get_a_warning(tmp_path, lines, grid):
    (tmp_path / "times.csv").write_text("\n".join(lines) + "\n")
    found = warnings("breakdown", tmp_path)
    assert "multiples" not in found if grid is None else f"multiples of {grid}" in found


@pytest.mark.parametrize("digits", [6, 0])
def test_rounded_starts_give_sums_and_no_verdict(tmp_path, digits):
    lines = ["rank,step,op,start_s,duration_s"]
    for step in range(6):
        at = 1_700_000_000.123456 + 1.9 * step
        for rank, work in enumerate([1.001, 1.001, 1.501, 1.001]):
            lines.append(f"{rank},{step},compute,{at:.{digits}f},{work}")
            lines.append(f"{rank},{step},all_reduce,{at + work:.{digits}f},{1.9 - work:.3f}")
    (tmp_path / "log.csv").write_text("\n".join(lines) + "\n")
    summary, calls = tables("summary", tmp_path), rows("collectives", tmp_path)

    assert pick(calls, "total_ns") == [6_000_000 * ms for ms in (899, 899, 399, 899)]
    if digits:
        assert ("slow-rank", 2) in pick(summary["summary"], "kind", "rank")
        return
    assert pick(summary["summary"], "kind") == ["cannot-tell"]
    assert "rounded to 1.00 s" in summary["summary"][0]["message"]
    assert pick(summary["stragglers"], "straggler") == pick(calls, "wait_ns") == [None] * 4
    assert summary["ledger"] == rows("critical-path", tmp_path) == []

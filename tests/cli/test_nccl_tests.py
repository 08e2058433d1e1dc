"""The result tables of nccl-tests."""

import pytest
from harness import pick, rows, run, tables, warnings

START = (
    "# nThread 1 nGpus 1 minBytes 8 maxBytes 8 step: 2(factor) warmup iters: 5 iters: 20 "
    "agg iters: 2 validation: 1\n"
)
HEADER = "#   size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
ROW = "  8000000 2000000 float sum -1  100.0 80.00 120.00 0  80.50 99.38 149.07 0\n"


def output(body=ROW, name="all_reduce", header=HEADER, host="node"):
    text = f"# Collective test starting: {name}_perf\n" if name else ""
    text += START
    for rank in range(4):
        text += f"#  Rank  {rank} Group  0 Pid  {50 + rank} on {host} device  {rank} [0x1b] H100\n"
    return text + "#   out-of-place   in-place\n" + header + body + "# Avg bus bandwidth : 1\n"


def approx(printed):
    return pytest.approx(printed, abs=0.005)


def save(tmp_path, text):
    (tmp_path / "test.log").write_bytes(text.encode())
    return tmp_path / "test.log"


def tally(tmp_path, text):
    return sorted(pick(rows("tally", save(tmp_path, text)), "name", "calls", "mean_ns", "bytes"))


EXPECTED = [
    ("all_reduce 8000000 B float sum in-place", 160, 80_500, 160 * 8_000_000),
    ("all_reduce 8000000 B float sum out-of-place", 160, 100_000, 160 * 8_000_000),
]


def test_each_rank_gets_each_result(tmp_path):
    assert tally(tmp_path, output()) == EXPECTED
    assert not warnings("tally", tmp_path)
    assert pick(tables("info", tmp_path)["ranks"], "rank", "host", "pid")[3] == (3, "node", 53)


def test_bandwidths_come_from_size_and_time(tmp_path):
    # As before June 2020, this all-gather's algbw has the bus factor in it.
    row = "  4000000 250000 float none -1  100.0 30.00 30.00 0  80.00 37.50 37.50 0\n"
    sizes = tables("collectives", save(tmp_path, output(row, "all_gather") + output()))["sizes"]
    assert pick(sizes, "op", "kind", "min_bytes", "algbw_gbps", "busbw_gbps") == [
        ("all_gather", "float in-place", 1_000_000, 50, 37.5),
        ("all_gather", "float out-of-place", 1_000_000, 40, 30),
        ("all_reduce", "float sum in-place", 8_000_000, approx(99.38), approx(149.07)),
        ("all_reduce", "float sum out-of-place", 8_000_000, 80, 120),
    ]


@pytest.mark.parametrize("host", ["node", "10gpu"])
def test_log_lines_inside_a_row_and_columns_after_it(tmp_path, host):
    log = f"{host}:50:50 [0] NCCL INFO Connected all rings\n"
    body = (
        f"  8000000 2000000 float sum -1{log}{log}  100.0 80.00 120.00 N/A{log}"
        "a line from elsewhere\n  80.50 99.38 149.07 0  RING SIMPLE 2\n"
    )
    assert tally(tmp_path, output(body, host=host)) == EXPECTED


@pytest.mark.parametrize("label", ["", " 0: ", "[1,0]<stdout>:"])
def test_as_launchers_and_editors_leave_it(tmp_path, label):
    text = "".join(f"{label}{line}\r\n" for line in output().splitlines())
    assert tally(tmp_path, "\ufeffjob 12 started\r\n" + text) == EXPECTED


@pytest.mark.parametrize(
    "columns, row, checks, op",
    [
        ("redop root", "2000 float sum -1", "0 0", "all_reduce"),
        ("redop root", "2000 float sum -1", "0 N/A", "sendrecv"),
        ("redop root", "2000 float sum 0", "0 0", "reduce"),
        ("root", "2000 float 0", "0 0", "broadcast"),
        ("redop", "500 float sum", "2e-07 2e-07", "reduce_scatter"),
        ("", "500 float", "0e+00 0e+00", "all_gather"),
        ("redop", "500 float", "N/A N/A", "all_to_all"),
        ("redop root", "500 float none -1", "0 N/A", "all_to_all"),
    ],
)
def test_a_nameless_test_is_told_by_its_columns(tmp_path, columns, row, checks, op):
    header = f"# size count type {columns}" + " time algbw busbw error" * 2 + "\n"
    body = f"8000 {row}" + "".join(f" 1.0 8.00 12.00 {check}" for check in checks.split()) + "\n"
    assert {name.split()[0] for name, *_ in tally(tmp_path, output(body, None, header))} == {op}
    assert warnings("tally", tmp_path).endswith(f"it is taken for {op}")


def test_a_run_that_was_killed_or_went_wrong(tmp_path):
    text = output(ROW.replace("149.07 0", "149.07 12")).removesuffix("# Avg bus bandwidth : 1\n")
    assert tally(tmp_path, text + "  16000000 4000000 float sum -1  2") == EXPECTED
    said = warnings("tally", tmp_path)
    assert "line 10 is cut off" in said and "wrong values in 1 result" in said
    assert tally(tmp_path, output(ROW + ROW.replace("8000000", "8?00000"))) == EXPECTED
    assert "line 10: it lacks a size" in warnings("tally", tmp_path)
    path = save(tmp_path, output(""))
    assert "ended before its first result" in run("tally", path, status=1).stderr

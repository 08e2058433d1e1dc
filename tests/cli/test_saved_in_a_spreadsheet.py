"""What a spreadsheet adds to a table is never taken for a measurement."""

import pytest
from harness import pick, rows, warnings
from nvidia_files import cells, save

LOG_HEADER = "rank;step;op;start_us;duration_us"


@pytest.mark.parametrize(
    "lines",
    [
        ["Name,Calls,TotalDurationNs", "gemm,2,70", "Total,2,70"],
        ["Direction,Start_Timestamp,End_Timestamp", "COPY,10,80", "Grand Total,10,80"],
    ],
)
def test_a_total_under_a_rocm_table(tmp_path, lines):
    path = save(tmp_path / "t.csv", lines)
    assert pick(rows("tally", path), "total_ns") == [70]
    assert "line 3: it is a spreadsheet's total" in warnings("tally", path)


def test_a_kernel_may_be_called_total(tmp_path):
    path = save(tmp_path / "t.csv", ["Name,Calls,TotalDurationNs", "total,2,70"])
    assert pick(rows("tally", path, "--strict"), "name") == ["total"]


def test_a_total_under_comscribes_rows(tmp_path):
    path = save(tmp_path / "t.csv", ["n,a,0,0,1,15,Ring", "n,a,1,1,0,10,Ring", "Total,,1,1,1,25,"])
    assert sorted(size for size, _ in cells(path).values()) == [10, 15]


def test_points_between_semicolons_may_group_thousands(tmp_path):
    path = save(tmp_path / "t.csv", [LOG_HEADER, "0;1;F;0;500", "0;1;F;500;1.500"])
    assert pick(rows("tally", path), "total_ns") == [500_000]
    assert "'1.500' is not a number like 1234.5 without thousands" in warnings("tally", path)


@pytest.mark.parametrize("start", ["0.250", "1234.567", "2.5"])
def test_one_sure_decimal_point_settles_it(tmp_path, start):
    path = save(tmp_path / "t.csv", [LOG_HEADER, f"0;1;F;{start};1.500"])
    assert pick(rows("tally", path, "--strict"), "total_ns") == [1500]


def test_nsight_compute_tells_of_such_values(tmp_path):
    header = "ID;Process ID;Kernel Name;Metric Name;Metric Unit;Metric Value"
    lines = [header, "0;7;k;sm__cycles.sum;cycle;508.757", "0;7;k;sm__warps.sum;warp;8"]
    path = save(tmp_path / "t.csv", lines)
    assert pick(rows("counters", path), "value") == [8]
    assert "1 value like 1.234, from line 2" in warnings("counters", path)


def test_mindspores_step_points_in_capitals(tmp_path):
    call = "STREAM_4_0_SEND-OP7"
    header = f"STEP_NUM,START_POINT,END_POINT,TOTAL,{call}_START_POINT,{call}_END_POINT"
    path = save(tmp_path / "t.csv", [header, "1,100,900,800,200,230"])
    assert pick(rows("tally", path), "total_ns") == [300]

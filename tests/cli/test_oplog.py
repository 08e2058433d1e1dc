"""The operation log's reader."""

import gzip
import re

import pytest
from harness import ROOT, pick, result, rows, run, tables, warnings
from traces import model, times_us

CLEAN = """rank,step,op,start_s,duration_s,stage,microbatch,group,bytes,name
1,7,recv_F,1.0,0.25,1,0,,,
1,7,F,1.25,0.5,1,0,,,
1,7,all_reduce,1.5,0.5,1,,dp,4096,grads
0,7,F,0.5,0.5,0,0,,,
0,8,compute,2.000000001,0.125,0,,,,"adam, ""fused"" step"
"""


def cells(separator):
    return re.sub(r",(?! )", separator, CLEAN)


VARIANTS = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": cells(";").replace(".", ","),
    "tabs": cells("\t"),
    "spaces around": cells(" , "),
    "title rows": "sep=,\nRun 12, December\n\n" + CLEAN,
    "letter case": CLEAN.replace("rank,step,op", "Rank,STEP,Op").replace("recv_F", "RECV_F"),
    "empty rows and comments": CLEAN.replace("\n0,7", "\n\n,,,,,,,,,\n# stage 0\n0,7") + "\n\n",
    "no last line end": CLEAN[:-1],
    "data frame": CLEAN.replace(",7,", ",7.0,").replace(",1,,dp", ",1,NaN,dp"),
    "quoted": CLEAN.replace("1,7,F,1.25", '"1","7","F","1.25"'),
    "joined by cat": CLEAN.replace("\n0,7", "\n" + CLEAN.split("\n")[0] + "\n0,7"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
}


@pytest.fixture
def log(tmp_path):
    def write(text, name="log.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def test_what_is_read(log):
    first, second = model(log(CLEAN))
    assert pick(first["events"], "name", "start_ns", "dur_ns", "step") == [
        ("F", 500000000, 500000000, 7),
        ('adam, "fused" step', 2000000001, 125000000, 8),
    ]
    assert pick(second["comms"], "op", "group", "in_bytes") == [
        ("recv", None, None),
        ("all_reduce", "dp", 4096),
    ]
    assert times_us(log(CLEAN), "--ranks", "1") == [(10**6, 500000, 750000, 250000, 500000, 0, 0)]
    assert pick(rows("breakdown", log(CLEAN), "--steps", "7"), "stage_ns") == [500000000, 750000000]


@pytest.mark.parametrize("variant", VARIANTS)
def test_how_it_was_saved_changes_nothing(log, variant):
    saved = log(VARIANTS[variant], "saved.txt")
    assert model(saved) == model(log(CLEAN))
    assert warnings("tally", saved) == ""


def test_any_column_order_units_and_unknown_columns(log):
    text = "note,duration_ns,op,start_ms,rank\nx,1500,barrier,1700000000000.000001,3\n"
    assert pick(model(log(text))[0]["events"], "start_ns", "dur_ns") == [
        (1700000000000000001, 1500)
    ]


def test_a_file_for_each_rank_and_rows_across_windows(log, tmp_path):
    for rank in range(2):
        lines = [f'{rank},F,{i},0.5,"two\r\nlines"\r\n' for i in range(30000)]
        log(
            gzip.compress(
                ("rank,op,start_s,duration_s,name\r\n" + "".join(lines) + "x\r\n").encode()
            ),
            f"{rank}.gz",
        )
    assert pick(rows("tally", tmp_path), "name", "calls") == [("two\r\nlines", 60000)]
    assert "line 60002: rank 'x'" in warnings("tally", tmp_path)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,7,forward,3,1", "op 'forward' is none of F, B, W"),
        ("0,7,F,3,-1", "duration '-1' is negative"),
        ("0,7,F,12:00:01,1", "start '12:00:01' is not a number"),
        ('0,7,F,"1,234",1', "start '1,234' is not a number like 1234.5"),
        ("0,7,F,1700000000000000000,1", "too large for its unit"),
        ("0,7.5,F,3,1", "step '7.5' is not a whole number"),
        ("0,7,F,3,1,0,0,,1.000", "bytes '1.000' is not a whole number"),
        (",7,F,3,1", "rank '' is not a whole number"),
        ("0,7,F,3,1,0,0,,,a,b", "more fields than the header"),
    ],
)
def test_a_bad_row_costs_only_itself(log, row, message):
    found = result("tally", log(CLEAN + row + "\n"))
    assert found["tables"] == tables("tally", log(CLEAN, "clean.csv"))
    assert "skipped 1 row; line 7: " in found["warnings"][0]["message"]
    assert message in found["warnings"][0]["message"]


@pytest.mark.parametrize("tail", ["0,8,F,3,0.1", '0,8,F,3,1,0,0,,,"ada', "0,8,F,3,1,0,0,,,a\0\0\0"])
def test_a_cut_row_is_left_out(log, tail):
    found = result("tally", log(CLEAN + tail))
    assert found["tables"] == tables("tally", log(CLEAN, "clean.csv"))
    assert pick(found["warnings"], "message") == ["line 7 is cut off; read the whole rows"]


def test_a_last_number_without_a_line_end_is_doubted(log):
    assert "may be cut off" in warnings("tally", log("rank,op,start_s,duration_s\n0,F,1,0.2"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rank,op,start,duration\n0,F,1,2\n", "start_s and duration_s"),
        ("rank,op,start_s,duration_s\n", "a header but no whole row"),
        ("rank,op,start_s,duration_s\n0,G,1,2\n", "line 2: op 'G'"),
    ],
)
def test_refusals(log, text, message):
    assert message in run("tally", log(text), status=1).stderr


def test_the_example_in_the_manual(tmp_path):
    example = re.search(r"```\n(.*?)```", (ROOT / "docs/oplog.md").read_text(), re.S)[1]
    (tmp_path / "log.csv").write_text(example)
    assert pick(tables("tally", tmp_path)["tally"], "name", "total_ns") == [("F", 250_000)]

"""Usage, help and the three output formats."""

import csv
import gzip
import io
import json
import os
import pty
import subprocess

import pytest
from harness import PROGRAM, pick, result, rows, run
from traces import kernel, text, write


@pytest.fixture
def trace(tmp_path):
    return write(tmp_path / "t.json", [kernel(f"k{i}", 10000 * i + 1, 1234 + i) for i in range(30)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["brekdown", "x"], "unknown command 'brekdown'; did you mean 'breakdown'?"),
        (["tally", "--perrank", "x"], "did you mean '--per-rank'?"),
        (["tally", "--per-r", "x"], "did you mean '--per-rank'?"),
        (["tally", "--per-rank=1", "x"], "--per-rank takes no value"),
        (["tally", "-Z", "x"], "unknown option '-Z'"),
        (["tally", "x", "--top"], "--top needs a value"),
        (["tally", "x", "--format", "jsn"], "did you mean 'json'?"),
        (["tally", "x", "--ranks", "3-1"], "--ranks: '3-1' is not a number or a range"),
        (["tally", "x", "-j", "0"], "--jobs takes a whole number from 1 up"),
        (["tally"], "give at least one trace"),
        (["--format", "json", "tally", "x"], "the command comes first"),
    ],
)
def test_wrong_usage(arguments, message):
    assert message in run(*arguments, status=2).stderr


def test_wrong_choices(trace):
    assert "did you mean 'kernel'?" in run("tally", trace, "--domain", "kernels", status=2).stderr
    assert "takes summary, job, ledger," in run(trace, "--table", "x", status=2).stderr


def test_help():
    overview = run("--help").stdout
    for command, option in [
        ("tally", "--per-rank"),
        ("breakdown", "--per-step"),
        ("info", "--ranks"),
    ]:
        assert command in overview
        assert option in run(command, "--help").stdout
        assert run("help", command).stdout == run(command, "-h").stdout
    assert run("--version").stdout == "rankscope 0.1.0\n"


def test_text_has_human_units_and_says_what_it_left_out(trace):
    assert run("tally", trace, "--top", "2").stdout == (
        "kernel\n"
        "  total  share  calls     mean      min      max  name\n"
        "1.26 ms   3.4%      1  1.26 ms  1.26 ms  1.26 ms  k29\n"
        "1.26 ms   3.4%      1  1.26 ms  1.26 ms  1.26 ms  k28\n"
        "... 28 more rows (--top 0 shows all)\n"
    )
    assert len(run("tally", trace, "--top", "0").stdout.splitlines()) == 32


def test_csv_and_json_hold_every_row_exactly(trace):
    lines = list(
        csv.DictReader(io.StringIO(run("tally", trace, "--format", "csv", "--top", "1").stdout))
    )
    assert [int(line["total_ns"]) for line in lines] == pick(
        rows("tally", trace, "--top", "1"), "total_ns"
    )
    assert len(lines) == 30 and lines[0]["total_ns"] == "1263000" and lines[0]["bytes"] == ""
    assert list(result(trace, "--table", "breakdown")["tables"]) == ["breakdown"]


def test_names_are_demangled_and_shortened_in_text_alone(tmp_path):
    long_name = "void at::native::scale<at::native::Functor<float>, 4>(" + "float*, " * 30 + "int)"
    trace = write(tmp_path / "t.json", [kernel("_Z4gemmPfi", 1, 9), kernel(long_name, 20, 5)])
    lines = run("tally", trace, env={"COLUMNS": "80"}).stdout.splitlines()
    assert lines[2].endswith("  gemm(float*, int)") and lines[3].endswith(
        "  scale<Functor<float>, 4>"
    )
    assert pick(rows("tally", trace), "name") == ["_Z4gemmPfi", long_name]


def test_names_stay_text(tmp_path):
    names = ['=cmd("x"),1', "\x1b[2Jwipe\x9b\r\n"]
    events = [kernel(name, 10 * i + 1, 9 - i) for i, name in enumerate(names)]
    trace = write(tmp_path / "\x1b]0;t.json", [*events, "broken"])
    for form in ("text", "csv", "json"):
        done = run("tally", trace, "--format", form)
        assert not set(done.stdout + done.stderr) & set("\x1b\x9b\r")
    assert pick(rows("tally", trace), "name") == names
    table = csv.DictReader(io.StringIO(run("tally", trace, "--format", "csv").stdout))
    assert pick(list(table), "name")[0] == "'" + names[0]


def test_output_files(trace, tmp_path):
    run("tally", trace, "-o", tmp_path / "out.json.gz")
    assert json.loads(gzip.decompress((tmp_path / "out.json.gz").read_bytes())) == result(
        "tally", trace
    )
    assert "cannot write" in run(trace, "-o", tmp_path / "absent/out", status=1).stderr
    assert "No space left" in run(trace, "-o", "/dev/full", status=1).stderr


def test_an_output_replaces_nothing_by_mistake(trace, tmp_path):
    before = trace.read_bytes()
    assert "is one of the inputs" in run(tmp_path, "-o", trace, status=2).stderr
    (tmp_path / "old.txt").write_text("old")
    run(trace, "--steps", "5", "-o", tmp_path / "old.txt", status=1)
    assert trace.read_bytes() == before and (tmp_path / "old.txt").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["old.txt", "t.json"]


def on_terminal(*args, **env):
    ours, theirs = pty.openpty()
    subprocess.run([PROGRAM, *args], stdout=theirs, env=env, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        return terminal.read(65536)


def test_colour_only_on_a_terminal(trace):
    assert b"\x1b[1m" in on_terminal(trace, TERM="xterm")
    assert b"\x1b" not in on_terminal(trace, TERM="xterm", NO_COLOR="1")
    assert "\x1b" not in run(trace).stdout


def test_a_path_alone_is_summary():
    data = text([kernel("gemm", 5, 5)]).encode()
    assert run("-", stdin=data).stdout == run("summary", "-", stdin=data).stdout

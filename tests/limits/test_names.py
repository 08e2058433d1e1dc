"""Names from the input stay text, in a terminal and in a spreadsheet."""

import csv
import io
import json
import re

import commands
import flight_dumps
import pytest
import thapi_traces
from harness import run, tables

NAME = "=cmd|'x'!A1\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e"
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
LINES = [
    "summary job",
    "info job",
    "tally job --per-rank",
    "tally job --by op",
    "tally job --by shape",
    "breakdown job",
    "matrix job",
    "matrix job --by host",
    "collectives job",
    "stragglers job",
    "pipeline job",
    "launches job --per-rank",
    "critical-path job --chain",
    "diff job job",
    "counters passes --per-dispatch",
    "hang dumps",
    "summary dumps",
    "sql job -e SELECT(name)AS`=a`FROM(events)",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Folders whose own names are as bad as those in their files."""
    root = tmp_path_factory.mktemp("names")
    folders = {kind: root / f"{NAME}{kind}" for kind in ("job", "passes", "dumps", "thapi")}
    commands.write_job(folders["job"], NAME)
    (folders["job"] / f"{NAME}.json").write_text("")
    commands.write_counters(folders["passes"], NAME)
    call = {"kind": "host", "name": NAME, "hostname": NAME, "dur": 1, "backend": thapi_traces.ZE}
    thapi_traces.write(folders["thapi"], "lttng", [call])
    folders["dumps"].mkdir()
    for number in range(3):
        rank = flight_dumps.Rank(number, {"0": range(3), NAME: range(3)})
        frames = [{"name": NAME, "filename": NAME, "line": 1}]
        rank.collectives[NAME] = 1
        rank.entry(NAME if number else "all_reduce", NAME, False, frames=frames)
        (folders["dumps"] / f"rank_{number}").write_text(json.dumps(rank.dump()))
    return root, {kind: folder.name for kind, folder in folders.items()}


def output(inputs, line, *more):
    root, folders = inputs
    done = run(*[folders.get(word, word) for word in line.split()], *more, cwd=root)
    assert not CONTROLS.search(done.stdout + done.stderr), (line, more)
    return done.stdout


@pytest.mark.parametrize("line", LINES)
def test_no_table_has_an_escape_or_a_formula(inputs, line):
    output(inputs, line)
    found = json.loads(output(inputs, line, "--format=json"))
    for name, table in found["tables"].items():
        if "=cmd" not in str(table):
            continue
        cells = csv.reader(io.StringIO(output(inputs, line, "--format=csv", "--table", name)))
        cells = [cell for row in cells for cell in row]
        assert any("=cmd" in cell for cell in cells)
        assert not [cell for cell in cells if re.match(r"\s*[=+@]", cell)]


@pytest.mark.parametrize(
    "line",
    [
        "timeline job -o t.json",
        "report job -o r.html",
        "compat pipeviz job 0 3 1",
        "compat iprof -r thapi",
    ],
)
def test_what_other_commands_print(inputs, line):
    output(inputs, line)


def test_errors_and_json_keep_the_name(inputs):
    root, folders = inputs
    assert "\\x1b[2J" in run("tally", root / NAME, status=1).stderr
    assert NAME in [row["name"] for row in tables("tally", root / folders["job"])["tally"]]

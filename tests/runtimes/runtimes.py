"""Records the scenario programs, and reads the results."""

import json
import re

import pytest
from recording import BUILD, RANKSCOPE, analyze, column, record, run

FOLDER = BUILD / "tests" / "runtimes"
HIP_DOUBLE = "hip-double/libamdhip64.so.6"


def built(name):
    path = FOLDER / name
    return path if path.exists() else pytest.skip(f"{name} was not built")


def record_command(command, *flags, status=0, **variables):
    return record("-o", "out", "--no-tally", *flags, "--", *command, status=status, env=variables)


def tally(value, *domains):
    rows = [row for row in analyze("tally")["tally"] if row["domain"] in domains]
    return column(rows, value, "name")


def warnings():
    return analyze("tally")["warnings"]


def details(value):
    rows = [row for row in analyze("tally")["details"] if row[value] is not None]
    return column(rows, value, "name", "detail")


def iprof(*arguments, **options):
    return run(RANKSCOPE, "compat", "iprof", *arguments, **options).stdout


def iprof_rows(*flags):
    """{section or (section, level): {name: row}} of the recording."""
    found = json.loads(iprof("-j", *flags, "-r", "out"))
    rows = {"device": found.get("device", {}).get("data")}
    for section in ("host", "traffic"):
        rows |= {(section, level): table["data"] for level, table in found.get(section, {}).items()}
    return rows


def times(text):
    """When each line of the trace that holds `text` happened, in ns since the first line."""
    lines = iprof("-t", "-r", "out", env={"TZ": "UTC"})
    found = [
        (((int(h) * 60 + int(m)) * 60 + int(s)) * 10**9 + int(ns), rest)
        for h, m, s, ns, rest in re.findall(r"(?m)^(\d\d):(\d\d):(\d\d)\.(\d{9}) (.*)$", lines)
    ]
    return [(time - found[0][0]) % (86400 * 10**9) for time, rest in found if text in rest]

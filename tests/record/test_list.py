"""`rankscope record --list`, and variables that hold one library."""

import json
import shutil
from pathlib import Path

from recording import LIBRARIES, RANKSCOPE, column, record, run


def installed_with(**manifests):
    """A copy of the program that has only these back ends."""
    shutil.copy(RANKSCOPE, "rankscope")
    Path("lib/rankscope").mkdir(parents=True)
    for name, text in manifests.items():
        Path(f"lib/rankscope/{name}.backend").write_text(text)
    return Path("rankscope").resolve()


def listed(program, **options):
    text = run(program, "record", "--list", "--format=json", **options).stdout
    return json.loads(text)["tables"]["backends"]


def test_every_built_back_end_is_listed():
    rows = listed(RANKSCOPE)
    built = {path.stem for path in LIBRARIES.glob("*.backend")}
    assert {row["backend"] for row in rows if row["built"]} == built
    assert all(row["on"] == (row["reason"] is None) for row in rows)
    assert all(Path(row["runtime"]).exists() for row in rows if row["on"])
    assert "runs no program" in record("--list", "true", status=2).stderr


def test_the_list_says_why_a_back_end_is_off():
    rows = listed(installed_with(mpi="TOOL= ours.so\n"), env={"TOOL": "/opt/theirs.so"})
    reasons = column(rows, "reason", "backend")
    assert reasons["mpi"] == "TOOL names another tool"
    assert reasons["opencl"] == "the build found no CL/cl_layer.h"


def test_a_variable_with_room_for_one_library_is_left_to_another_tool():
    command = [installed_with(mpi="TOOL= ours.so\n"), "record", "--", "printenv", "TOOL"]
    assert run(*command).stdout == f"{Path.cwd()}/lib/rankscope/ours.so\n"
    done = run(*command, env={"TOOL": "/opt/theirs.so"})
    assert done.stdout == "/opt/theirs.so\n"
    assert "TOOL names another tool" in done.stderr

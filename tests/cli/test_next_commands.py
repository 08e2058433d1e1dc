"""Every command that a finding suggests runs when it is pasted into a shell."""

import os
import re
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT, rows, run

JOBS = [
    "examples/ddp/traces",
    "tests/record/version-1/hang",
    "tests/record/version-1/wildcards",
    "tests/cli/models/leak.json.gz",
    "tests/cli/models/unfused.json.gz",
    *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("tests/truth/jobs/*/traces")),
]


@pytest.mark.parametrize("job", JOBS)
def test_next_runs_whatever_the_path(tmp_path, job):
    name = "-it's a $HOME `job` * é"
    (shutil.copytree if (ROOT / job).is_dir() else shutil.copy)(ROOT / job, tmp_path / name)
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    for finding in rows("summary", f"./{name}", cwd=tmp_path):
        done = subprocess.run(
            finding["next"], shell=True, cwd=tmp_path, env=environment, capture_output=True
        )
        assert done.returncode == 0, (finding["next"], done.stderr)


def test_a_path_that_cannot_be_shown_is_escaped(tmp_path):
    name = os.fsdecode(b"it's\t1\n\\ \xff7")
    shutil.copytree(ROOT / JOBS[0], tmp_path / name)
    command = re.search("next: (.*)", run(name, cwd=tmp_path).stdout)[1]
    subprocess.run(["bash", "-c", f"{BUILD}/{command}"], cwd=tmp_path, check=True)

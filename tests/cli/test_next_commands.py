"""Every command that a finding suggests runs when it is pasted into a shell."""

import os
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT, rows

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

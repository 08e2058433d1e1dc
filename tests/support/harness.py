"""Runs the built program."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RANKSCOPE_BUILD", ROOT / "build"))
PROGRAM = BUILD / "rankscope"


def run(*args, status=0, stdin=None, env=None, program=PROGRAM, cwd=None):
    """The finished process, with its output as text, which must be valid UTF-8."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("COLUMNS", "RANKSCOPE_COMM_KERNELS")
    }
    done = subprocess.run(
        [str(program), *map(str, args)],
        input=stdin,
        capture_output=True,
        env=inherited | (env or {}),
        cwd=cwd,
        timeout=120,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stderr
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done


def result(*args, **options):
    return json.loads(run(*args, "--format", "json", **options).stdout)


def tables(*args, **options):
    return result(*args, **options)["tables"]


def rows(command, *args, **options):
    """The command's first table."""
    return tables(command, *args, **options)[command]


def warnings(*args, **options):
    return "\n".join(f"{w['file']}: {w['message']}" for w in result(*args, **options)["warnings"])


def pick(table, *columns):
    """Rows as tuples of these columns, or as values if there is one column."""
    picked = [tuple(row[column] for column in columns) for row in table]
    return [row[0] for row in picked] if len(columns) == 1 else picked

"""A command that cannot finish says why, and leaves what was there before."""

import json
import os
import signal
import subprocess

import commands
import pytest
from confined import DOUBLE, run, unsanitized
from harness import PROGRAM, pick
from nvidia_files import save

OLD = b"an earlier result"


@pytest.fixture(params=commands.writers(None, None))
def writer(request, job, counters, tmp_path):
    """A command line, whose file exists already."""
    line = commands.writers(job, counters)[request.param]
    (tmp_path / request.param).write_bytes(OLD)
    return [*line, tmp_path / request.param]


def is_untouched(path):
    return list(path.parent.iterdir()) == [path] and path.read_bytes() == OLD


def test_a_full_disk(writer):
    done = run(*writer, file_bytes=100)
    assert done.returncode == 1 and f"{writer[-1]}: " in done.stderr
    assert ("disk I/O error" if "--export" in writer else "File too large") in done.stderr
    assert is_untouched(writer[-1]) and "Wrote" not in done.stdout


@unsanitized
def test_ctrl_c_at_the_last_moment(writer):
    assert run(*writer, env=DOUBLE | {"FAULT_INTERRUPT": "1"}).returncode == -signal.SIGINT
    assert is_untouched(writer[-1])


def test_the_output_is_a_loop_of_links(writer):
    path = writer[-1]
    path.unlink()
    path.symlink_to(path.name)
    done = run(*writer)
    assert done.returncode == 1 and "levels of symbolic links" in done.stderr
    assert list(path.parent.iterdir()) == [path] and path.is_symlink()


@unsanitized
def test_memory_runs_out_anywhere(writer):
    path = writer[-1]
    if "--plot" in writer:
        pytest.skip("cairo and fontconfig make most of these allocations")

    def attempt(failing):
        path.write_bytes(OLD)
        return run(*writer, "-j1", env=DOUBLE | {"FAULT_ALLOCATION": str(failing)})

    count = int(attempt(0).stderr.split("allocations: ")[1])
    whole, refusals = path.read_bytes(), 0
    for failing in range(count, 0, -(count // int(os.environ.get("RANKSCOPE_FAULTS", 20)) or 1)):
        done = attempt(failing)
        if done.returncode == 0:
            assert path.read_bytes() == whole, failing
        else:
            assert done.returncode == 1 and "memory" in done.stderr, (failing, done.stderr)
            assert is_untouched(path), failing
            refusals += 1
    assert refusals > 0


@pytest.mark.parametrize(
    "line", [["summary"], ["report", "-o", "-"], ["sql", "-e", "SELECT * FROM events"]]
)
def test_standard_output_is_closed_or_full(job, line):
    reading, writing = os.pipe()
    os.close(reading)
    done = run(*line, job, stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, "")
    with open("/dev/full", "w") as full:
        done = run(*line, job, stdout=full)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_loops_of_links_among_the_inputs(tmp_path):
    commands.write_job(tmp_path)
    (tmp_path / "rank_0/up").symlink_to("..")
    (tmp_path / "self").symlink_to("self")
    found = json.loads(run("breakdown", tmp_path, "--format=json").stdout)
    assert pick(found["tables"]["breakdown"], "rank") == [0, 1, 2]
    assert pick(found["warnings"], "file") == [str(tmp_path / "self")]
    done = run(tmp_path / "self")
    assert done.returncode == 1 and "levels of symbolic links" in done.stderr


def test_ctrl_c_while_nsys_exports(tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "r.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report\0")
    double = ["#!/bin/sh", 'echo half > "$5"', "kill -INT $PPID"]
    save(tmp_path / "nsys", double).chmod(0o755)
    env = {"PATH": str(tmp_path), "TMPDIR": str(tmp_path / "tmp")}
    assert run("tally", tmp_path / "r.nsys-rep", "-j1", env=env).returncode == -signal.SIGINT
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("line", [["tally"], ["sql", "-e", "SELECT count(*) AS calls FROM events"]])
def test_a_growing_file_is_read_as_it_was_found(tmp_path, line):
    header = "rank,step,op,start_us,duration_us\n"
    log, fifo = tmp_path / "log.csv", tmp_path / "fifo"
    log.write_text(header + "0,1,F,0,100\n0,1,F,200,1")
    os.mkfifo(fifo)
    with subprocess.Popen(
        [PROGRAM, *line, log, fifo, "--format=json"], stdout=subprocess.PIPE
    ) as process:
        # The program opens the pipe once it has found the log, and reads neither before it ends.
        with fifo.open("w") as pipe, log.open("a") as growing:
            growing.write("00\n0,1,F,400,100\n")
            growing.flush()
            pipe.write(header + "1,1,F,0,100\n")
        found = json.load(process.stdout)
    assert pick(found["tables"][line[0]], "calls") == [2]
    assert "still growing" in str(found["warnings"])

"""The recorder's core, driven by a test double of a back end."""

import resource
import signal
from pathlib import Path

import pytest
import rsrec
from recording import (
    DOUBLE,
    RANKSCOPE,
    analyze,
    calls,
    cells,
    column,
    record_double,
    run,
    started,
    wait_until,
)


def counts_by_process():
    return sorted(rsrec.calls(one).get("work", 0) for one in rsrec.read_folder("out"))


def test_a_million_sizes_fill_a_fixed_histogram():
    record_double("sizes=1000000")
    tally = analyze("tally")
    (row,) = tally["traffic"]
    assert (row["bytes"], row["count"]) == (500_000_500_000, 1_000_000)
    assert (row["min_bytes"], row["mean_bytes"], row["max_bytes"]) == (1, 500_001, 1_000_000)
    classes = {(2**n, 2 ** (n + 1) - 1): min(2**n, 1_000_001 - 2**n) for n in range(20)}
    assert column(tally["sizes"], "count", "min_bytes", "max_bytes") == classes
    assert rsrec.read_folder("out")[0].file_bytes <= 65536


def test_details_are_capped_with_an_overflow_row_and_exact_totals():
    record_double("sizes=1000", flags=["--detail-rows", "20"])
    tally = analyze("tally")
    assert column(tally["details"], "calls", "detail") == {
        **{str(size): 1 for size in range(1, 11)},
        "[overflow]": 990,
    }
    assert column(tally["details"], "bytes", "detail")["[overflow]"] == 500_500 - 55
    assert [(row["calls"], row["bytes"]) for row in tally["tally"]] == [(1000, 500_500)]


def test_thousands_of_peers():
    record_double("peers=5000")
    assert cells("p2p") == {("rank0", f"rank{n % 5000}"): (n, 1) for n in range(1, 5001)}


def test_threads_count_exactly():
    record_double("threads=200000", flags=["--trace"])
    assert calls() == {"work": 800000}


def test_short_lived_threads_take_bounded_room():
    record_double("short-threads=2000")
    assert calls() == {"work": 2000}
    assert len(rsrec.read_folder("out")[0].threads) == 256


def test_a_forked_child_has_its_own_file_and_a_shell_has_none():
    record_double("calls=10", "fork=5", "system", "calls=10", flags=["--trace"])
    assert counts_by_process() == [5, 20]
    assert calls() == {"work": 25, "launch": 1}


def test_a_forked_child_that_makes_no_call_leaves_no_file():
    record_double("calls=10", "fork=0")
    assert counts_by_process() == [10]


def test_exec_keeps_the_earlier_file():
    record_double("calls=3", "exec", "calls=4")
    assert counts_by_process() == [3, 4]
    assert calls() == {"work": 7}


def test_the_program_may_close_all_files_change_folder_and_clear_its_environment():
    record_double("wander", "calls=1", "wander", "peers=5000", flags=["--trace"])
    assert calls() == {"work": 1, "send": 5000}
    assert analyze("tally")["warnings"] == []


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_a_crash_loses_nothing(number):
    done = record_double("calls=1234", f"signal={number}", flags=["--trace"], status=-number)
    assert calls() == {"work": 1234}
    assert "1,234" in done.stdout and "had not exited" in done.stderr


def test_the_exit_is_marked_and_no_variable_is_stored():
    record_double("calls=1", "exit=7", status=7, env={"TOKEN": "correct-horse"})
    (process,) = rsrec.read_folder("out")
    assert process.flags & rsrec.EXITED and process.exit_code == 7
    assert process.path.name.endswith(f".{process.pid}.rsrec")
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    assert not any(b"correct-horse" in path.read_bytes() for path in files)


@pytest.mark.parametrize("clock", ["", "system"])
def test_times_are_right_even_if_the_process_is_killed(clock):
    done = record_double("sleep=100", "signal=9", status=-9, env={"RANKSCOPE_CLOCK": clock})
    slept_ns = int(done.stdout.split()[1])
    (row,) = analyze("tally")["tally"]
    # The call encloses the sleep; the upper bound only rules out a wrong unit.
    assert slept_ns * 0.9999 <= row["total_ns"] < slept_ns * 1.9
    assert not (clock and rsrec.read_folder("out")[0].flags & rsrec.CYCLE_CLOCK)


@pytest.mark.parametrize("flags", [[], ["--trace"]])
def test_device_time_and_traffic(flags):
    record_double("device", flags=["-k", *flags])
    tally = analyze("tally")
    assert column(tally["tally"], "bytes", "domain", "name") == {
        ("kernel", "saxpy"): None,
        ("copy", "upload"): 4096,
        ("api", "launch"): None,
    }
    assert column(tally["details"], "total_ns", "name", "detail") == {("saxpy", "{64}"): 5_000_000}
    assert tally["warnings"] == ["a note from the double"]
    assert cells("explicit") == {("host", "gpu1"): (4096, 1)}
    (row,) = analyze("breakdown")["breakdown"]
    shares = [row[key] for key in ("device", "span_ns", "compute_ns", "memory_ns", "idle_ns")]
    assert shares == [1, 8_000_000, 5_000_000, 1_000_000, 2_000_000]


def test_sums_that_exceed_the_span_are_not_passed_off_as_a_breakdown():
    record_double("device", "device", "device", "device", "device", "device")
    found = analyze("breakdown")
    (row,) = found["breakdown"]
    if row["span_ns"] < 36_000_000:  # unless the machine stalled between the steps
        assert row["compute_ns"] is None and any("--trace" in text for text in found["warnings"])


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_file_size_limit_costs_rows_but_not_the_program():
    done = record_double("peers=5000", "calls=77", preexec_fn=limit_files(65536))
    assert done.stdout.startswith("done\n")
    found = analyze("matrix")
    assert set(found["warnings"]) == {
        "the file could not grow while it was recorded: File too large",
        "77 calls were not counted",
        f"{5000 - len(found['matrix']):,} transfers are missing from the traffic or the matrix",
    }
    assert calls() == {"send": 5000}


def on_small_disk(size, script):
    """Runs a shell script with a tmpfs at disk/, in namespaces of its own."""
    Path("disk").mkdir()
    mount = f"mount -t tmpfs -o size={size} tmpfs disk"
    if run("sh", "-c", f"unshare -rm {mount}", status=None).returncode:
        pytest.skip("cannot mount a small file system here")
    double = " ".join(map(str, DOUBLE))
    return run("unshare", "-rm", "sh", "-ec", f"{mount}; {script}", RANKSCOPE, double)


def test_a_disk_that_fills_costs_the_trace_but_not_the_totals():
    done = on_small_disk("256k", '"$0" record -t -o disk/out -- $1 calls=500000; cp -r disk/out .')
    assert done.stdout.startswith("done\n")
    assert "No space left on device" in done.stderr and "items were dropped" in done.stderr
    assert calls() == {"work": 500000}


def test_a_disk_that_is_full_from_the_start():
    fill = "cat /dev/zero >disk/filler 2>/dev/null || true"
    done = on_small_disk("64k", f'{fill}; "$0" record -o disk/out -- $1 calls=5')
    assert done.stdout == "done\n"
    assert done.stderr.count("No space left on device; the program runs on unrecorded") == 1


def test_a_folder_that_cannot_be_made():
    Path("out").write_text("a file")
    done = record_double("calls=5", "exit=3", status=3)
    assert "cannot record into out: Not a directory; the program runs unrecorded" in done.stderr
    done = run(*DOUBLE, "calls=5", env={"RANKSCOPE_OUTPUT": "out"})
    assert done.stdout == "done\n" and done.stderr.count("runs on unrecorded") == 1


def test_a_running_process_can_be_read():
    def counted():
        done = run(RANKSCOPE, "tally", "--format=csv", "out", status=None)
        rows = done.stdout.splitlines()[1:]
        return int(rows[0].split(",")[4]) if rows else 0

    with started(*DOUBLE, "calls=100000000000", env={"RANKSCOPE_OUTPUT": "out"}):
        first = wait_until(counted)
        wait_until(lambda: counted() > first)
        (row,) = analyze("tally")["tally"]
        assert row["min_ns"] <= row["mean_ns"] <= row["max_ns"]


@pytest.fixture
def staging():
    Path("local").mkdir()
    return {"RANKSCOPE_STAGE": "1", "RANKSCOPE_STAGE_FOLDER": str(Path("local").resolve())}


def test_a_staged_file_is_copied_out_at_exit(staging):
    steps = ["calls=300000", "fork=5", "peers=3000"]
    record_double(*steps, flags=["--trace"], env={**staging, "RANKSCOPE_STAGE_MS": "1"})
    assert counts_by_process() == [5, 300000]
    assert all(one.flags & rsrec.STAGED for one in rsrec.read_folder("out"))
    assert len(cells("p2p")) == 3000 and analyze("breakdown")["warnings"] == []
    assert list(Path("local").iterdir()) == []


def test_a_staged_file_is_copied_out_while_the_process_hangs(staging):
    def is_inside_pause():
        copies = [path for path in Path("out").glob("*.rsrec") if path.read_bytes()[:1] == b"\x89"]
        process = copies and rsrec.read(copies[0])
        thread = process and rsrec.open_call(process)
        return thread and process.names.get(thread.name) == "pause"

    env = {**staging, "RANKSCOPE_OUTPUT": "out", "RANKSCOPE_STAGE_MS": "20"}
    with started(*DOUBLE, "calls=42", "sleep=55000", env=env):
        wait_until(is_inside_pause)
    assert calls() == {"work": 42}
    assert "since the last periodic copy" in analyze("tally")["warnings"][0]


def test_the_staged_file_of_a_killed_process_is_rescued(staging):
    record_double("calls=42", "signal=9", env=staging, status=-9)
    assert calls() == {"work": 42}
    assert "every call that had returned is counted" in analyze("tally")["warnings"][0]
    assert list(Path("local").iterdir()) == []


def test_the_copying_thread_does_not_keep_a_finished_program_alive(staging):
    record_double("calls=7", "pthread-exit", env={**staging, "RANKSCOPE_STAGE_MS": "10"})
    assert calls() == {"work": 7} and analyze("tally")["warnings"] == []

"""The report's size and opening time at 4,096 ranks; diff, sql and report beside HTA.

Usage, after `make bench`: .venv/bin/python bench/report_speed.py [TRACE...]
Each TRACE is a real Kineto trace of rank 0 with device events and steps.
"""

import os
import resource
import sys
import tempfile
from pathlib import Path

from enlarge import enlarge
from timing import BUILD, Command, print_table, time_once

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/support"))
import large_job
from browser import Browser

MB = 10**6
ROUNDS = 5
PROGRAM = BUILD / "rankscope"
PEERS = [sys.executable, str(Path(__file__).with_name("report_peers.py"))]
KERNEL_TIMES = "SELECT name, sum(dur_ns) FROM events WHERE domain = 'kernel' GROUP BY name"
# The second frame begins once the first has been painted.
PAINTED = """new Promise(done => requestAnimationFrame(
    () => requestAnimationFrame(() => done(performance.now()))))"""


def cpu_seconds(command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    time_once(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def opening_ms(page: Path, profile: Path) -> float:
    """In a new browser, so that nothing is compiled or cached yet."""
    browser = Browser(profile)
    try:
        browser.open(page)
        assert not browser.complaints
        return float(browser.value(PAINTED))
    finally:
        browser.close()


def at_scale(work: Path) -> list[str]:
    log = large_job.write(work / "log.csv", 16, 256, microbatches=16, steps=5, slow_rank=2345)
    page = work / "report.html"
    seconds = cpu_seconds([PROGRAM, "report", log, "-o", page])
    times = [opening_ms(page, work / f"profile{i}") for i in range(ROUNDS)]
    return [
        f"{log.stat().st_size / MB:.0f} MB",
        f"{seconds:.1f} s",
        f"{page.stat().st_size / MB:.1f} MB",
        f"{min(times):.0f} to {max(times):.0f} ms",
    ]


def against_hta(trace: Path, work: Path) -> list[str]:
    folder = work / trace.name.split(".")[0]
    folder.mkdir()
    enlarge(trace, folder / "rank0.json", 50 * MB)
    commands: dict[str, Command] = {
        "diff": [folder, folder],
        "sql": [folder, "-e", KERNEL_TIMES],
        "report": [folder, "-o", os.devnull],
    }
    cells = [folder.name]
    for name, arguments in commands.items():
        ours = min(cpu_seconds([PROGRAM, name, "-j", "1", *arguments]) for _ in range(ROUNDS))
        theirs = time_once([*PEERS, name, folder], self_timed=True)
        cells.append(f"{ours * 1000:.0f} ms, {theirs / ours:.0f}x")
    return cells


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        print_table(["Log", "CPU time to write", "Report", "Time to open"], [at_scale(work)])
        rows = [against_hta(Path(trace), work) for trace in sys.argv[1:]]
        print_table(["Trace", "`diff`", "`sql`", "`report`"], rows)


if __name__ == "__main__":
    main()

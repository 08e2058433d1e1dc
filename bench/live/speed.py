"""Time and memory of `summary` on long and wide jobs, and what `watch` takes to follow a wide one.

Usage, after `make`: .venv/bin/python bench/live/speed.py long|tiles|wide|follow [OPTIONS]
The recordings are generated, and need up to 2 GB in TMPDIR. Times are CPU time, on one thread.
"""

import argparse
import json
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "tests/support")]

from long_recordings import TICK_NS, Phase, image, write  # noqa: E402
from scale import MB, Cost, measure  # noqa: E402
from stragglers_speed import SLOW_RANK, write_job  # noqa: E402
from timing import BUILD, print_table  # noqa: E402


def cost_of(program: Path, command: str, path: Path, rounds: int, threads: int = 1) -> Cost:
    costs = [measure([program, command, "-j", str(threads), path], 1) for _ in range(rounds)]
    return min(costs, key=lambda cost: cost.cpu_s)


def brief(cost: Cost) -> str:
    return f"{cost.cpu_s:.2f} s, {cost.peak_bytes / MB:,.0f} MB"


def culprits(program: Path, path: Path) -> list[int]:
    command = [str(program), "summary", "--format", "json", str(path)]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    findings = json.loads(output)["tables"]["summary"]
    return [finding["rank"] for finding in findings if finding["kind"] == "slow-rank"]


def turning_slow(calls: int) -> list[Phase]:
    """Rank 2 takes half as long again in the second half."""
    return [Phase(calls // 2, 1_000_000), Phase(calls // 2, 1_000_000, 10_000, [2], 1_500_000)]


def slow_at_times(calls: int) -> list[Phase]:
    """Rank 2 takes half as long again in two of five phases, so that each needs a sample."""
    sound, slow = turning_slow(2 * calls // 5)
    return [sound, slow, sound, slow, sound]


def long_jobs(program: Path, work: Path, rounds: int) -> None:
    rows = []
    for calls in (4_000_000, 40_000_000):
        for version in (2, 1):
            make = partial(image, ranks=4, phases=slow_at_times(calls // 4), traced=5)
            folder = write(work / "long", 4, partial(make, version=version))
            assert set(culprits(program, folder)) == {2}
            summary, breakdown = (
                cost_of(program, command, folder, rounds) for command in ("summary", "breakdown")
            )
            ratio = f"{summary.cpu_s / breakdown.cpu_s:.2f}x"
            most = f"{cost_of(program, 'summary', folder, 1, 16).peak_bytes / MB:,.0f} MB"
            rows.append([f"{calls:,}", str(version), brief(summary), most, brief(breakdown), ratio])
    print_table(["Calls", "Format", "`summary`", "With 16 threads", "`breakdown`", "Ratio"], rows)


def tiled_jobs(program: Path, work: Path) -> None:
    commands, rows = ["collectives", "critical-path", "predict", "matrix"], []
    for calls in (4_000_000, 40_000_000):
        make = partial(image, ranks=4, phases=slow_at_times(calls // 4), traced=5)
        folder = write(work / "long", 4, make)
        rows.append([f"{calls:,}", *(brief(cost_of(program, c, folder, 1)) for c in commands)])
    print_table(["Calls", *(f"`{command}`" for command in commands)], rows)


def write_log(path: Path, ranks: int, steps: int) -> None:
    chance, now = random.Random(1), 0
    with path.open("w") as log:
        log.write("rank,step,op,group,bytes,start_us,duration_us\n")
        for step in range(steps):
            works = [chance.randrange(1000, 1020) + 500 * (rank == 2) for rank in range(ranks)]
            length = max(works) + 100
            log.writelines(
                f"{rank},{step},compute,,,{now},{work}\n"
                f"{rank},{step},all_reduce,world,1024,{now + work},{length - work}\n"
                for rank, work in enumerate(works)
            )
            now += length


def write_recording(path: Path, ranks: int, calls: int) -> None:
    write(path, ranks, partial(image, ranks=ranks, phases=turning_slow(calls), traced=2, version=1))


def wide_jobs(program: Path, released: Path | None, work: Path, rounds: int) -> None:
    rows = []
    jobs: list[tuple[int, int, str, Callable[[Path, int, int], None]]] = [
        (4096, 1000, "recording", write_recording),
        (4096, 1000, "PyTorch traces", write_job),
        (4096, 1000, "operation log", write_log),
        (100_000, 100, "recording", write_recording),
    ]
    for ranks, calls, kind, write_input in jobs:
        with tempfile.TemporaryDirectory(dir=work) as name:
            write_input(path := Path(name, "job"), ranks, calls)
            assert culprits(program, path) == [SLOW_RANK if write_input is write_job else 2]
            ours = cost_of(program, "summary", path, rounds)
            cells = ["", ""]
            if released and ranks < 100_000:
                theirs = cost_of(released, "summary", path, rounds)
                shares = ours.cpu_s / theirs.cpu_s, ours.peak_bytes / theirs.peak_bytes
                cells = [brief(theirs), "{:.2f}, {:.2f}".format(*shares)]
            rows.append([f"{ranks:,} x {calls:,}, {kind}", brief(ours), *cells])
            print(*rows[-1], sep="; ", file=sys.stderr)
    print_table(["Ranks x collectives", "`summary`", "The released build", "Ratios"], rows)


class GrowingFile:
    """Adds a window at a time to a generated recording, in place, as its process would."""

    def __init__(self, path: Path) -> None:
        data, at = path.read_bytes(), 1344
        self.path, self.places = path, {}
        while at < len(data):
            kind, size = struct.unpack_from("<2I", data, at)
            self.places[kind], at = at, at + size
        (self.count,) = struct.unpack_from("<Q", data, self.places[24] + 24)
        last = self.places[24] + 64 + 56 * (self.count - 1)
        self.point = list(struct.unpack_from("<7q", data, last))

    def grow(self, phase: Phase, rank: int) -> None:
        length = phase.calls * phase.call_ns
        wait = length - phase.calls * phase.work_of(rank)
        more = (length, length, wait, 0, 0, phase.calls, phase.calls * phase.size)
        self.point = [a + b for a, b in zip(self.point, more, strict=True)]
        end = self.point[0] // TICK_NS
        file = os.open(self.path, os.O_WRONLY)
        os.pwrite(file, struct.pack("<7q", *self.point), self.places[24] + 64 + 56 * self.count)
        self.count += 1
        os.pwrite(file, struct.pack("<Q", self.count), self.places[24] + 24)
        os.pwrite(file, struct.pack("<2Q", end - 1, end), self.places[2] + 32)
        os.pwrite(file, struct.pack("<Q", self.point[5]), self.places[3] + 16)
        os.close(file)


def follow(program: Path, work: Path, ranks: int) -> None:
    sound, slow = Phase(100, 10_000_000, 0), Phase(83, 10_000_000, 0, [2], 12_000_000)
    past = [sound] * 20
    make = partial(image, ranks=ranks, phases=past, has_ended=False, start_ns=time.time_ns())
    folder = write(work / "job", ranks, make)
    files = [GrowingFile(folder / f"node{r // 8}.{r + 1}.rsrec") for r in range(ranks)]
    alarm, begin = work / "alarm", time.monotonic()
    command = [str(program), "watch", str(folder), "--wait", "1min", "--until-finding"]
    with subprocess.Popen(
        [*command, "--on-finding", f"cat > {alarm}"], stdout=subprocess.DEVNULL
    ) as watcher:
        for second in range(120):
            time.sleep(max(begin + second + 1 - time.monotonic(), 0))
            ended, _, usage = os.wait4(watcher.pid, os.WNOHANG)
            if ended:
                break
            for rank, file in enumerate(files):
                file.grow(slow if second >= 30 else sound, rank)
        else:
            watcher.terminate()
            raise SystemExit("there was no alarm")
    assert json.loads(alarm.read_text())["rank"] == 2
    cores = (usage.ru_utime + usage.ru_stime) / (time.monotonic() - begin)
    named = f"{time.monotonic() - begin - 30:.0f} s"
    row = [f"{ranks:,}", f"{cores:.2f}", f"{usage.ru_maxrss * 1024 / MB:,.0f} MB", named]
    print_table(["Ranks", "Cores", "Memory", "The slow rank is named after"], [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["long", "tiles", "wide", "follow"])
    parser.add_argument("--program", type=Path, default=BUILD / "rankscope")
    parser.add_argument("--released", type=Path, help="an earlier build to compare with")
    parser.add_argument("--ranks", type=int, default=10_000, help="to follow")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if args.what == "long":
            long_jobs(args.program, Path(name), args.rounds)
        elif args.what == "tiles":
            tiled_jobs(args.program, Path(name))
        elif args.what == "wide":
            wide_jobs(args.program, args.released, Path(name), args.rounds)
        else:
            follow(args.program, Path(name), args.ranks)


if __name__ == "__main__":
    main()

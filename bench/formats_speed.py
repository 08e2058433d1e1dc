"""Times the reading of .xplane.pb against jaxlib's own reader, and of archives against unpacking.

Usage: python bench/formats_speed.py [ROUNDS]
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import BUILD, Command, print_table

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests/support"))
import xplanes  # noqa: E402

# Parsing alone, without its import and without a look at any event.
JAXLIB = """
import sys, time
from jax.profiler import ProfileData
start = time.process_time()
ProfileData.from_file(sys.argv[1])
print(time.process_time() - start)
"""


def cpu_seconds(*commands: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for command in commands:
        subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def best(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    turns = [[contender() for contender in contenders] for _ in range(rounds)]
    return [min(times) for times in zip(*turns, strict=True)]


def ours(command: str, path: Path) -> Command:
    return [BUILD / "rankscope", command, "-j1", path]


def write_profiles(folder: Path) -> dict[str, Path]:
    job = ROOT / "tests/support/jax_job.py"
    subprocess.run([sys.executable, job, folder / "cpu", "3000"], check=True)
    gpu, tpu = folder / "gpu.xplane.pb", folder / "tpu.xplane.pb"
    gpu.write_bytes(xplanes.space(*xplanes.gpu_job(devices=8, steps=100, repeats=800)))
    tpu.write_bytes(
        xplanes.space(*(xplanes.tpu_core(i, steps=200, repeats=1600) for i in range(4)))
    )
    return {
        "Real, 4 CPU devices": next(folder.glob("cpu/**/*.xplane.pb")),
        "Generated, 8 GPUs": gpu,
        "Generated, 4 TPU cores": tpu,
    }


def profile_row(name: str, path: Path, rounds: int) -> list[str]:
    megabytes = path.stat().st_size / 1e6
    mine, theirs = best(
        rounds,
        lambda: cpu_seconds(ours("breakdown", path)),
        lambda: float(subprocess.check_output([sys.executable, "-c", JAXLIB, path])),
    )
    speeds = [f"{megabytes / seconds:,.0f}" for seconds in (mine, theirs)]
    return [name, f"{megabytes:.0f}", *speeds, f"{theirs / mine:.1f}x"]


def archive_row(ending: str, folder: Path, rounds: int) -> list[str]:
    archive = folder / f"job.{ending}"
    subprocess.run(["tar", "-caf", archive, "-C", folder, "traces"], check=True)

    def by_hand() -> float:
        with tempfile.TemporaryDirectory() as target:
            unpack: Command = ["tar", "-xf", archive, "-C", target]
            return cpu_seconds(unpack, ours("breakdown", Path(target)))

    mine, theirs = best(rounds, lambda: cpu_seconds(ours("breakdown", archive)), by_hand)
    return [ending, f"{mine:.2f}", f"{theirs:.2f}", f"{mine / theirs:.2f}"]


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(
            ["Profile", "MB", "`breakdown`, MB/s", "jaxlib, MB/s", "Faster by"],
            [profile_row(*profile, rounds) for profile in write_profiles(folder).items()],
        )
        for copy in range(100):
            (folder / f"traces/{copy}").mkdir(parents=True)
            for trace in (ROOT / "examples/ddp/traces").glob("*.gz"):
                with open(folder / f"traces/{copy}/{trace.stem}", "wb") as plain:
                    subprocess.run(["gzip", "-dc", trace], stdout=plain, check=True)
        print_table(
            ["Archive", "`breakdown`, s", "`tar -x`, then `breakdown`, s", "Ratio"],
            [archive_row(ending, folder, rounds) for ending in ("tar.gz", "tar.zst", "tar.xz")],
        )


if __name__ == "__main__":
    main()

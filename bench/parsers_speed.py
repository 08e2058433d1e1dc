"""Times whole analyses beside the fastest JSON parsers, which only parse.

Usage: .venv/bin/python bench/parsers_speed.py TRACE...

Each trace is enlarged to 50 MB. Figures are CPU time on one thread, the best of five turns.
rankscope's includes starting the process; the parsers' includes reading the file.
"""

import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec
import simdjson
from enlarge import enlarge

PROGRAM = Path(__file__).resolve().parents[1] / "build/rankscope"
SIZE_BYTES, ROUNDS = 50_000_000, 5


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def contenders(path: Path) -> dict[str, Callable[[], object]]:
    fields = [("name", str, ""), ("cat", str, ""), ("ts", float, 0), ("dur", float, 0)]
    event = msgspec.defstruct("Event", fields, gc=False)
    trace = msgspec.defstruct("Trace", [("traceEvents", list[event])])  # type: ignore[valid-type]

    def command(name: str) -> Callable[[], object]:
        return lambda: subprocess.run([PROGRAM, name, "-j1", path], capture_output=True, check=True)

    return {
        "breakdown": command("breakdown"),
        "summary": command("summary"),
        "simdjson": lambda: simdjson.Parser().load(str(path)),
        "msgspec, four fields": lambda: msgspec.json.decode(path.read_bytes(), type=trace),
        "json.load": lambda: json.loads(path.read_bytes()),
    }


def main() -> None:
    for source in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "trace.json")
            enlarge(source, path, SIZE_BYTES)
            best: dict[str, float] = {}
            for name, contender in [*contenders(path).items()] * ROUNDS:
                start = cpu_seconds()
                contender()
                best[name] = min(best.get(name, float("inf")), cpu_seconds() - start)
            print(f"{source.name}, {path.stat().st_size / 1e6:.0f} MB")
        for name, seconds in best.items():
            print(f"  {name:22} {seconds * 1000:5.0f} ms  {seconds / best['breakdown']:.1f}x")


if __name__ == "__main__":
    main()

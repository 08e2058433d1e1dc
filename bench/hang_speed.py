"""Times `rankscope hang` on generated Flight Recorder dumps, against only unpickling them.

Usage: python bench/hang_speed.py [PROGRAM]
"""

import pickle
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENTRIES = 100
GROUP_SIZE = 8


def write_dump(path: Path, rank: int, size: int, world: str) -> None:
    """Rank 1 stops. Its group waits for it, and all others wait for that group."""
    first = rank - rank % GROUP_SIZE
    names = ["0", str(1 + rank // GROUP_SIZE)]
    count = 2 * (ENTRIES // 2) + (0 if rank == 1 else 1 if first == 0 else 2)
    entries = [
        {
            "record_id": i,
            "pg_id": 1 - i % 2,
            "process_group": (names[1 - i % 2], "undefined"),
            "collective_seq_id": 1 + i // 2,
            "profiling_name": "nccl:all_reduce",
            "time_created_ns": 1_750_000_000_000_000_000 + i,
            "input_sizes": [[4096, 1024]],
            "input_dtypes": ["Float"],
            "output_sizes": [[4096, 1024]],
            "output_dtypes": ["Float"],
            "state": "scheduled" if i == count - 1 and rank != 1 else "completed",
        }
        for i in range(count)
    ]
    members = [world, str(list(range(first, min(first + GROUP_SIZE, size))))]
    config = {name: {"ranks": ranks} for name, ranks in zip(names, members, strict=True)}
    path.write_bytes(pickle.dumps({"pg_config": config, "entries": entries}, 2))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else "build/rankscope"
    for size in (1024, 4096):
        with tempfile.TemporaryDirectory() as folder:
            world = str(list(range(size)))
            paths = [Path(folder, f"rank_{rank}") for rank in range(size)]
            for rank, path in enumerate(paths):
                write_dump(path, rank, size, world)
            before = children_seconds()
            text = subprocess.check_output([program, "hang", "-j1", folder], text=True)
            ours = children_seconds() - before
            assert "because of rank 1." in text
            before = time.process_time()
            for path in paths:
                pickle.loads(path.read_bytes())
            theirs = time.process_time() - before
            megabytes = sum(path.stat().st_size for path in paths) / 1e6
        print(f"{size} ranks, {megabytes:.0f} MB: hang {ours:.2f} s, pickle.loads {theirs:.2f} s")


if __name__ == "__main__":
    main()

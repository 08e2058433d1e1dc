"""Reads a large counter CSV with rankscope and with pandas: speed, memory and equal sums."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import BUILD, Command, best_seconds, peak_bytes, print_table

HEADER = (
    '"Correlation_Id","Dispatch_Id","Agent_Id","Queue_Id","Process_Id","Thread_Id","Grid_Size",'
    '"Kernel_Id","Kernel_Name","Workgroup_Size","LDS_Block_Size","Scratch_Size","VGPR_Count",'
    '"Accum_VGPR_Count","SGPR_Count","Counter_Name","Counter_Value","Start_Timestamp",'
    '"End_Timestamp"\n'
)
AGENTS = "Node_Id,Logical_Node_Id,Agent_Type,Wave_Front_Size,Name\n" + "".join(
    f"{i},{i},GPU,64,gfx90a\n" for i in range(4)
)
KERNELS = 50

# It only sums, reads just the columns that it needs, and leaves its start-up out of the time.
PANDAS = """
import sys, time, pandas
start = time.perf_counter()
keys = ["Agent_Id", "Kernel_Name", "Counter_Name"]
table = pandas.read_csv(
    sys.argv[1], usecols=[*keys, "Counter_Value"], dtype=dict.fromkeys(keys, "category")
)
total = table.groupby(keys, observed=True)["Counter_Value"].sum().sum()
print(int(total), time.perf_counter() - start)
"""


def generate(path: Path, size_bytes: int, counters: int) -> None:
    """rocprofv3's layout: four GPUs, and a row for each counter of each dispatch."""
    chance = random.Random(1)
    dispatch = written = 0
    with path.open("w") as out:
        out.write(HEADER)
        while written < size_bytes:
            dispatch += 1
            kernel, start = chance.randrange(KERNELS), 3_200_098_838_431_081 + 50_000 * dispatch
            before = (
                f'{dispatch},{dispatch},"Agent {dispatch % 4}",1,15606,15606,1048576,{kernel},'
                f'"void stencil_{kernel}<float>(float*, float const*, int, int)",64,0,0,8,0,16,'
            )
            after = f".000000,{start},{start + 40_000}\n"
            noise = chance.randrange(100_000)
            rows = [
                f'{before}"TCC_EVENT{i}_sum",{10**6 + i + noise}{after}' for i in range(1, counters)
            ]
            written += out.write(f'{before}"SQ_WAVES",16384{after}' + "".join(rows))


def measure(folder: Path, megabytes: int, counters: int, rounds: int) -> list[str]:
    path = folder / "1_counter_collection.csv"
    generate(path, megabytes * 10**6, counters)
    ours: Command = [BUILD / "rankscope", "counters", folder, "-j", "1", "--format", "json"]
    theirs: Command = [sys.executable, "-c", PANDAS, path]
    seconds = best_seconds({"ours": (ours, False), "pandas": (theirs, True)}, rounds)
    table = json.loads(subprocess.check_output(ours))["tables"]["counters"]
    if sum(row["value"] for row in table) != int(subprocess.check_output(theirs).split()[0]):
        raise SystemExit("the sums differ")
    return [
        str(counters),
        *(f"{path.stat().st_size / 1e6 / seconds[name]:,.0f}" for name in ("ours", "pandas")),
        f"{seconds['pandas'] / seconds['ours']:.1f}x",
        *(f"{peak_bytes(command) / 1e6:,.0f}" for command in (ours, theirs)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--counters", type=int, nargs="+", default=[8, 1], help="in a dispatch")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "1_agent_info.csv").write_text(AGENTS)
        rows = [measure(Path(name), options.megabytes, n, options.rounds) for n in options.counters]
    headings = ["counters a dispatch", "MB/s", "pandas MB/s", "ratio", "peak MB", "pandas peak MB"]
    print_table(headings, rows)


if __name__ == "__main__":
    main()

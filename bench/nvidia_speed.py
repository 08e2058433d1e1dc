"""Times the NVIDIA readers on generated files, on one thread: python bench/nvidia_speed.py"""

import argparse
import json
import random
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from timing import BUILD, Command, best_seconds, print_table

RANKS = 8
KERNELS = [f"void at::native::elementwise_kernel<128, {i}, float>(int, float*)" for i in range(200)]
Lines = Iterator[str]

# The peer starts its clock after its imports.
PANDAS = """
import sqlite3, sys, time, pandas
start = time.perf_counter()
database = sqlite3.connect(sys.argv[1])
names = pandas.read_sql("SELECT id, value FROM StringIds", database).set_index("id")["value"]
for table, key in (("KERNEL", "demangledName"), ("RUNTIME", "nameId")):
    columns = "*" if sys.argv[2] == "all" else f"start, end, {key}"
    rows = pandas.read_sql(f"SELECT {columns} FROM CUPTI_ACTIVITY_KIND_{table}", database)
    sums = (rows["end"] - rows["start"]).groupby(rows[key]).agg(["count", "sum", "min", "max"])
    sums.index = sums.index.map(names)
print(time.perf_counter() - start)
"""


def nvprof_head() -> Lines:
    yield "==7== Profiling result:"
    yield (
        '"Start","Duration","Grid X","Grid Y","Grid Z","Block X","Block Y","Block Z",'
        '"Registers Per Thread","Static SMem","Dynamic SMem","Size","Throughput","Device",'
        '"Context","Stream","Name","Correlation_ID"'
    )
    yield "ms,us,,,,,,,,B,B,KB,GB/s,,,,,"


def nvprof_row(i: int) -> str:
    times = f"{i * 0.0517:.6f},{random.randrange(1000, 50000) / 1000:.6f}"
    place = f'"Tesla V100-SXM2-16GB ({i % 2})","1","7"'
    if random.random() < 0.2:
        return f'{times},,,,,,,,,,195.312500,9.369209,{place},"[CUDA memcpy HtoD]",{i}'
    return f'{times},196,1,1,256,1,1,32,0,0,,,{place},"{random.choice(KERNELS)}",{i}'


def nccl_origin(rank: int) -> str:
    return f"node-17:{64900 + rank}:{64900 + rank} [{rank}] NCCL INFO"


def nccl_head() -> Lines:
    for rank in range(RANKS):
        member = f"rank {rank} nranks {RANKS} cudaDev {rank} commId 0xabc"
        yield f"{nccl_origin(rank)} comm 0x55d0c8a1b2c0 {member} - Init COMPLETE"


def nccl_row(i: int) -> str:
    return (
        f"{nccl_origin(i % RANKS)} AllReduce: opCount {i // RANKS:x} sendbuff 0x7f2200000000 "
        f"recvbuff 0x7f2400000000 count {1 << random.randrange(24)} datatype 7 op 0 root 0 "
        f"comm 0x55d0c8a1b2c0 [nranks={RANKS}] stream 0x55d0c7f00e10"
    )


def inspector_row(i: int) -> str:
    record = {
        "header": {"id": "0x7f8c496ae9f661", "rank": i % RANKS, "n_ranks": RANKS, "nnodes": 1},
        "metadata": {
            "inspector_output_format_version": "v4.0",
            "git_rev": "",
            "rec_mechanism": "nccl_profiler_interface",
            "dump_timestamp_us": 1750000000000000 + i,
            "hostname": "node-17",
            "pid": 64900 + i % RANKS,
        },
        "coll_perf": {
            "coll": "AllReduce",
            "coll_sn": i // RANKS,
            "coll_msg_size_bytes": 1 << random.randrange(13, 30),
            "coll_exec_time_us": random.randrange(10, 9000),
            "coll_timing_source": "kernel_gpu",
            "coll_algobw_gbs": 277.25,
            "coll_busbw_gbs": 485.19,
        },
    }
    return json.dumps(record, separators=(",", ":"))


def snoopie_head() -> Lines:
    yield (
        "op_code, addr, thread_indx, running_dev_id, mem_dev_id, code_linenum, code_line_index, "
        "code_line_estimated_status, obj_offset, mem_range"
    )


def snoopie_row(i: int) -> str:
    devices = f"{i // 32 % RANKS},{(i // 32 + 1) % RANKS}"
    return f"STG.E,{0x7FA571B00504 + 4 * i:#018x},10240,{devices},125,1586,1,0x00007fa571a00000,4"


def comscribe_row(i: int) -> str:
    link = f"{i % RANKS},{i % RANKS},{(i + 1) % RANKS}"
    return f"node-17,9f3c51d07be2a644,{link},{7 << random.randrange(24)},Ring"


TEXTS: dict[str, tuple[Callable[[], Lines], Callable[[int], str], str]] = {
    "nvprof trace": (nvprof_head, nvprof_row, "tally"),
    "NCCL log": (nccl_head, nccl_row, "matrix"),
    "Inspector": (lambda: iter(()), inspector_row, "matrix"),
    "Snoopie": (snoopie_head, snoopie_row, "matrix"),
    "ComScribe": (lambda: iter(()), comscribe_row, "matrix"),
}


def write_text(path: Path, head: Lines, row: Callable[[int], str], megabytes: int) -> None:
    """Only traces have times that must go on; the other formats repeat a block of rows."""
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in head)
        block, first = "", 0
        while file.tell() < megabytes * 10**6:
            if not block or row is nvprof_row:
                block = "".join(f"{row(i)}\n" for i in range(first, first + 20000))
            first += 20000
            file.write(block)


def write_export(path: Path, launches: int) -> None:
    """A kernel table as wide as that of Nsight Systems 2024, and a call for each kernel."""
    database = sqlite3.connect(path)
    others = [f"column{i}" for i in range(18)]
    database.executescript(
        "CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);"
        "CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, contextId, streamId,"
        f" correlationId, globalPid, demangledName, shortName, {', '.join(others)});"
        "CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, eventClass, globalTid,"
        " correlationId, nameId, returnValue, callchainId);"
    )
    names = ["cudaLaunchKernel_v7000", *KERNELS]
    database.executemany("INSERT INTO StringIds VALUES (?, ?)", enumerate(names))
    count = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {launches})"
    process = 1 << 48 | 4242 << 24
    database.executescript(
        f"{count} INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT i * 9000, i * 9000 + i * 7919 %"
        f" 8000, 0, 1, 7, i, {process}, 1 + i * 7919 % 200, 1{', 128' * len(others)} FROM n;"
        f"{count} INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT i * 9000 - 5000, i * 9000 - 1000,"
        f" 0, {process | 4242}, i, 0, 0, NULL FROM n;"
    )
    database.close()


def ours(command: str, path: Path) -> tuple[Command, bool]:
    return [BUILD / "rankscope", command, "-j", "1", "--format", "csv", path], False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100, help="of each text file")
    parser.add_argument("--launches", type=int, default=250_000, help="in the Nsight export")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    random.seed(1)

    with tempfile.TemporaryDirectory() as folder:
        path, table = Path(folder) / "input", []
        for name, (head, row, command) in TEXTS.items():
            write_text(path, head(), row, options.megabytes)
            seconds = best_seconds({name: ours(command, path)}, options.rounds)[name]
            table.append([name, f"`{command}`", f"{path.stat().st_size / seconds / 1e6:,.0f}"])
        print_table(["Input", "Command", "MB/s"], table)

        path.unlink()
        write_export(path, options.launches)
        contenders = {"rankscope tally": ours("tally", path)}
        for name, columns in (("pandas, all columns", "all"), ("pandas, three columns", "few")):
            contenders[name] = [sys.executable, "-c", PANDAS, path, columns], True
        best = best_seconds(contenders, options.rounds)
        print_table(
            ["Nsight export", "Seconds", "Relative"],
            [[n, f"{s:.2f}", f"{s / best['rankscope tally']:.1f}"] for n, s in best.items()],
        )


if __name__ == "__main__":
    main()

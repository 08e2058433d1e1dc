"""What matching and the replay cost: `summary` beside `breakdown`, and a job of thousands of ranks.

Usage, after `make bench`: .venv/bin/python bench/stragglers_speed.py [FOLDER_OF_KINETO_TRACES...]
"""

import argparse
import json
import random
import subprocess
import tempfile
from pathlib import Path

from enlarge import enlarge
from timing import BUILD, Command, best_seconds, peak_bytes, print_table

MB = 10**6
SLOW_RANK, TENSOR_SIZE, STEPS, VARIANTS = 77, 8, 20, 16


def rankscope(command: str, path: Path, *options: str) -> Command:
    return [BUILD / "rankscope", command, path, *options]


def events(collectives: int, is_slow: bool, seed: int) -> str:
    """Work, then an all-reduce of the tensor group or of all ranks, in turn; in microseconds."""
    draw, lines, now = random.Random(seed), [], 1000.0
    a_step = collectives // STEPS
    for i in range(collectives):
        is_tensor = i % 2 == 0
        period = 600 if is_tensor else 700
        work = (600 if is_slow and not is_tensor else 500) * draw.gauss(1, 0.02)
        group = '"TENSOR","Group size":8' if is_tensor else '"0","Group size":WORLD'
        if i % a_step == 0:
            lines.append(
                f'{{"ph":"X","cat":"user_annotation","name":"ProfilerStep#{i // a_step}","pid":1,'
                f'"tid":1,"ts":{now:.3f},"dur":{650 * a_step - 1}}}'
            )
        head = '{"ph":"X","cat":"kernel","pid":0,"tid":7,'
        lines.append(f'{head}"name":"gemm","ts":{now:.3f},"dur":{work:.3f},"args":{{"stream":7}}}}')
        lines.append(
            f'{head}"name":"ncclDevKernel_AllReduce","ts":{now + work:.3f},'
            f'"dur":{period - work + draw.gauss(0, 5):.3f},"args":{{"stream":7,"Seq":{i // 2},'
            f'"Collective name":"allreduce","In msg nelems":4096,"dtype":"Float",'
            f'"Process Group Name":{group}}}}}'
        )
        now += period
    return ",\n".join(lines)


def write_job(folder: Path, ranks: int, collectives: int) -> None:
    folder.mkdir()
    draw = random.Random(0)
    bodies = [events(collectives, seed == VARIANTS, seed) for seed in range(VARIANTS + 1)]
    for rank in range(ranks):
        body = bodies[VARIANTS if rank == SLOW_RANK else draw.randrange(VARIANTS)]
        body = body.replace("WORLD", str(ranks)).replace("TENSOR", f"tp{rank // TENSOR_SIZE}")
        (folder / f"{rank}.json").write_text(
            f'{{"distributedInfo":{{"rank":{rank},"world_size":{ranks}}},'
            f'"baseTimeNanoseconds":{draw.randrange(50_000_000)},"traceEvents":[\n{body}]}}'
        )


def with_ranks(ranks: int, work: Path, rounds: int) -> list[str]:
    if not (job := work / f"{ranks}-ranks").exists():
        write_job(job, ranks, 1000)
    output = subprocess.run(
        rankscope("summary", job, "--format=json"), capture_output=True, check=True
    )
    if json.loads(output.stdout)["tables"]["summary"][0]["rank"] != SLOW_RANK:
        raise SystemExit(f"the summary of {job} does not name rank {SLOW_RANK}")
    commands = ["breakdown", "collectives", "stragglers", "summary"]
    best = best_seconds({name: (rankscope(name, job), False) for name in commands}, rounds)
    return [
        f"{ranks:,}",
        f"{sum(file.stat().st_size for file in job.iterdir()) / MB:,.0f} MB",
        *(f"{best[name]:.2f} s" for name in commands),
        f"{peak_bytes(rankscope('summary', job)) / MB:,.0f} MB",
    ]


def beside_breakdown(traces: Path, work: Path, rounds: int) -> list[str]:
    files = sorted(traces.glob("*.json*")) if traces.is_dir() else [traces]
    if not (job := work / traces.name.split(".")[0]).exists():
        job.mkdir()
        for number, file in enumerate(files):
            enlarge(file, job / f"{number}.json", 200 * MB // len(files))
    commands = ["breakdown", "summary"]
    best = best_seconds({name: (rankscope(name, job, "-j1"), False) for name in commands}, rounds)
    times = [f"{best[name] * 1000:.0f} ms" for name in commands]
    return [job.name, str(len(files)), *times, f"{best['summary'] / best['breakdown']:.2f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", type=Path)
    parser.add_argument("--ranks", nargs="*", type=int, default=[256, 1024, 4096])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--work", type=Path, help="keeps the generated files here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        work.mkdir(exist_ok=True)
        print_table(
            ["Traces, enlarged to 200 MB", "Ranks", "`breakdown`", "`summary`", "Ratio"],
            [beside_breakdown(path, work, options.rounds) for path in options.traces],
        )
        print_table(
            [
                "Ranks",
                "Input",
                "`breakdown`",
                "`collectives`",
                "`stragglers`",
                "`summary`",
                "Its memory",
            ],
            [with_ranks(ranks, work, options.rounds) for ranks in options.ranks],
        )


if __name__ == "__main__":
    main()

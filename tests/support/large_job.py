"""Writes the operation log of a large 1F1B job with one slow rank."""

import random
from pathlib import Path

GRADIENT_BYTES = 200_000_000
ACTIVATION_BYTES = 16_000_000


def run_replica(
    paces: list[float], microbatches: int, start: int
) -> list[list[tuple[str, int, int, int]]]:
    """For each stage, its (op, microbatch, start, end) in microseconds."""
    stages = len(paces)
    plans = []
    for stage in range(stages):
        warm = min(stages - 1 - stage, microbatches)
        plan = [("F", m) for m in range(warm)]
        for m in range(microbatches):
            plan += [("F", warm + m)] if warm + m < microbatches else []
            plan.append(("B", m))
        plans.append(plan)
    rows: list[list[tuple[str, int, int, int]]] = [[] for _ in paces]
    now = [start] * stages
    sent: dict[tuple[str, int, int], int] = {}
    while any(plans):
        for stage, plan in enumerate(plans):
            while plan:
                op, m = plan[0]
                way = 1 if op == "F" else -1
                if 0 <= stage - way < stages:
                    if (op, m, stage - way) not in sent:
                        break
                    arrival = max(now[stage], sent[op, m, stage - way]) + 400
                    rows[stage].append((f"recv_{op}", m, now[stage], arrival))
                    now[stage] = arrival
                end = now[stage] + int(paces[stage] * (20_000 if op == "F" else 40_000))
                rows[stage].append((op, m, now[stage], end))
                now[stage] = sent[op, m, stage] = end
                if 0 <= stage + way < stages:
                    rows[stage].append((f"send_{op}", m, end, end + 400))
                    now[stage] += 400
                plan.pop(0)
    return rows


def write(
    path: Path, stages: int, replicas: int, microbatches: int, steps: int, slow_rank: int
) -> Path:
    chance, start = random.Random(1), 0
    with path.open("w") as log:
        log.write("rank,stage,replica,step,op,microbatch,group,bytes,start_us,duration_us\n")
        for step in range(steps):
            job = []
            for replica in range(replicas):
                ranks = range(replica, stages * replicas, replicas)
                paces = [chance.uniform(1, 1.03) * (1.6 if r == slow_rank else 1) for r in ranks]
                job.append(run_replica(paces, microbatches, start))
            for stage in range(stages):
                reduced = max(rows[stage][-1][3] for rows in job) + 20_000
                start = max(start, reduced)
                for replica, rows in enumerate(job):
                    place = f"{stage * replicas + replica},{stage},{replica},{step}"
                    for op, m, begin, end in rows[stage]:
                        size = ACTIVATION_BYTES if "_" in op else ""
                        log.write(f"{place},{op},{m},,{size},{begin},{end - begin}\n")
                    log.write(
                        f"{place},all_reduce,,dp{stage},{GRADIENT_BYTES},{end},{reduced - end}\n"
                    )
    return path

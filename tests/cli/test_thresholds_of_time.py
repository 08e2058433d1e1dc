"""As test_thresholds.py, for the numbers that long runs and `watch` are judged by."""

import os
import time
from dataclasses import replace
from functools import partial

import pytest
from harness import pick, rows
from long_recordings import Phase, image, write
from sanitizers import large
from watcher import Logs, watching

S = 10**9


def sound(seconds, **changes):
    return Phase(1000 * seconds, **{"work_ns": 990_000} | changes)


def slow_rank(seconds):
    return Phase(500 * seconds, 990_000, slow_ranks=[2], slow_work_ns=1_990_000)


def findings(folder, *phases, **options):
    return rows("summary", write(folder, 4, partial(image, ranks=4, phases=phases, **options)))


@pytest.mark.parametrize(("seconds", "is_shown"), [(5, False), (10, True)])
def test_lasting(tmp_path, seconds, is_shown):
    assert pick(findings(tmp_path, sound(300), slow_rank(seconds)), "rank") == [2] * is_shown


@pytest.mark.parametrize(("seconds", "began"), [(3, False), (7, True)])
def test_edge_share(tmp_path, seconds, began):
    assert pick(findings(tmp_path, sound(seconds), slow_rank(100)), "began") == [began]


@pytest.mark.parametrize(("slow_steps", "began"), [(6, False), (3, True)])
def test_edge_window(tmp_path, slow_steps, began):
    """The sound step is 14% or 28% as long as the slow ones together."""
    logs = Logs(tmp_path)
    logs.run(1)
    logs.run(slow_steps, works=(500, 600, 500, 500))
    assert pick(rows("summary", tmp_path), "began") == [began]


@pytest.mark.parametrize(("size", "is_slowdown"), [(820, True), (700, False)])
def test_same_sizes(tmp_path, size, is_slowdown):
    found = findings(tmp_path, sound(40, size=size), sound(20, work_ns=1_490_000, size=1000))
    assert pick(found, "kind") == ["slowdown"] * is_slowdown


@pytest.mark.parametrize(("steps_ms", "horizon_s"), [(500, 12), (3000, 24)])
def test_horizon(tmp_path, steps_ms, horizon_s):
    logs = Logs(tmp_path)
    with watching(tmp_path) as watcher:
        (look,) = logs.run_watched(watcher, 16, works=(steps_ms,) * 4)["watch"]
    assert 0.9 * horizon_s * S < look["to_ns"] - look["from_ns"] < 1.5 * horizon_s * S


@pytest.mark.parametrize("sound_turns", [40, 41])
def test_shortest_pace(tmp_path, sound_turns):
    """Five steps take half a second together, but single ones differ by more than the slowdown."""
    logs = Logs(tmp_path)

    def run(turns, slowness):
        for work in [35, 35, 35, 185, 185] * turns:
            last_ms = logs.run(1, works=(round(work * slowness),) * 4)
        return last_ms * 10**6

    run(sound_turns, 1)
    with watching(tmp_path) as watcher:
        for _ in range(12):
            whole_ns = run(2, 1.2)
            watcher.until(lambda job, whole_ns=whole_ns: job["to_ns"] == whole_ns)
    assert pick(watcher.alarms, "kind", "from_ns") == [
        ("slowdown", pytest.approx(sound_turns * S / 2, abs=S / 4))
    ]


@pytest.mark.parametrize(
    ("step_s", "quiet_s", "is_hung"),
    [(1, 6, False), (1, 12, True), (100, 150, False), (100, 250, True)],
)
def test_hang_and_longer_pause(tmp_path, step_s, quiet_s, is_hung):
    logs = Logs(tmp_path)
    logs.run(4, works=(1000 * step_s,) * 4)
    for path in logs.paths:
        os.utime(path, (time.time() - quiet_s,) * 2)
    with logs.paths[0].open("a"), watching(tmp_path, "--linger=10min") as watcher:
        states = [watcher.until(lambda _: True)["watch"][0]["state"] for _ in range(4)]
    assert (states[-1] == "hung") == is_hung


@pytest.mark.parametrize(("sound_rounds", "alarms"), [(20, 1), (45, 2)])
def test_alarm_memory(tmp_path, sound_rounds, alarms):
    """A round is two seconds."""
    logs = Logs(tmp_path)
    with watching(tmp_path) as watcher:
        logs.run_watched(watcher, 5)
        for rounds in (sound_rounds, 1):
            logs.run_watched(watcher, 8, works=(500, 600, 500, 500))
            logs.run_watched(watcher, rounds)
    assert pick(watcher.alarms, "rank") == [1] * alarms


@large
@pytest.mark.parametrize(("slow_ns", "kind"), [(100_000, "exposed-comm"), (200_000, "slow-rank")])
def test_same_share(tmp_path, slow_ns, kind):
    """In too many calls to read whole, an early link lowers the work's share by 0.07 or 0.14."""
    ring = Phase(5000, 1_000_000, message_ns=20_000)
    phases = [replace(ring, slow_message_ns=slow_ns)] * 6 + [ring] * 8
    assert pick(findings(tmp_path, *phases, traced=14), "kind") == [kind]

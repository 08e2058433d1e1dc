"""--time, the dates of findings, and runs that are judged by their sums in windows."""

import gzip
import json
import random
import struct
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from harness import pick, result, rows, run, tables
from long_recordings import Phase, image, write
from sanitizers import large

S = 10**9
# 20.2 s, 30.2 s and 30 s long.
SOUND = Phase(20_000, 1_000_000)
SLOW_RANK = Phase(20_000, 1_000_000, slow_ranks=[2], slow_work_ns=1_500_000)
SLOW_NETWORK = Phase(20_000, 1_000_000, 500_000)


@pytest.fixture
def job(tmp_path):
    def make(*phases, ranks=4, **options):
        return write(tmp_path / "job", ranks, partial(image, ranks=ranks, phases=phases, **options))

    return make


def seconds(value):
    return pytest.approx(value * S, abs=0.6 * S)


def write_log(path: Path, slow_steps, steps=60):
    """Steps of 101 ms, or of 151 ms where rank 1 is slow."""
    lines, now = ["rank,step,op,start_ms,duration_ms"], 5000
    for step in range(steps):
        works = [150 if rank == 1 and step in slow_steps else 100 for rank in range(4)]
        for rank, work in enumerate(works):
            lines += [f"{rank},{step},compute,{now},{work}"]
            lines += [f"{rank},{step},all_reduce,{now + work},{max(works) + 1 - work}"]
        now += max(works) + 1
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize(
    "options", [{}, {"traced": 3}, {"traced": 1}, {"traced": 3, "version": 1}], ids=str
)
def test_a_fault_in_the_middle_is_dated_and_priced(job, options):
    found = tables("summary", job(SOUND, SLOW_RANK, SOUND, **options))
    (finding,) = found["summary"]
    assert pick([finding], "kind", "rank", "began", "ended") == [("slow-rank", 2, True, True)]
    assert (finding["from_ns"], finding["to_ns"]) == (seconds(20.2), seconds(50.4))
    # Shared out, each of 20,000 rounds loses 3/4 of its 0.5 ms.
    assert finding["cost_ns"] == pytest.approx(7.5 * S, rel=0.02)
    assert found["job"][0]["time_ns"] == seconds(70.6)
    assert sum(pick(found["ledger"], "time_ns")) == found["job"][0]["time_ns"]


def test_a_capped_trace_of_version_1_is_judged_beyond_its_end(job):
    (finding,) = rows("summary", job(SOUND, SLOW_RANK, SLOW_RANK, traced=1, version=1))
    assert (finding["rank"], finding["from_ns"], finding["ended"]) == (2, seconds(20.2), False)
    assert finding["cost_ns"] == pytest.approx(15 * S, rel=0.02)


@large
@pytest.mark.parametrize("version", [1, 2])
def test_of_too_many_calls_a_sample_is_read(job, version):
    folder = job(*[SOUND] * 4, *[SLOW_RANK] * 4, SOUND, SOUND, traced=10, version=version)
    found = result("summary", folder, "-j1")
    assert found == result("summary", folder, "-j3")
    assert any("in 3 samples" in note for note in found["notes"])
    (finding,) = found["tables"]["summary"]
    assert (finding["rank"], finding["cost_ns"]) == (2, pytest.approx(30 * S, rel=0.02))
    assert pick(found["tables"]["tally"], "calls") == [800_000]


# 5.2 s, and 7.6 s.
RING = Phase(5000, 1_000_000, message_ns=20_000)
SLOW_LINK = Phase(5000, 1_000_000, message_ns=20_000, slow_message_ns=500_000)


@pytest.mark.parametrize(
    ("phases", "from_s", "began"),
    [([RING, RING, SLOW_LINK, RING, RING], 10.3, True), ([SLOW_LINK, *[RING] * 4], 0, False)],
    ids=["a slowdown", "with no past"],
)
def test_a_link_that_was_slow_earlier_is_named(job, phases, from_s, began):
    folder = job(*phases, traced=5)
    found = result("summary", folder, "-j1")
    assert found == result("summary", folder, "-j5")
    (finding,) = found["tables"]["summary"]
    assert pick([finding], "rank", "cause", "began", "ended") == [(1, "slow link", began, True)]
    assert (finding["from_ns"], finding["to_ns"]) == (seconds(from_s), seconds(from_s + 7.6))
    assert finding["cost_ns"] == pytest.approx(5000 * 480_000, rel=0.07)
    assert "collectives" in finding["next"] and "--time" in finding["next"]


@large
def test_a_slowdown_with_two_faults_names_the_link_in_it(job):
    between, all_links = replace(RING, calls=2000), replace(RING, message_ns=500_000)
    found = rows("summary", job(RING, RING, SLOW_LINK, between, all_links, traced=5))
    assert sorted(pick(found, "kind", "ended")) == [("slow-rank", True), ("slowdown", False)]
    assert pick(found, "cost_ns") == [pytest.approx(5000 * 480_000, rel=0.1)] * 2


@large
def test_a_link_that_is_slow_through_two_phases_is_one_finding(job):
    both = Phase(5000, 1_000_000, 10_000, [0], 2_000_000, 8, 20_000, 500_000)
    found = rows("summary", job(SLOW_LINK, SLOW_LINK, both, both, *[RING] * 3, traced=7))
    (link,) = [finding for finding in found if finding["cause"] == "slow link"]
    assert (link["from_ns"], link["to_ns"]) == (seconds(0), seconds(40.2))


def test_a_fault_that_goes_on_is_shown_although_it_has_cost_little(job):
    (finding,) = rows("summary", job(*[SOUND] * 40, SLOW_RANK))
    assert finding["gain_ratio"] < 0.01
    assert "It began at 13 min 2" in finding["message"] and "not ended" in finding["message"]
    assert rows("summary", job(*[SOUND] * 20, SLOW_RANK, *[SOUND] * 20)) == []


def test_two_faults_at_different_times_are_two_findings(job):
    other = Phase(20_000, 1_000_000, slow_ranks=[0, 1], slow_work_ns=1_400_000)
    found = rows("summary", job(SLOW_RANK, SOUND, other))
    assert pick(found, "ranks", "began", "ended") == [("2", False, True), ("0-1", True, False)]
    assert pick(found, "cost_ns") == [pytest.approx(cost * S, rel=0.03) for cost in (7.5, 4)]


@pytest.mark.parametrize(
    ("slow", "where"), [(SLOW_NETWORK, "communication"), (Phase(20_000, 1_490_000), "own work")]
)
@pytest.mark.parametrize("traced", [0, pytest.param(3, marks=large)])
def test_all_ranks_slowing_together_is_a_slowdown(job, slow, where, traced):
    (finding,) = rows("summary", job(SOUND, SOUND, slow, traced=traced))
    assert (finding["kind"], finding["from_ns"]) == ("slowdown", seconds(40.4))
    assert finding["cost_ns"] == pytest.approx(9.8 * S, rel=0.03)
    assert "1.49 times" in finding["message"] and where in finding["message"]


def test_another_phase_of_the_program_is_no_slowdown(job):
    assert rows("summary", job(SOUND, SOUND, Phase(20_000, 1_490_000, size=4096))) == []


@large
def test_many_small_files_are_sampled_too(job):
    phases = Phase(500, 1_000_000), Phase(500, 1_000_000, 10_000, [77], 1_500_000)
    found = result("summary", job(*phases, ranks=700, traced=2, version=1))
    assert pick(found["tables"]["summary"], "rank") == [77]
    assert any("by the single calls of 3" in note for note in found["notes"])


@pytest.mark.parametrize("traced", [0, 3])
def test_time_chooses_a_part_of_a_recording(job, traced):
    folder = job(SOUND, SLOW_RANK, SOUND, traced=traced)
    assert rows("summary", folder, "--time", "-20s") == []
    (finding,) = rows("summary", folder, "--time", "25-40s")
    assert finding["gain_ratio"] == pytest.approx(0.375 / 1.51, rel=0.02)
    times = rows("breakdown", folder, "--time", "0.5min-45s")
    assert pick(times, "compute_ns") == [
        pytest.approx(15 * S * work / 1.51, rel=0.01) for work in (1, 1, 1.5, 1)
    ]


def test_time_says_which_sums_it_leaves_out(job):
    assert "cannot be split by time" in run("tally", job(SOUND), "--time", "1s-2s").stderr


def test_time_keeps_the_steps_that_lie_in_it(tmp_path):
    log = write_log(tmp_path / "log.csv", range(30, 60))
    found = rows("breakdown", log, "--per-step", "--ranks", "0", "--time", "1010ms-1313ms")
    assert pick(found, "step") == [10, 11, 12]
    assert pick(rows("tally", log, "--time", "-1010ms"), "calls") == [40, 40]


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("5s", 2, "an earlier and a later time"),
        ("3s-1s", 2, "an earlier and a later time"),
        ("1x-2x", 2, "an earlier and a later time"),
        ("1h-", 1, "the job ends after 6.06 s"),
    ],
)
def test_a_time_that_chooses_nothing_is_refused(tmp_path, text, status, message):
    log = write_log(tmp_path / "log.csv", ())
    assert message in run("summary", log, "--time", text, status=status).stderr


@pytest.mark.parametrize(
    ("slow_steps", "words"),
    [
        (range(30, 60), "It began in step 30, at 3.03 s, and has not ended."),
        (range(20, 40), "It began in step 20, at 2.02 s, and ended in step 39, at 5.04 s."),
        (range(30), "It ended in step 29, at 4.53 s."),
    ],
)
def test_a_finding_names_its_first_and_last_step(tmp_path, slow_steps, words):
    finding = rows("summary", write_log(tmp_path / "log.csv", slow_steps))[0]
    assert finding["rank"] == 1 and finding["message"].endswith(words)


def test_a_fault_that_is_there_throughout_has_no_dates(tmp_path):
    finding = rows("summary", write_log(tmp_path / "log.csv", range(60)))[0]
    assert (finding["began"], finding["ended"], finding["from_ns"]) == (False, False, 0)
    assert "began" not in finding["message"]


def write_wide_traces(folder, work_us):
    """Each of 100 steps has 10 all-reduces of 2,100 ranks: too many for one graph."""
    ranks, bodies = 2100, {}
    for kind in (7, 0):
        lines, now = [], 0
        for step in range(100):
            work, length = work_us(kind, step), max(work_us(7, step), work_us(0, step)) + 1
            mark = f'"cat":"user_annotation","name":"ProfilerStep#{step}","pid":1,"tid":1'
            lines.append(f'{{"ph":"X",{mark},"ts":{now},"dur":{10 * length - 0.5}}}')
            for _ in range(10):
                head = '{"ph":"X","cat":"kernel","pid":0,"tid":7,"name":'
                lines.append(f'{head}"gemm","ts":{now},"dur":{work}}}')
                lines.append(
                    f'{head}"ncclDevKernel_AllReduce","ts":{now + work},"dur":{length - work},'
                    f'"args":{{"Collective name":"allreduce","Group size":{ranks}}}}}'
                )
                now += length
        bodies[kind] = gzip.compress((",".join(lines) + "]}").encode())
    for rank in range(ranks):
        head = f'{{"distributedInfo":{{"rank":{rank},"world_size":{ranks}}},"traceEvents":['
        body = bodies[7 if rank == 7 else 0]
        (folder / f"{rank}.json.gz").write_bytes(gzip.compress(head.encode()) + body)


@large
def test_the_steps_before_the_sample_of_a_wide_job_are_judged_by_their_sums(tmp_path):
    def work_us(rank, step):
        return 1500 if 70 <= step < 80 else 750 if rank == 7 and 20 <= step < 50 else 500

    write_wide_traces(tmp_path, work_us)
    found = result("summary", tmp_path)
    assert any("in 5 samples" in note for note in found["notes"])
    findings = found["tables"]["summary"]
    assert pick(findings, "kind", "rank", "ended") == [
        ("slowdown", None, True),
        ("slow-rank", 7, True),
    ]
    assert pick(findings, "cost_ns") == [pytest.approx(ms * 1e6, rel=0.1) for ms in (100, 75)]
    assert found["tables"]["tally"][0]["calls"] == 2100 * 1000


def test_a_fault_in_the_last_steps_of_a_long_log_is_shown(tmp_path):
    (finding,) = rows("summary", write_log(tmp_path / "log.csv", range(2900, 3000), steps=3000))
    assert (finding["rank"], finding["from_ns"], finding["ended"]) == (1, seconds(292.9), False)
    assert finding["cost_ns"] == pytest.approx(100 * 37_500_000, rel=0.05)


def test_a_fault_that_drowns_in_a_long_trace_has_its_cause(tmp_path):
    """Rank 1's kernel takes 150 ms instead of 100 in the last 100 of 3,000 steps."""
    for rank in range(4):
        events, now = [], 0
        for step in range(3000):
            longest = 150_000 if step >= 2900 else 100_000
            work = longest if rank == 1 else 100_000
            mark = {"cat": "user_annotation", "name": f"ProfilerStep#{step}", "pid": 1, "tid": 1}
            kernel = {"ph": "X", "cat": "kernel", "pid": 0, "tid": 7}
            sizes = {"grid": [64, 1, 1], "block": [128, 1, 1]}
            call = {"name": "ncclDevKernel_AllReduce", "ts": now + work}
            events += [
                {"ph": "X", **mark, "ts": now, "dur": longest + 999},
                {**kernel, "name": "gemm", "ts": now, "dur": work, "args": sizes},
                {**kernel, **call, "dur": longest + 1000 - work},
            ]
            now += longest + 1000
        trace = {"distributedInfo": {"rank": rank, "world_size": 4}, "traceEvents": events}
        (tmp_path / f"{rank}.json").write_text(json.dumps(trace))
    (finding,) = rows("summary", tmp_path)
    assert pick([finding], "rank", "cause", "ended") == [(1, "slower kernels", False)]
    assert finding["cost_ns"] == pytest.approx(5 * S, rel=0.05)


def test_random_damage_to_sums_by_time_never_crashes(job):
    folder = job(*[Phase(400, 10_000_000)] * 4, Phase(400, 10_000_000, 10_000, [1], 15_000_000))
    path, chance = next(iter(sorted(folder.iterdir()))), random.Random(1)
    sound = path.read_bytes()
    course = sound.index(struct.pack("<iI", -3, 56))
    for _ in range(40):
        damaged = bytearray(sound)
        for _ in range(chance.choice([1, 5, 50])):
            at = course + chance.randrange(5000)
            damaged[at] = chance.choice([0, 255, 127, chance.randrange(256)])
        path.write_bytes(damaged)
        assert tables("summary", folder, *chance.choice([[], ["--time", "2s-18s"]]))["job"]


def test_a_device_that_turns_slow_is_found_in_its_sums(job):
    folder = job(SOUND, SLOW_RANK, SOUND, device=0)
    finding, doubt = rows("summary", folder)
    assert doubt["kind"] == "cannot-tell" and "side by side" in doubt["message"]
    assert (finding["rank"], finding["from_ns"]) == (2, seconds(20.2))
    assert finding["cost_ns"] == pytest.approx(7.5 * S, rel=0.02)
    assert pick(rows("breakdown", folder, "--time", "25s-40s"), "compute_ns") == [
        pytest.approx(15 * S * work / 1.51, rel=0.01) for work in (1, 1, 1.5, 1)
    ]


@pytest.mark.parametrize(
    ("fault", "who"), [(SLOW_RANK, "Rank 2"), (SLOW_NETWORK, "The whole job")], ids=["rank", "all"]
)
def test_a_fault_that_is_over_and_below_the_cut_off_gets_a_note(job, fault, who):
    folder = job(*[SOUND] * 12, fault, *[SOUND] * 12)
    found = result("summary", folder)
    assert found["tables"]["summary"] == []
    (note,) = [note for note in found["notes"] if note.startswith(f"{who} was slow for ")]
    begin, end = note.split("--time ")[1].replace("s", "").split("-")
    assert [float(begin), float(end)] == pytest.approx([242.4, 272.5], abs=2.5)


def test_checkpoints_do_not_prolong_a_slowdown_that_is_over(job):
    """Every 20 s the job stands still for 6 s, and once it is half as fast for 20 s."""
    checkpoint = replace(SOUND, calls=1, work_ns=6 * S)
    slow = replace(SOUND, calls=10_000, work_ns=2_010_000)
    (finding,) = rows(
        "summary", job(*[SOUND, checkpoint] * 2, SOUND, slow, *[SOUND, checkpoint] * 5)
    )
    assert (finding["kind"], finding["ended"]) == ("slowdown", True)
    assert (finding["from_ns"], finding["to_ns"]) == pytest.approx((72.6 * S, 92.8 * S), abs=2 * S)
    assert finding["cost_ns"] == pytest.approx(10.1 * S, rel=0.1)

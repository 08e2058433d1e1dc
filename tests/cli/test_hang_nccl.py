"""`hang` on NCCL's logs and RAS reports."""

import json

import pytest
from harness import pick, result, rows, run, tables, warnings
from nvidia_files import Rank, save


def verdicts(path):
    found = tables("hang", path)
    culprits = [row["rank"] for row in found["hang"] if row["culprit"]]
    return pick(found["findings"], "kind"), culprits


def message(path):
    return " ".join(pick(tables("hang", path)["findings"], "message"))


def log(tmp_path, calls, more=()):
    """`calls` are those of each rank: (op, count) or (op, count, root)."""
    size, lines = len(calls), []
    for rank, own in enumerate(calls):
        lines.append(Rank(rank).init(rank, size))
        lines += [Rank(rank).call(op, count, size, *root) for op, count, *root in own]
    return save(tmp_path / "job.log", [*lines, *more])


STEP = [("AllReduce", 100), ("AllGather", 50)]


@pytest.mark.parametrize(
    ("usual", "odd", "words"),
    [
        (("AllReduce", 8), ("AllGather", 8), "rank 2 called AllGather of 8 bytes"),
        (("AllReduce", 8), ("AllReduce", 9), "rank 2 called AllReduce of 9 bytes"),
        (("Broadcast", 8, 0), ("Broadcast", 8, 2), "Broadcast of 8 bytes with root 2"),
    ],
)
def test_a_mismatch_is_found_though_all_have_queued_much_more(tmp_path, usual, odd, words):
    path = log(tmp_path, [[*STEP, odd if rank == 2 else usual, *STEP * 99] for rank in range(4)])
    assert verdicts(path) == (["hang-mismatch"], [2])
    assert "Collective #3 " in message(path) and words in message(path)
    assert "hang-mismatch" in pick(rows("summary", path), "kind")


def test_a_rank_that_lacks_a_collective_is_blamed_by_hang_alone(tmp_path):
    path = log(tmp_path, [STEP * (2 if rank == 1 else 5) for rank in range(3)])
    assert verdicts(path) == (["hang-absent"], [1])
    assert "never arrived at AllReduce #5" in message(path)
    assert "hang-absent" not in pick(rows("summary", path), "kind")


def test_a_rank_that_waits_in_another_communicator_is_cleared(tmp_path):
    pair = {"comm": 0x60, "identity": "commId 0xdef"}
    more = [Rank(1).init(0, 2, **pair), Rank(2).init(1, 2, **pair)]
    more.append(Rank(1).call("AllReduce", 1, 2, comm=0x60))
    assert verdicts(log(tmp_path, [STEP * 2, STEP, STEP], more)) == (["hang-absent"], [2])


def test_a_receive_without_its_send(tmp_path):
    path = log(tmp_path, [[("Send", 4, 1)] * 2, [("Recv", 4, 0)] * 3])
    assert verdicts(path) == (["hang-absent"], [0])


def test_logs_that_agree_blame_nobody(tmp_path):
    path = log(tmp_path, [STEP] * 2)
    assert verdicts(path) == ([], [])
    assert "does not say whether" in run("hang", path).stdout.replace("\n", " ")
    ends = [Rank(r).line(f"comm 0x50 rank {r} nranks 2 - Destroy COMPLETE") for r in range(2)]
    assert "Nothing hangs" in run("hang", log(tmp_path, [STEP, STEP[:1]], ends)).stdout


def test_a_lost_line_is_no_mismatch(tmp_path):
    path = log(tmp_path, [STEP * 2500, (STEP * 2500)[1:]])
    assert verdicts(path) == ([], [])
    assert "lines must be lost" in warnings("hang", path)


def test_a_garbled_line_is_no_mismatch(tmp_path):
    path = log(tmp_path, [STEP * 3] * 3)
    path.write_text(path.read_text().replace("count 100 datatype", "count 1epoch 7", 1))
    assert verdicts(path) == ([], [])
    assert "lacks the start or some calls of 1 communicator" in warnings("hang", path)


def test_counts_of_a_log_that_starts_midway_are_not_compared(tmp_path):
    lines = [Rank(rank).call("AllReduce", 8, 2) for rank in (0, 0, 0, 1)]
    assert verdicts(save(tmp_path / "tail.log", lines)) == ([], [])


def ras_json(path, *communicators):
    """Each maps a job's rank to its counts, or to "dead", "outside" or "starting"."""

    def member(rank, gpu, state):
        place = {"rank": rank, "host": "10.0.0.7", "pid": 40 + gpu, "cuda_dev": 0, "nvml_dev": gpu}
        if state in ("dead", "outside"):
            return place | {"status": {"unresponsive": state == "dead", "considered_dead": False}}
        status = {"init_state": 7 * (state == "starting"), "async_error": 0, "abort_flag": False}
        counts = {"Broadcast": 1, "AllGather": 0, "AllReduce": 0}
        counts |= state if isinstance(state, dict) else {}
        return place | {"status": status, "collective_counts": counts}

    listed = []
    for i, states in enumerate(communicators):
        members = [member(rank, *each) for rank, each in enumerate(states.items())]
        listed.append(
            {
                "hash": hex(0xABC + i),
                "secondary_hash": "0x1:0x2",
                "size": len(members),
                "ranks": [each for each in members if "collective_counts" in each],
                "missing_ranks": [each for each in members if "collective_counts" not in each],
            }
        )
    head = {"nccl_version": "2.28.7", "communicators_count": len(listed)}
    path.write_text(json.dumps(head | {"communicators": listed, "ras": {}}, indent=2))
    return path


def world(odd, usual=None):
    return {rank: odd if rank == 3 else usual or {"AllReduce": 10} for rank in range(4)}


@pytest.mark.parametrize(
    ("communicators", "kinds", "culprits", "words"),
    [
        ([world({"AllReduce": 10})], ["cannot-tell"], [], "No rank lags"),
        ([world({"AllReduce": 9})], ["hang-absent"], [3], "never arrived at AllReduce #10"),
        ([world({"AllReduce": 9, "AllGather": 1})], ["hang-mismatch"], [3], "3 called AllGather"),
        ([world("dead")], ["hang-absent"], [3], "not answering"),
        ([world("outside", "starting")], ["hang-absent"], [3], "at ncclCommInitRank of"),
        (
            [world({"AllReduce": 9}), {1: {"AllGather": 4}, 3: {"AllGather": 5}}],
            ["hang-deadlock"],
            [1, 3],
            "",
        ),
    ],
)
def test_a_ras_report_as_json(tmp_path, communicators, kinds, culprits, words):
    path = ras_json(tmp_path / "ras.json", *communicators)
    found_kinds, found = verdicts(path)
    assert found_kinds == kinds and (found == culprits or kinds == ["hang-deadlock"] and 3 in found)
    assert words in message(path)


def test_of_two_reports_the_later_counts(tmp_path):
    ras_json(tmp_path / "a.json", world({"AllReduce": 4}, {"AllReduce": 5}))
    ras_json(tmp_path / "b.json", world({"AllReduce": 10}))
    assert verdicts(tmp_path) == (["cannot-tell"], [])


def test_a_cut_off_json_report_keeps_its_whole_communicators(tmp_path):
    path = ras_json(tmp_path / "ras.json", world({"AllReduce": 9}), world("dead"))
    text = path.read_text()
    path.write_text(text[:-300])
    assert verdicts(path) == (["hang-absent"], [3]) and "cut off" in warnings("hang", path)
    path.write_text(text[:300])
    assert "no whole communicator" in run("hang", path, status=1).stderr


def ras_text(errors="", faults="", size=8):
    return f"""NCCL version 2.27.5 compiled with CUDA 12.9

Job summary
===========

  Nodes  Processes         GPUs  Processes     GPUs
(total)   per node  per process    (total)  (total)
      2          4            1          8        8

Communicators... (0.00s)
=============

Group     Comms     Nodes     Ranks     Ranks     Ranks    Status  Errors
    #  in group  per comm  per node  per comm  in group
    0         1         2       3-4  {size:8}         8   RUNNING  MISMATCH

Errors
======

{errors}
Warnings
========

{faults}"""


WHERE = "GPU 0 (NVML 1) managed by process 4831 on node 10.0.0.7"
COUNTS = (
    "#0-0 (27a079b828ff1a75) MISMATCH\n  Communicator ranks have different {} operation counts\n"
)
BEHIND = COUNTS.format("AllReduce") + (
    f"  7 ranks have launched up to operation 6650\n"
    f"  Rank 3 has launched up to operation 6649 -- {WHERE}\n"
)
TWO_BEHIND = COUNTS.format("collective") + (
    f"  6 ranks have launched up to operation 12\n  2 ranks have not launched any operations\n"
    f"  Rank 3 -- {WHERE}\n  Rank 6 -- [process information not found]\n"
)
ODD = (
    f"{BEHIND}\n  Communicator ranks have different AllGather operation counts\n"
    f"  7 ranks have not launched any operations\n"
    f"  Rank 3 has launched up to operation 1 -- {WHERE}\n"
)
DEAD = (
    "DEAD\n  1 job process is considered dead (unreachable via the RAS network)\n"
    "  Process 4831 on node 10.0.0.7 managing GPU 1\n\n"
    f"#0-0 (27a079b828ff1a75) INCOMPLETE\n  Missing communicator data from 1 rank\n"
    f"  Rank 3 -- {WHERE}\n"
)


@pytest.mark.parametrize("prefix", ["", "[2026-01-02 03:04:05] "])
@pytest.mark.parametrize(
    ("text", "kinds", "culprits"),
    [
        (ras_text(), ["cannot-tell"], []),
        (ras_text(faults=BEHIND), ["hang-absent"], [3]),
        (ras_text(faults=TWO_BEHIND), ["hang-absent"], [3, 6]),
        (ras_text(faults=ODD), ["hang-mismatch"], [3]),
        (ras_text(errors=DEAD), ["hang-absent"], [3]),
        (ras_text(faults=ODD) + ras_text(), ["cannot-tell"], []),
    ],
)
def test_a_ras_report_as_text(tmp_path, text, kinds, culprits, prefix):
    path = save(tmp_path / "ras.txt", [prefix + line for line in text.splitlines()])
    assert verdicts(path) == (kinds, culprits)
    assert len(rows("hang", path)) == 8 and not result("hang", path)["warnings"]
    assert ("process 4831 on 10.0.0.7" in message(path)) == bool(culprits)


def test_the_text_cannot_number_a_smaller_communicator(tmp_path):
    path = save(
        tmp_path / "ras.txt", [ras_text(faults=BEHIND.replace("7 ranks", "3 ranks"), size=4)]
    )
    assert "process 4831" in message(path)
    assert "numbered as in communicator #0-0, which has 4 of" in warnings("hang", path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ras_text().split("Errors\n=")[0], "cut off before its warnings"),
        (ras_text().replace("8        8\n", "8        0\n"), "no total of GPUs"),
        (ras_text(faults=TWO_BEHIND.split("  Rank")[0]), "too many stand out"),
    ],
)
def test_a_text_that_cannot_tell_is_refused(tmp_path, text, cause):
    assert cause in run("hang", save(tmp_path / "ras.txt", [text]), status=1).stderr

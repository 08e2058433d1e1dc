"""NCCL's debug logs and Inspector's files."""

import json

import pytest
from harness import pick, rows, run, tables, warnings
from nvidia_files import Rank, cells, inspected, save, totals

THREE = [Rank(device) for device in range(3)]
RINGS = [THREE[0].line("Channel 00/02 : 0 1 2"), THREE[0].line("Channel 01/02 :    0   2   1")]
INITS = [rank.init(i, 3) for i, rank in enumerate(THREE)]
ALL_REDUCE = [rank.call("AllReduce", 300, 3, datatype=7) for rank in THREE]


def sent(*args):
    """Bytes by (source, target), with the prefix gpu left off."""
    found = {}
    for (_, source, target), (size, _) in cells(*args).items():
        key = tuple(int(end[3:]) if end and end[0] == "g" else end for end in (source, target))
        found[key] = found.get(key, 0) + (size or 0)
    return found


def test_calls_with_one_opcount_over_two_rings(tmp_path):
    connection = THREE[0].line("Channel 00/0 : 0[0] -> 1[1] via P2P/IPC")
    path = save(tmp_path / "n.log", [connection, *RINGS, *INITS, *ALL_REDUCE * 2])
    assert sent(path) == {(a, b): 1600 for a in range(3) for b in range(3) if a != b}
    assert totals(path) == {("api", "AllReduce"): (6, None)}
    assert warnings("matrix", path) == ""


def test_mixed_ops(tmp_path):
    calls = [rank.call("AllGather", 100, 3, datatype=9) for rank in THREE]
    calls += [rank.call("Broadcast", 1000, 3, root=1) for rank in THREE]
    calls += [THREE[0].call("Send", 8, 3, 2, datatype=8), THREE[2].call("Recv", 8, 3, datatype=8)]
    assert sent(save(tmp_path / "n.log", RINGS + INITS + calls)) == {
        (0, 1): 200,
        (0, 2): 764,
        (1, 0): 700,
        (1, 2): 700,
        (2, 0): 700,
        (2, 1): 200,
    }


@pytest.mark.parametrize(
    "choice, template",
    [
        (
            "AllReduce: 1200 Bytes -> Algo TREE proto LL channel{Lo..Hi}={0..0}",
            "{2}/-1/-1->{1}->{0}",
        ),
        ("1200 Bytes -> Algo 0 proto 0 time 7.1", "{0}->{1}->{2}/-1/-1"),
    ],
)
def test_tree(tmp_path, choice, template):
    chain = [(-1, 0, 1), (0, 1, 2), (1, 2, -1)]
    trees = [THREE[hop[1]].line("Trees [0] " + template.format(*hop)) for hop in chain]
    path = save(tmp_path / "n.log", [*RINGS, *trees, *INITS, *ALL_REDUCE, THREE[0].line(choice)])
    assert sent(path) == {(0, 1): 1200, (1, 0): 1200, (1, 2): 1200, (2, 1): 1200}


def test_reduce_scatter_on_the_stated_channel(tmp_path):
    calls = [rank.call("ReduceScatter", 10, 3) for rank in THREE]
    choice = "ReduceScatter: 30 Bytes -> Algo RING proto LL channel{Lo..Hi}={1..1}"
    path = save(tmp_path / "n.log", [*RINGS, *INITS, *calls, THREE[0].line(choice)])
    assert sent(path) == {(0, 2): 20, (2, 1): 20, (1, 0): 20}


def test_prefixes_glued_output_and_a_cut(tmp_path):
    lines = ["epoch 1"] * 20000 + [f"12.5  0{INITS[0]}"] + [f"[1,0]<stdout>:{i}" for i in INITS[1:]]
    lines += [ALL_REDUCE[0], f"sum   -1{ALL_REDUCE[1]}", f"2: {ALL_REDUCE[2]}"]
    lines += [THREE[0].line("NCCL_TOKEN set by environment to hunter2"), ALL_REDUCE[0][:-30]]
    path = tmp_path / "job.out"
    path.write_bytes("\r\n".join(lines).encode())
    assert sent(path) == {(0, 1): 1600, (1, 2): 1600, (2, 0): 1600}
    assert set(pick(tables("info", path)["ranks"], "host")) == {"node"}
    done = run(path)
    assert "is cut off" in done.stderr and "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "identity", ["commId 0xb{colour}", "parent 0x50 splitCount 1 color {colour} key 0", ""]
)
def test_groups_get_global_ranks_across_hosts_and_files(tmp_path, identity):
    for number in range(4):
        rank = Rank(number % 2, host="ba"[number // 2])
        lines = [rank.init(number, 4, identity="commId 0xabc" if identity else "")]
        lines += [rank.init(number // 2, 2, 0x60, identity.format(colour=number % 2))]
        save(
            tmp_path / f"{rank.host}.{rank.pid}", [*lines, rank.call("AllGather", 5, 2, comm=0x60)]
        )
    save(tmp_path / "earlier.log", [Rank(0, host="c").init(0, 8)])
    assert sent(tmp_path) == {(f"rank{r}", f"rank{(r + 2) % 4}"): 5 for r in range(4)}
    assert ("no communicator ids" in warnings("matrix", tmp_path)) == (not identity)


def test_one_process_with_two_gpus(tmp_path):
    first, second = Rank(0, pid=9), Rank(1, pid=9)
    lines = [first.init(0, 2, 0x50), second.init(1, 2, 0x60)]
    lines += [second.call("Send", 7, 2, root=1, comm=0x50)]
    assert sent(save(tmp_path / "n.log", lines)) == {(0, 1): 7}


def test_logs_that_lack_a_subsystem(tmp_path):
    assert "NCCL_DEBUG_SUBSYS" in run("matrix", save(tmp_path / "n.log", INITS), status=1).stderr
    path = save(tmp_path / "n.log", ALL_REDUCE)
    assert sent(path) == {(0, 1): 1600, (1, 2): 1600, (2, 0): 1600}
    assert "guessed from the current GPU" in warnings("matrix", path)


def test_inspector_reports_gaps(tmp_path):
    save(tmp_path / "node-pid10.log", [inspected(0, 2, sequence) for sequence in range(4)])
    save(tmp_path / "node-pid11.log", [inspected(1, 2, 0), "{", inspected(1, 2, 2)])
    assert sent(tmp_path) == {(0, 1): 4000, (1, 0): 2000}
    assert totals(tmp_path) == {("kernel", "AllGather"): (6, 600000)}
    assert "rank 1 lacks 2 records" in warnings("matrix", tmp_path)
    assert "pid11.log: skipped 1 row; line 2" in warnings("matrix", tmp_path)


def test_gpus_named_after_their_ranks_get_a_note(tmp_path):
    lines = INITS + ALL_REDUCE
    assert "GPU of rank N" not in run("matrix", save(tmp_path / "n.log", lines)).stdout
    hidden = [line.replace("cudaDev 1", "cudaDev 0") for line in lines]
    assert "GPU of rank N" in run("matrix", save(tmp_path / "n.log", hidden)).stdout


def test_inspector_host_names_are_unescaped(tmp_path):
    path = save(tmp_path / "i.log", [inspected(rank, 2, 0, host="n\u00f6de") for rank in (0, 1)])
    assert pick(rows("matrix", path), "src_host") == ["n\u00f6de"] * 2


def test_inspector_sends_and_absent_hosts(tmp_path):
    path = save(tmp_path / "i.log", [inspected(0, 16, 0, "Send", hosts=2, peer=8)])
    assert pick(rows("matrix", path), "kind", "src", "dst") == [("p2p", "rank0", "rank8")]
    record = json.loads(inspected(0, 2, 0, "Send", peer=1))
    perf = {"p2p_perf": record.pop("p2p_perf")}
    assert sent(save(path, map(json.dumps, [record, perf, perf]))) == {(0, 1): 2000}

"""`timeline -o NAME.otf2`, read back by otf2-print, by the format's Python package and by us."""

import os
import resource
import shutil
import signal
import subprocess
from collections import Counter

import otf2
import pytest
from harness import PROGRAM, ROOT, pick, rows, run
from test_otf2 import write_hybrid

JOBS = ROOT / "tests/truth/jobs"
HALO = JOBS / "mpi-halo-more-work/traces"
DDP = ROOT / "examples/ddp/traces"


def written(source, anchor, *options):
    run("timeline", source, "-o", anchor, *options)
    if shutil.which("otf2-print"):
        subprocess.run(["otf2-print", "--silent", "--warnings-as-errors", anchor], check=True)
    return anchor


def events(anchor):
    with otf2.reader.open(str(anchor)) as trace:
        return [(location.group.name, event) for location, event in trace.events]


def of_type(found, name):
    return [(rank, event) for rank, event in found if type(event).__name__ == name]


@pytest.mark.parametrize("source", [HALO, DDP, JOBS / "lammps-slab-24/traces"], ids=str)
def test_it_reads_back_with_the_same_times_and_traffic(tmp_path, source):
    anchor = written(source, tmp_path / "job.otf2", "--no-align")
    for command, columns in {
        "breakdown": ("rank", "host", "span_ns", "compute_ns", "comm_ns"),
        "matrix": ("kind", "src", "dst", "bytes"),
        "tally": ("domain", "name", "calls"),
    }.items():
        before, after = (sorted(pick(rows(command, path), *columns)) for path in (source, anchor))
        assert before and after == before


def test_messages_and_collectives_are_mpis_events(tmp_path):
    found = events(written(HALO, tmp_path / "job.otf2"))
    sends = of_type(found, "MpiSend") + of_type(found, "MpiIsend")
    assert Counter((rank, send.receiver, send.msg_length) for rank, send in sends) == {
        (f"rank {rank}", (rank + side) % 4, 4096): 20 for rank in range(4) for side in (1, 3)
    }
    posted, ended = (
        sorted((rank, event.request_id) for rank, event in of_type(found, name))
        for name in ("MpiIrecvRequest", "MpiIrecv")
    )
    assert len(posted) == 160 and ended == posted
    barriers = of_type(found, "MpiCollectiveEnd")
    assert [end.collective_op for _, end in barriers] == [otf2.CollectiveOp.BARRIER] * 4


def test_ranks_keep_their_numbers(tmp_path):
    anchor = written(HALO, tmp_path / "job.otf2", "--ranks", "2")
    assert {rank for rank, _ in events(anchor)} == {"rank 2"}
    assert pick(rows("matrix", anchor), "src", "dst") == [("rank2", "rank1"), ("rank2", "rank3")]


def test_devices_and_counters(tmp_path):
    anchor = written(write_hybrid(tmp_path / "hybrid"), tmp_path / "job.otf2")
    assert pick(rows("breakdown", anchor), "device", "compute_ns", "memory_ns") == [(2, 500, 100)]
    ((_, sample),) = of_type(events(anchor), "Metric")
    assert (sample.member.name, sample.value) == ("power", 250)


def test_it_replaces_only_its_own_archive(tmp_path):
    traces = shutil.copytree(DDP, tmp_path / "traces")
    assert "also takes the name" in run("timeline", traces, "-o", f"{traces}.otf2", status=2).stderr
    other = write_hybrid(tmp_path / "hybrid") / "traces.otf2"
    run("timeline", traces, "-o", other, status=2)
    assert "gemm" in run("tally", other).stdout

    before = rows("tally", traces)
    written(traces, traces / "job.otf2")
    written(traces, traces / "job.otf2", "--domain", "annotation")
    assert set(pick(rows("tally", traces / "job.otf2"), "domain")) == {"annotation"}
    assert rows("tally", traces) == before
    (traces / "job/notes.txt").write_text("mine")
    run("timeline", traces, "-o", traces / "job.otf2", status=2)
    assert (traces / "job/notes.txt").exists()


def test_a_failure_leaves_nothing(tmp_path):
    def small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    run("timeline", DDP, "-o", tmp_path / "job.otf2", "--name", "absent", status=1)
    run("timeline", DDP, "-o", tmp_path / "job.otf2.gz", status=2)
    command = [PROGRAM, "timeline", DDP, "-o", tmp_path / "job.otf2"]
    done = subprocess.run(command, preexec_fn=small_files, capture_output=True, text=True)
    assert done.returncode == 1 and "cannot write" in done.stderr, done.stderr
    assert not os.listdir(tmp_path)

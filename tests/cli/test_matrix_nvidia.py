"""`matrix` on stated rings and on zero-copy metrics, and `compat comscribe`."""

import os
import signal

import pytest
from harness import pick, rows, run, tables
from matrix_nvidia import GPU_TRACE, METRIC_TRACE, nccl_call, nccl_log
from matrix_traces import LSAN_OPTIONS, cells

OPPOSITE_RINGS = [[0, 1, 2], [0, 2, 1]]

COPIES = """\
Unified Memory Bytes:_
 [[0, 0, 65536.0], [0, 0, 0], [0, 0, 0]]
Unified Memory Transfers:_
 [[0, 0, 1.0], [0, 0, 0], [0, 0, 0]]
Explicit Transfers Bytes:_
 [[0, 0, 0], [5120.0, 0, 0], [0, 8192.0, 2048.0]]
Explicit Transfers Transfers:_
 [[0, 0, 0], [2.0, 0, 0], [0, 1.0, 1.0]]
ZeroCopy Memory Bytes:_
 [[4096, 0, 3000, 320], [0, 8192, 0, 160]]
ZeroCopy Memory Transfers:_
 [[1.0, 0, 2.0, 2.0], [0, 1.0, 0, 1.0]]
""".replace("_", " ")


@pytest.fixture(autouse=True)
def overlook_fontconfig(monkeypatch):
    monkeypatch.setenv("LSAN_OPTIONS", LSAN_OPTIONS)


def saved(path, text):
    path.write_text(text)
    return path


def test_channels_share_a_collective_over_their_rings(tmp_path):
    calls = [nccl_call("Broadcast", 100, root=1)]
    log = saved(tmp_path / "n.log", nccl_log(3, lambda rank: calls, OPPOSITE_RINGS, first_gpu=4))
    pairs = [("gpu5", "gpu6"), ("gpu6", "gpu4"), ("gpu5", "gpu4"), ("gpu4", "gpu6")]
    assert cells(log) == dict.fromkeys(pairs, (200, 1))
    assert "that the input states" in run("matrix", log).stdout


def test_ten_thousand_ranks_on_many_hosts(tmp_path):
    size = 10_000
    log = saved(tmp_path / "n.log", nccl_log(size, lambda rank: [nccl_call("AllReduce", size)]))
    each = 2 * 4 * (size - 1)
    assert cells(log) == {(f"rank{r}", f"rank{(r + 1) % size}"): (each, 1) for r in range(size)}
    folded = cells(log, "--by", "host", "--plot", tmp_path / "m.png")
    assert len(folded) == 2 * 1250 and folded["node1249", "node0"] == (each, 1)
    assert folded["node7", "node7"] == (7 * each, 7)


def test_zero_copy_accesses_get_a_table_and_bars(tmp_path):
    trace = saved(tmp_path / "m.csv", METRIC_TRACE)
    found = tables("matrix", trace, "--plot", tmp_path / "m.svg")["accesses"]
    assert pick(found, "name", "peer_read_bytes", "peer_write_bytes", "system_reads") == [
        ("gpu0", 4096, 0, 2),
        ("gpu1", 0, 8192, 0),
    ]
    assert set(pick(rows("matrix", trace), "src", "dst", "bytes")) == {
        ("host", "gpu0", 3000),
        ("gpu0", "host", 320),
        ("gpu1", "host", 160),
    }
    assert "#0072b2" in (tmp_path / "m.svg").read_text()


@pytest.fixture
def earlier(tmp_path):
    """The files of a run of ComScribe."""
    folder = tmp_path / "earlier [run]"
    folder.mkdir()
    saved(folder / "gpu_trace.csv", GPU_TRACE)
    saved(folder / "metric_trace.csv", METRIC_TRACE)
    saved(folder / "comscribe_allreduce_0.csv", "node,9f,0,0,1,1500,Ring\n" * 2)
    saved(folder / "comscribe_reduce_1.csv", "node,9f,1,1,0,70\n")
    return folder


def comscribe(folder, *args, **options):
    return run("compat", "comscribe", *args, cwd=folder, **options)


def test_comscribe_prints_its_layout_and_draws_its_files(tmp_path, earlier):
    assert comscribe(tmp_path, "-g", 2, "-n", "-s", "log", "--from", earlier).stdout == (
        "Nccl Memory Bytes: \n [[0, 70], [3000, 0]]\n"
        "Nccl Memory Transfers: \n [[0, 1], [2, 0]]\n"
        f"{COPIES}"
        "Intra-node Memory Bytes: \n [[0, 0, 0], [5120.0, 0, 70.0], [0, 11192.0, 2048.0]]\n"
        "Intra-node Memory Transfers: \n [[0, 0, 0], [2.0, 0, 1.0], [0, 3.0, 1.0]]\n"
    )
    drawn = {path.name: path.read_bytes() for path in tmp_path.glob("*.pdf")}
    assert set(drawn) == {"zcm_bar_chart.pdf", "zcm_times_bar_chart.pdf"} | {
        f"{kind}_num_{measure}_comm_matrix.pdf"
        for kind in ("et", "um", "nccl", "intra_node")
        for measure in ("bytes", "times")
    }
    assert all(data.startswith(b"%PDF") for data in drawn.values())


def test_comscribe_chooses_one_collective_and_skips_empty_matrices(tmp_path, earlier):
    (earlier / "gpu_trace.csv").unlink()
    text = comscribe(tmp_path, "-g", 2, "-n", "-c", "reduce", "--from", earlier).stdout
    assert text.startswith("Nccl Memory Bytes: \n [[0, 70], [0, 0]]\n") and "Explicit" not in text
    assert not list(tmp_path.glob("et_*"))


def test_comscribe_keeps_the_copies_when_metrics_failed(tmp_path, earlier):
    saved(earlier / "metric_trace.csv", "======== Error: no permission for counters\n")
    done = comscribe(tmp_path, "-g", 2, "--from", earlier)
    assert "Explicit" in done.stdout and "zero-copy accesses are missing" in done.stderr


@pytest.mark.parametrize(
    "args, status, message",
    [
        (["-i", "true"], 2, "-g, the number of GPUs"),
        (["-g", "2"], 2, "give a command"),
        (["-g", "0", "-i", "true"], 2, "num-gpus"),
        (["-g", "2", "-i", "./app", "100"], 2, "quote the whole command"),
        (["-g", "2", "-i", "true", "-c", "scan"], 2, "reducescatter"),
        (["-g", "1", "--from", "earlier [run]"], 2, "-g 1 is too few: the run used gpu1"),
        (["-g", "2", "--from", "."], 1, "there is no gpu_trace.csv"),
        (["-g", "2", "-n", "--from", "."], 1, "it reads comscribe_nccl.*.log"),
        (["-g", "2", "--from", "absent"], 1, "absent: No such file"),
    ],
)
def test_comscribe_names_the_mistake(tmp_path, earlier, args, status, message):
    assert message in comscribe(tmp_path, *args, status=status).stderr


@pytest.fixture
def machine(tmp_path, earlier):
    """An environment with test doubles of nvprof, and of a program that uses NCCL."""
    folder = tmp_path / "bin"
    folder.mkdir()
    calls = [nccl_call("AllReduce", 100), nccl_call("AllGather", 5)]
    saved(earlier / "nccl.log", nccl_log(2, lambda rank: calls))
    scripts = {
        "nvprof": 'while [ "$1" != --log-file ]; do shift; done\n'
        '/bin/cp "$EARLIER/$2" "$2"; shift 2; "$@"',
        "app": 'echo "$1" >> runs\n'
        'if [ "$NCCL_DEBUG" ]; then /bin/cp "$EARLIER/nccl.log" "$NCCL_DEBUG_FILE"; fi',
    }
    for name, script in scripts.items():
        saved(folder / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    # Without CUPTI, nvprof is used even on a machine with a GPU.
    return {"PATH": str(folder), "EARLIER": str(earlier), "NCCL_DEBUG": "", "RANKSCOPE_CUPTI": "/"}


def test_comscribe_runs_the_command_for_each_file(tmp_path, machine):
    saved(tmp_path / "comscribe_nccl.old.1.log", nccl_log(2, lambda r: [nccl_call("AllReduce", 9)]))
    done = comscribe(tmp_path, "-g", 2, "-n", "-c", "allreduce", "-i", "app 'a b'", env=machine)
    assert (tmp_path / "runs").read_text() == "a b\n" * 3
    assert done.stdout.startswith("Nccl Memory Bytes: \n [[0, 400], [400, 0]]\n")
    assert COPIES in done.stdout and "warning" not in done.stderr


def test_comscribe_without_nvprof_reads_no_earlier_trace(tmp_path, machine):
    os.unlink(tmp_path / "bin" / "nvprof")
    saved(tmp_path / "gpu_trace.csv", GPU_TRACE)
    refused = comscribe(tmp_path, "-g", 2, "-i", "app", env=machine, status=1)
    assert "nvprof is not on PATH" in refused.stderr and not (tmp_path / "runs").exists()
    done = comscribe(tmp_path, "-g", 2, "-n", "-i", "app", env=machine)
    assert "[[0, 420], [420, 0]]" in done.stdout and "Explicit" not in done.stdout
    assert "nvprof is not on PATH" in done.stderr and (tmp_path / "gpu_trace.csv").exists()


def test_comscribe_explains_a_gpu_that_nvprof_refuses(tmp_path, earlier, machine):
    refusal = "======== Warning: nvprof is not supported on devices with compute capability 8.0\n"
    saved(earlier / "gpu_trace.csv", refusal)
    assert "nsys export" in comscribe(tmp_path, "-g", 2, "-i", "app", env=machine, status=1).stderr
    assert (tmp_path / "runs").read_text() == "\n"


def test_comscribe_reports_a_failed_run_and_stops_at_a_signal(tmp_path, machine):
    done = comscribe(tmp_path, "-g", 2, "-i", "app; exit 3", env=machine)
    assert "ended with status 3" in done.stderr and COPIES in done.stdout
    comscribe(tmp_path, "-g", 2, "-i", "app; kill $$", env=machine, status=-signal.SIGTERM)
    assert (tmp_path / "runs").read_text() == "\n" * 3

"""Archives are read like folders."""

import bz2
import gzip
import io
import json
import lzma
import os
import signal
import subprocess
import tarfile
import time
import zipfile
import zlib

import pytest
import thapi_traces
from harness import PROGRAM, pick, rows, run, tables, warnings
from traces import kernel


def trace(duration, count=1):
    events = [kernel(f"gemm{i * 7919 % 1000}", 1 + 100 * i, duration) for i in range(count)]
    return json.dumps({"traceEvents": events}).encode()


FILES = {"run/rank0.json": trace(10), "run/größe/rank1.json.gz": gzip.compress(trace(20))}
EXPECTED = [(0, 10_000), (1, 20_000)]


def tar(files, links=()):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


PACKERS = {
    "tar": tar,
    "tar.gz": lambda files: gzip.compress(tar(files)),
    "tar.zst": lambda files: zstd(tar(files)),
    "tar.xz": lambda files: lzma.compress(tar(files)),
    "tar.bz2": lambda files: bz2.compress(tar(files)),
    "zip": zipped,
    "tgz": lambda files: gzip.compress(tar({"inner.zip": zipped(files)})),
}


@pytest.fixture(autouse=True)
def temporary(tmp_path_factory, monkeypatch):
    """No test may leave anything in it."""
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert os.listdir(folder) == []


def times(*args, **options):
    return pick(rows("breakdown", *args, **options), "rank", "compute_ns")


@pytest.mark.parametrize("ending", PACKERS)
def test_an_archive_reads_like_its_folder(tmp_path, ending):
    path = tmp_path / f"job.{ending}"
    path.write_bytes(PACKERS[ending](FILES | {"__MACOSX/run/._rank0.json": b"junk"}))
    assert times(path) == times(tmp_path) == times("-", stdin=path.read_bytes()) == EXPECTED
    assert warnings("breakdown", path) == ""
    used = [row["file"] for row in rows("info", path) if row["status"] == "used"]
    assert all(name.startswith(f"{path}/") for name in used)
    assert used[0].endswith("/run/größe/rank1.json.gz")


@pytest.mark.parametrize("ending, compress", [("xz", lzma.compress), ("bz2", bz2.compress)])
def test_a_single_compressed_file(tmp_path, ending, compress):
    (tmp_path / f"rank3.json.{ending}").write_bytes(compress(trace(10)))
    assert times(tmp_path) == [(3, 10_000)]


def test_an_archive_for_each_rank(tmp_path):
    for rank in 4, 7:
        (tmp_path / f"rank{rank}.zip").write_bytes(zipped({"trace.json": trace(rank)}))
    assert times(*tmp_path.iterdir()) == times(tmp_path) == [(4, 4000), (7, 7000)]


def test_a_library_that_needs_a_real_folder_gets_one(tmp_path):
    call = {"kind": "host", "name": "zeInit", "ts": 10**18, "dur": 100, "hostname": "node"}
    where = {"vpid": 1, "vtid": 1, "backend": thapi_traces.ZE}
    thapi_traces.write(tmp_path / "plain", "lttng", [call | where])
    with tarfile.open(tmp_path / "job.tar", "w") as archive:
        archive.add(tmp_path / "plain", "inside")
    assert rows("tally", tmp_path / "job.tar") == rows("tally", tmp_path / "plain") != []


def test_no_name_or_link_leads_out_of_the_temporary_folder(tmp_path, temporary):
    outside = tmp_path / "outside"
    outside.mkdir()
    files = {
        "../../../rank0.json": trace(1),
        f"{outside}/rank1.json": trace(2),
        "link/rank2.json": trace(3),
    }
    (outside / "rank9.json").write_bytes(trace(9))
    (tmp_path / "job.tar").write_bytes(tar(files, links=[("link", str(outside))]))
    assert times(tmp_path / "job.tar") == [(0, 1000), (1, 2000), (2, 3000)]
    assert os.listdir(outside) == ["rank9.json"]
    assert not (temporary.parent / "rank0.json").exists()


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tar.xz", "zip"])
def test_a_cut_off_archive_keeps_what_came_before(tmp_path, ending):
    data = PACKERS[ending]({"rank0.json": trace(10), "rank1.json": trace(20, count=20000)})
    path = tmp_path / f"job.{ending}"
    path.write_bytes(data[: len(data) * 2 // 3])
    first, second = tables("info", path)["ranks"]
    assert (first["events"], first["cut_off"], second["cut_off"]) == (1, False, True)
    assert 5000 < second["events"] < 20000
    assert f"{path}: " in warnings("info", path) and "damaged or cut off" in warnings("info", path)


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tar.xz", "zip", "json.xz"])
def test_every_event_before_the_cut_is_kept(tmp_path, ending):
    whole = trace(20, count=300)
    data = lzma.compress(whole) if ending == "json.xz" else PACKERS[ending]({"rank0.json": whole})
    data = data[: len(data) * 2 // 3]
    path = tmp_path / f"job.{ending}"
    path.write_bytes(data)
    if ending == "zip":
        data = zlib.decompressobj(-15).decompress(data[30 + len("rank0.json") :])
    elif ending != "tar":
        decoder = zlib.decompressobj(31) if ending == "tar.gz" else lzma.LZMADecompressor()
        data = decoder.decompress(data)
    plain = tmp_path / "plain.json"
    plain.write_bytes(data[data.index(b'{"traceEvents') :])
    found = tables("info", path)
    assert found["ranks"][0]["events"] == tables("info", plain)["ranks"][0]["events"] > 100
    assert sorted(pick(found["info"], "status")) == ["read in part", "used"]
    assert "read in part" in warnings("info", path) and "not read" not in warnings("info", path)


def test_the_limit_on_the_ratio_holds(tmp_path):
    header = tarfile.TarInfo("rank0.json")
    header.size = 1 << 32
    path = tmp_path / "job.tar.zst"
    path.write_bytes(zstd(header.tobuf()) + zstd(bytes(1 << 24)) * 256)
    assert "limit of 1000 times its size" in run("tally", path, status=1).stderr


def test_data_beside_traces_is_left_packed(tmp_path):
    (tmp_path / "rank0.json").write_bytes(trace(10))
    (tmp_path / "model.pt").write_bytes(zipped({"rank1.json": trace(20)}))
    (tmp_path / "data.tar").write_bytes(tar({f"{i}.txt": b"words" for i in range(400)}))
    found = {row["file"].split("/")[-1]: row["reason"] for row in rows("info", tmp_path)}
    assert len(found) == 3
    assert "name it to read it" in found["model.pt"] and "name it to read it" in found["data.tar"]
    assert warnings("tally", tmp_path) == ""


def test_a_large_archive_of_traces_in_a_folder_is_read_whole(tmp_path):
    (tmp_path / "job.tar").write_bytes(tar({f"rank{i}.json": trace(5) for i in range(400)}))
    assert len(times(tmp_path)) == 400


@pytest.mark.parametrize(
    "data, cause",
    [(b"\xfd7zXZ\0" + bytes(20), "damaged or cut off"), (zipped({"a/": b""}), "holds no files")],
    ids=["damaged", "empty"],
)
def test_nonsense_is_refused_by_name(tmp_path, data, cause):
    (tmp_path / "bad").write_bytes(data)
    message = run("tally", tmp_path / "bad", status=1).stderr
    assert "bad: " in message and cause in message


def test_a_signal_leaves_nothing_behind(tmp_path, temporary):
    (tmp_path / "job.tar").write_bytes(tar(FILES))
    # It unpacks the archive, and then waits for the pipe.
    command = [PROGRAM, "tally", tmp_path / "job.tar", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        deadline = time.monotonic() + 60
        while not list(temporary.rglob("rank1.json.gz")) and time.monotonic() < deadline:
            time.sleep(0.01)
        process.terminate()
        assert process.wait() == -signal.SIGTERM

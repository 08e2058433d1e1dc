"""Files as they are really saved, cut and damaged."""

import gzip
import json
import os
import subprocess
import threading
import zlib

import pytest
from harness import pick, result, rows, run, warnings
from traces import kernel, text, write

EVENTS = [kernel(f"k{i % 7}", 10 * i + 10, 5) for i in range(6000)]
PLAIN = text(EVENTS, rank=0, late={"host_name": "n0"}).encode()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def calls(found):
    return sum(pick(found["tables"]["tally"], "calls"))


VARIANTS = {
    "bom": lambda: b"\xef\xbb\xbf" + PLAIN,
    "crlf": lambda: PLAIN.replace(b"\n", b"\r\n"),
    "minified": lambda: json.dumps(json.loads(PLAIN), separators=(",", ":")).encode(),
    "indented, sorted": lambda: json.dumps(json.loads(PLAIN), indent="\t", sort_keys=True).encode(),
    "bare array": lambda: json.dumps(EVENTS).encode(),
    "trailing comma": lambda: PLAIN.replace(b"\n ],", b",\n ],"),
    "long metadata": lambda: text(EVENTS, notes="x" * 700000).encode(),
    "gzip": lambda: gzip.compress(PLAIN),
    "gzip of a bom": lambda: gzip.compress(b"\xef\xbb\xbf" + PLAIN),
    "gzip members": lambda: b"".join(
        map(gzip.compress, (PLAIN[:9], b"", PLAIN[9:5000], PLAIN[5000:]))
    ),
    "padded gzip": lambda: gzip.compress(PLAIN) + bytes(512),
    "zstd": lambda: zstd(PLAIN),
    "zstd frames": lambda: zstd(PLAIN[:5000]) + zstd(PLAIN[5000:]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_how_a_file_was_saved_changes_nothing(tmp_path, variant):
    (tmp_path / "clean.json").write_bytes(PLAIN)
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/trace.txt.zst").write_bytes(VARIANTS[variant]())
    assert result("tally", tmp_path / "saved", "--strict") == result(
        "tally", tmp_path / "clean.json"
    )


def test_pipes(tmp_path):
    assert calls(result("tally", "-", stdin=gzip.compress(PLAIN))) == len(EVENTS)
    os.mkfifo(tmp_path / "fifo")
    writer = threading.Thread(target=(tmp_path / "fifo").write_bytes, args=[PLAIN])
    writer.start()
    assert calls(result("tally", tmp_path / "fifo")) == len(EVENTS)
    writer.join()


def whole_events(data):
    return data.count(b'"stream": 7}}')


@pytest.mark.parametrize("tail", [b"", bytes(4096)])
@pytest.mark.parametrize("size", [*range(300000, 300140, 9), len(PLAIN) - 8])
def test_a_cut_file_gives_all_its_whole_events(tmp_path, size, tail):
    (tmp_path / "t.json").write_bytes(PLAIN[:size] + tail)
    found = result("tally", tmp_path / "t.json")
    assert calls(found) == whole_events(PLAIN[:size])
    assert "cut off at byte" in str(found["warnings"])


def test_a_cut_gzip_file_gives_all_its_whole_events(tmp_path):
    packed = gzip.compress(PLAIN)
    for size in (len(packed) // 3, len(packed) // 2, len(packed) - 3):
        (tmp_path / "t.gz").write_bytes(packed[:size])
        found = result("tally", tmp_path / "t.gz")
        assert calls(found) == whole_events(zlib.decompressobj(31).decompress(packed[:size]))
        assert "gzip data is cut off" in str(found["warnings"])


def test_a_cut_zstd_file_gives_its_whole_blocks(tmp_path):
    packed = zstd(PLAIN)
    (tmp_path / "t.zst").write_bytes(packed[: len(packed) * 2 // 3])
    recovered = subprocess.run(["zstd", "-dc", tmp_path / "t.zst"], capture_output=True).stdout
    found = result("tally", tmp_path / "t.zst")
    assert len(EVENTS) > calls(found) >= whole_events(recovered) > 0
    assert "zstd data is cut off" in str(found["warnings"])


def test_a_wrong_checksum_is_reported(tmp_path):
    packed = bytearray(gzip.compress(PLAIN))
    packed[-6] ^= 1
    (tmp_path / "t.gz").write_bytes(packed)
    assert "gzip data is damaged" in warnings("tally", tmp_path / "t.gz")


@pytest.mark.parametrize(
    "broken",
    [
        '{"ph": "X", "cat": "kernel", "name": "k", "ts": 1x, "dur": 2}',
        '{"ph": "X", "cat": "kernel", "name": "k", "ts": 15}',
        '{"ph": "X", "cat": "kernel", "name": "k", "ts": 1e400, "dur": 2}',
        '{"ph": "X" "cat": "kernel", "args": {"name": "k"}}',
        '{"ph": "X", "args": {"Input type": ["float, "int"], "a": 1}}',
        '{"ph": "X", "name": "a\0\0\0',
        "42",
        ']"ph": "X", "name": "lost its brace"}',
    ],
)
@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_broken_event_costs_only_itself(tmp_path, broken, position):
    events = EVENTS[:2]
    events.insert(position, broken)
    trace = write(tmp_path / "t.json", events, late={"distributedInfo": {"rank": 5}})
    found = result("tally", trace, "--per-rank")
    assert pick(found["tables"]["tally"], "rank", "calls") == [(5, 1), (5, 1)]
    assert pick(found["warnings"], "message") == [
        f"skipped 1 broken event, at byte {trace.read_text().index(broken)}"
    ]
    run("tally", trace, "--strict", status=1)


def test_impossible_times_are_left_out(tmp_path):
    events = [kernel("a", 10, 5), kernel("a", 20, -5), kernel("a", 9 * 10**15, 9 * 10**15)]
    trace = write(tmp_path / "t.json", events, baseTimeNanoseconds=2**63 - 2)
    assert pick(rows("breakdown", trace), "span_ns") == [5000]
    assert "left out 2 events with a negative duration" in warnings("tally", trace)
    assert "ignored the base time" in warnings("tally", trace)


def test_broken_log_arrays_cost_nothing(tmp_path):
    log = '"INFO": ["said "hi", then\n left ]"],'
    data = text(EVENTS[:3], late={"distributedInfo": {"rank": 4}})
    data = data.replace('"traceEvents"', log + '"traceEvents"').replace("\n ],", "\n ]," + log)
    (tmp_path / "t.json").write_text(data)
    assert pick(rows("breakdown", tmp_path / "t.json"), "rank", "compute_ns") == [(4, 15000)]
    assert "skipped 2 top-level values" in warnings("tally", tmp_path / "t.json")


REFUSED = {
    "the file is empty": lambda: b"",
    "JSON but no trace": lambda: b'{"learning_rate": 0.1}',
    "no traceEvents": lambda: json.dumps({"nodes": list(range(50000))}).encode(),
    "it is not JSON": lambda: b"Traceback (most recent call last):\n",
    "UTF-16": lambda: PLAIN.decode().encode("utf-16"),
    "before any whole event": lambda: PLAIN[:100],
    "gzip data is damaged": lambda: b"\x1f\x8b" + b"garbage" * 20,
    "nesting is deeper than the limit of 256": lambda: (
        b'{"traceEvents": [{"args": {"a": ' + b"[" * 10**6
    ),
    "deeper than the limit": lambda: b"[" * 10**6,
    "longer than the limit of 64 MiB": lambda: gzip.compress(
        b'{"traceEvents": [{"name": "' + b"a" * (65 << 20) + b'"}]}', 1
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_file_and_cause(tmp_path, cause):
    (tmp_path / "bad.json").write_bytes(REFUSED[cause]())
    done = run("breakdown", tmp_path / "bad.json", status=1)
    assert "bad.json: " in done.stderr and cause in done.stderr and done.stdout == ""


def test_a_long_name_below_the_limit_is_kept_whole(tmp_path):
    name = "n" * 3_000_000
    assert pick(rows("tally", write(tmp_path / "t.json", [kernel(name, 5, 5)])), "name") == [name]


def test_paths_that_lead_nowhere(tmp_path):
    assert (
        "absent.json: cannot open: No such file" in run(tmp_path / "absent.json", status=1).stderr
    )
    assert "no trace found" in run(tmp_path, status=1).stderr
    assert "not a file or a pipe" in run("/dev/zero", status=1).stderr


def test_a_cut_last_event_does_not_cost_the_rank_stated_after_it(tmp_path):
    data = json.dumps({"traceEvents": EVENTS[:2], "distributedInfo": {"rank": 5}})
    (tmp_path / "t.json").write_text(
        data.replace('"dur": 5, "args": {"device": 0, "stream": 7}}]', '"dur": 5]')
    )
    assert pick(rows("breakdown", tmp_path / "t.json"), "rank", "compute_ns") == [(5, 5000)]
    assert "skipped 1 broken event" in warnings("tally", tmp_path / "t.json")

"""A long file is read ahead on spare threads, which must change nothing."""

import gzip

import pytest
import traces
from harness import result

EVENTS = 24000  # some 4 MB: threads join in after the first two


@pytest.fixture(scope="module")
def trace():
    events = [traces.kernel(f"k{i % 7}" + "x" * 40, 10 * i + 1, 1 + i % 7) for i in range(EVENTS)]
    events[20000] = traces.kernel("long" + "{" * 700_000, 200001, 3)
    events[21000] = '{"ph": "X", "cat": "kernel", "name": "broken", "ts": '
    events[22000] = '{"ph": "X", "cat": "kernel", "name": "a "quote"", "ts": 220001, "dur": 2}'
    return traces.text(events, late={"distributedInfo": {"rank": 3}}).encode()


def packed(data):
    return gzip.compress(data, 1)


def flipped(data):
    return data[:-2000] + bytes(byte ^ 0x55 for byte in data[-2000:-1900]) + data[-1900:]


@pytest.mark.parametrize(
    ("save", "is_whole"),
    [
        (bytes, True),
        (packed, True),
        (lambda data: data[:-100_000], False),
        (lambda data: packed(data)[:-3000], False),
        (lambda data: flipped(packed(data)), False),
    ],
    ids=["plain", "gzip", "cut", "cut-gzip", "damaged-gzip"],
)
def test_threads_change_no_byte(tmp_path, trace, save, is_whole):
    path = tmp_path / "t.json"
    path.write_bytes(save(trace))
    alone = result("tally", "--per-rank", path, "-j", 1)
    assert result("tally", "--per-rank", path, "-j", 4) == alone
    calls = sum(row["calls"] for row in alone["tables"]["tally"])
    assert calls == EVENTS - 1 if is_whole else 22000 < calls < EVENTS


def test_a_log_is_read_ahead_too(tmp_path):
    path = tmp_path / "log.csv.gz"
    rows = (f"{i % 4},{i // 4},F,{1000 * i},700,{'x' * 150}\r\n" for i in range(20_000))
    path.write_bytes(
        packed(("rank,step,op,start_ns,duration_ns,remark\r\n" + "".join(rows)).encode())
    )
    alone = result("tally", path, "-j", 1)
    assert result("tally", path, "-j", 2) == alone
    assert sum(row["calls"] for row in alone["tables"]["tally"]) == 20_000

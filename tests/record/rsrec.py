"""Reads a recording by the rules of docs/recording-format.md, sharing no code with the product."""

import struct
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

NONE, ANY = -1, -2
CYCLE_CLOCK, STAGED, EXITED, FINALIZED = 4, 8, 16, 32
SEND, RECV, BARRIER, ALL_REDUCE = 1, 2, 5, 8
BLOCKING, POSTED, COMPLETED = range(3)
FREE, NAME, TRACE, MEMBERS, GROUP, LATEST = 0, 1, 6, 7, 8, 25

HEADER = (
    "8s4IQ6iQq72s64s",
    "magic version min_version header_bytes flags file_bytes pid parent_pid rank world_size "
    "exit_code disk_errno exit_ticks copied_wall_ns host program",
)
RECORDS = {
    2: ("threads", "iI3Q2I2i", "tid ended first_ticks start_ticks end_ticks name group peer tag"),
    3: (
        "totals",
        "6Q3I2H2i2I32x",
        "count total min max errors error_total name detail backend measure direction device "
        "to_device function buckets",
    ),
    8: ("groups", "Q6IQ", "id number backend name members remote_members freed collectives"),
    9: ("links", "2Q2Ii", "count bytes backend op peer"),
    10: ("collectives", "3Q3IiI", "count bytes ticks backend op members root linked"),
    11: ("requests", "3Iiq3Q", "op name group peer tag bytes start_ticks waited_ticks"),
    12: ("seats", "QI3iI", "id group rank size device backend"),
    13: (
        "operations",
        "2IiI6Q2q",
        "group op peer name count bytes timed_count total_ns min_ns max_ns first_ns last_ns",
    ),
}


def unpack(layout, fields, data, offset=0):
    values = struct.unpack_from("<" + layout, data, offset)
    return SimpleNamespace(**dict(zip(fields.split(), values, strict=True)))


def walk(data):
    """Yields the offset, type and size of each record."""
    header = unpack(*HEADER, data)
    at = header.header_bytes
    while at < min(header.file_bytes, len(data)):
        kind, size = struct.unpack_from("<2I", data, at)
        yield at, kind, size
        at += size


def decode_trace(body):
    """The messages of one trace record, each with the function of its call."""
    words = struct.unpack_from(f"<{struct.unpack_from('<I', body, 4)[0]}Q", body, 8)
    at, function = 0, 0
    while at < len(words):
        kind, start, step = words[at] & 255, at, 0
        if kind in (1, 2, 5):
            function = words[at] >> 16 & (0xFFF if kind == 5 else 0xFFFF)
        if kind == 6:
            start, step = at - (words[at] >> 16 & 0xFFFF), words[at] >> 32
        if kind in (3, 6):
            item = body[8 + 8 * start :][: 8 * (words[start] >> 8 & 255)].ljust(32, b"\0")
            message = unpack("2x2BI2i2Q", "op phase group peer tag bytes request", item)
            if message.request:
                message.request += step
            else:
                message.tag = (message.tag + step + 2**31) % 2**32 - 2**31
            message.function = function
            yield message
        at += words[at] >> 8 & 255


def read(path):
    data = Path(path).read_bytes()
    found = unpack(*HEADER, data)
    found.path, found.names, found.members, found.traces = Path(path), {0: None}, {}, []
    lists = defaultdict(list)
    for at, kind, size in walk(data):
        body = data[at + 16 : at + size]
        if kind == NAME:
            number, length = struct.unpack_from("<2I", body)
            found.names[number] = body[8 : 8 + length].decode()
        elif kind == MEMBERS:
            number, count = struct.unpack_from("<2I", body)
            runs = struct.iter_unpack("<2iI", body[8 : 8 + 12 * count])
            found.members[number] = [a + i * step for a, step, n in runs for i in range(n)]
        elif kind == TRACE:
            found.traces.append(body)
        elif kind in RECORDS:
            name, layout, fields = RECORDS[kind]
            lists[name].append(unpack(layout, fields, body))
            lists[name][-1].rest = body[struct.calcsize("<" + layout) :]
    for name, _, _ in RECORDS.values():
        setattr(found, name, lists[name])
    found.requests = [request for request in found.requests if request.op]
    return found


def read_folder(folder):
    """Each process's recording, by rank and then by age."""
    return sorted(map(read, Path(folder).glob("*.rsrec")), key=lambda one: (one.rank, one.pid))


def calls(recording):
    counts = defaultdict(int)
    for row in recording.totals:
        if row.measure == 1 and row.count and not row.detail:
            counts[recording.names[row.name]] += row.count
    return dict(counts)


def messages(recording):
    return [message for body in recording.traces for message in decode_trace(body)]


def recent_collectives(recording, group):
    """{number: (name, bytes, returned)} for the latest collectives of a group."""
    ring = list(struct.iter_unpack("<2QIi2I", group.rest[: 8 * 32]))
    numbers = range(max(1, group.collectives - 7), group.collectives + 1)
    entries = {number: ring[(number - 1) % 8] for number in numbers}
    return {n: (recording.names[e[2]], e[1], bool(e[5])) for n, e in entries.items()}


def open_call(recording):
    """The first thread's record if it is inside a call, else None."""
    thread = recording.threads[0] if recording.threads else None
    return thread if thread and thread.name and not thread.end_ticks else None

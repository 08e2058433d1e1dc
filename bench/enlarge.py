"""Enlarges a real Kineto trace by repeating its events, keeping its text's layout."""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path

SHIFTED = re.compile(rb'("(ts|correlation|External id|external id|id)": ?|"(ProfilerStep)#)(\d+)')


def read_plain(path: Path) -> bytes:
    data = path.read_bytes()
    return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


def split_events(text: bytes) -> tuple[bytes, bytes, bytes]:
    """The text before the events, the events, and the text after them."""
    start = text.index(b"[", text.index(b'"traceEvents"'))
    _, end = json.JSONDecoder().raw_decode(text.decode("latin-1"), start)
    events = text[start + 1 : end - 1].rstrip()
    return text[: start + 1], events, text[start + 1 + len(events) :]


def repetitions(events: bytes) -> Iterator[bytes]:
    """The events again and again, each time later and with ids and steps of their own."""
    found = [(match, match[2] or match[3], int(match[4])) for match in SHIFTED.finditer(events)]
    steps = {}
    for key in {key for _, key, _ in found}:
        values = [value for _, other, value in found if other == key and value > 0] or [0]
        steps[key] = max(values) - min(values) + 1
    steps[b"ts"] += steps[b"ts"] // 10
    id_step = max(step for key, step in steps.items() if key not in (b"ts", b"ProfilerStep"))
    pieces, numbers, position = [], [], 0
    for match, key, value in found:
        pieces.append(events[position : match.start(4)].replace(b"%", b"%%"))
        numbers.append((value, steps[key] if key in (b"ts", b"ProfilerStep") else id_step))
        position = match.end(4)
    template = b"%d".join([*pieces, events[position:].replace(b"%", b"%%")])
    copy = 0
    while True:
        yield template % tuple(value + copy * step for value, step in numbers)
        copy += 1


def enlarge(source: Path, target: Path, size_bytes: int) -> None:
    head, events, tail = split_events(read_plain(source))
    copies = max(1, round(size_bytes / len(events)))
    with target.open("wb") as out:
        out.write(head)
        for copy, text in zip(range(copies), repetitions(events), strict=False):
            out.write(b"," + text if copy else text)
        out.write(tail)


def with_rank(text: bytes, rank: int, world_size: int) -> bytes:
    """A trace's text as that of another rank."""
    text = re.sub(rb'"rank": ?\d+', b'"rank": %d' % rank, text, count=1)
    return re.sub(rb'"world_size": ?\d+', b'"world_size": %d' % world_size, text, count=1)

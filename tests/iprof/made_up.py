"""Writes recordings with chosen numbers, by the rules of docs/recording-format.md."""

import struct
from pathlib import Path

CALL, KERNEL, COPY, TRAFFIC = 1, 2, 3, 6
OVERFLOW = 2**32 - 1
DETAILS, EXITED = 2, 16


class Process:
    """Its ticks are nanoseconds."""

    def __init__(self, host="node", pid=100, details=False):
        self.host, self.pid, self.details = host, pid, details
        self.names, self.threads, self.records = {}, {}, b""

    def add(self, kind, thread, body):
        size = (16 + len(body) + 63) // 64 * 64
        self.records += (struct.pack("<4I", kind, size, 0, thread) + body).ljust(size, b"\0")

    def name(self, text):
        if text in (0, OVERFLOW):
            return text
        if text not in self.names:
            raw = text.encode(errors="surrogateescape")
            self.names[text] = len(self.names) + 1
            self.add(1, 0, struct.pack("<2I", len(self.names), len(raw)) + raw)
        return self.names[text]

    def thread(self, tid):
        if tid not in self.threads:
            self.threads[tid] = len(self.threads) + 1
            self.add(2, len(self.threads), struct.pack("<i", tid))
        return self.threads[tid]

    def device(self, number, parent=-1):
        self.add(4, 0, struct.pack("<I2i", self.name("opencl"), number, parent))
        return self

    def total(self, measure, name, amounts, errors=0, detail=0, device=-1, tid=None, backend=None):
        backend = backend or ("mpi" if name.startswith("MPI_") else "opencl")
        sums = (sum(amounts), min(amounts, default=2**64 - 1), max(amounts, default=0))
        body = struct.pack("<6Q", len(amounts) + errors, *sums, errors, errors * 1000)
        body += struct.pack("<3I", self.name(name), self.name(detail), self.name(backend))
        body += struct.pack("<2H2i", measure, measure == TRAFFIC, device, -1)
        self.add(3, self.thread(tid or self.pid), body)
        return self

    def write(self, folder="out"):
        start = 1344
        flags = EXITED | DETAILS * self.details
        header = b"\x89RSREC\r\n" + struct.pack(
            "<4IQ", 1, 1, start, flags, start + len(self.records)
        )
        header += struct.pack("<6i16x72s64x128xQ", self.pid, 1, -1, -1, 0, 0, self.host.encode(), 1)
        path = Path(folder) / f"{len(list(Path(folder).glob('*')))}.rsrec"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(header.ljust(start, b"\0") + self.records)
        return path

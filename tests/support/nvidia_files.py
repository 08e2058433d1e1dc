"""Writes files in the layouts of nvprof, Nsight Systems, NCCL and Inspector."""

import json
import sqlite3

from harness import rows

CUPTI = "CUPTI_ACTIVITY_KIND_"
GPU_TRACE = (
    '"Start","Duration","Grid X","Size","Device","Context","Stream","Src Dev","Dst Dev",'
    '"Unified Memory","Name","Correlation_ID"'
)


def save(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def cells(*args, **options):
    """The matrix as {(kind, source, target): (bytes, count)}."""
    table = rows("matrix", *args, **options)
    return {(r["kind"], r["src"], r["dst"]): (r["bytes"], r["count"]) for r in table}


def totals(*args, **options):
    """The tally as {(domain, name): (calls, total_ns)}."""
    table = rows("tally", *args, **options)
    return {(r["domain"], r["name"]): (r["calls"], r["total_ns"]) for r in table}


def chatter(pid=7, command="./app"):
    return [
        f"=={pid}== NVPROF is profiling process {pid}, command: {command}",
        f"=={pid}== Profiling result:",
    ]


def database(path, **tables):
    """Each table is a list of rows, as dictionaries."""
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA synchronous = OFF")
    for name, table in tables.items():
        name = name.replace("cupti_", CUPTI)
        columns = list(dict.fromkeys(column for row in table for column in row))
        quoted = ",".join(f'"{column}"' for column in columns)
        connection.execute(f"CREATE TABLE {name} ({quoted})")
        connection.executemany(
            f"INSERT INTO {name} VALUES ({','.join('?' * len(columns))})",
            [[row.get(column) for column in columns] for row in table],
        )
    connection.commit()
    connection.close()
    return path


def nsys(path, strings, **tables):
    """String ids count from 1."""
    ids = [{"id": i, "value": value} for i, value in enumerate(strings, 1)]
    return database(path, StringIds=ids, **tables)


def on_gpu(start, end, pid=1, device=0, stream=7, **more):
    place = {"globalPid": 1 << 48 | pid << 24, "deviceId": device, "streamId": stream}
    return {"start": start, "end": end} | place | more


def on_host(start, end, pid=1, thread=1, **more):
    return {"start": start, "end": end, "globalTid": 1 << 48 | pid << 24 | thread} | more


class Rank:
    """The lines that one process prints with NCCL_DEBUG=INFO."""

    def __init__(self, device, host="node", pid=None):
        self.device, self.host, self.pid = device, host, pid or 100 + device

    def line(self, message):
        return f"{self.host}:{self.pid}:{self.pid} [{self.device}] NCCL INFO {message}"

    def init(self, rank, size, comm=0x50, identity="commId 0xabc"):
        gpu = f"cudaDev {self.device} busId {self.device + 1}000"
        return self.line(
            f"comm {comm:#x} rank {rank} nranks {size} {gpu} {identity} - Init COMPLETE"
        )

    def call(self, op, count, size, root=0, comm=0x50, datatype=0):
        return self.line(
            f"{op}: opCount 0 sendbuff 0x100 recvbuff (nil) count {count} datatype {datatype} "
            f"op 0 root {root} comm {comm:#x} [nranks={size}] stream (nil)"
        )


def inspected(rank, size, sequence, op="AllGather", host="node", hosts=1, peer=None, comm="0xabc"):
    kind = "coll" if peer is None else "p2p"
    perf = {kind: op, f"{kind}_sn": sequence, f"{kind}_msg_size_bytes": 1000}
    perf |= {f"{kind}_exec_time_us": 100, f"{kind}_timing_source": "kernel_gpu"}
    perf |= {f"{kind}_algobw_gbs": 20.0, f"{kind}_busbw_gbs": 10.0}
    record = {
        "header": {"id": comm, "rank": rank, "n_ranks": size, "nnodes": hosts},
        "metadata": {
            "inspector_output_format_version": "v4.0",
            "git_rev": "",
            "rec_mechanism": "nccl_profiler_interface",
            "dump_timestamp_us": 1750000000000000 + sequence,
            "hostname": host,
            "pid": 10 + rank,
        },
        f"{kind}_perf": perf if peer is None else perf | {"p2p_peer": peer},
    }
    return json.dumps(record, separators=(",", ":"))

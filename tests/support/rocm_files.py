"""Writes files in the layouts of AMD's profilers."""

import csv
import io
import json
import sqlite3

LONG_HEADER = [
    *("Correlation_Id", "Dispatch_Id", "Agent_Id", "Queue_Id", "Process_Id", "Grid_Size"),
    *("Kernel_Name", "Workgroup_Size", "Counter_Name", "Counter_Value"),
    *("Start_Timestamp", "End_Timestamp"),
]
V1_HEADER = [
    *("Index", "KernelName", "gpu-id", "queue-id", "pid", "tid"),
    *("grd", "wgr", "wave_size", "sig", "obj"),
]
KERNEL = "gemm(float*, int)"


def write_csv(path, header, rows, **dialect):
    text = io.StringIO()
    dialect = {"quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\n"} | dialect
    csv.writer(text, **dialect).writerows([header, *rows])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.getvalue().encode())
    return path


def write_agents(folder, *gpus, prefix="7"):
    """Each GPU is (architecture, wave size). Their nodes are not their logical numbers."""
    rows = [[0, 0, "CPU", 0, 16, "cpu"]]
    rows += [[i + 1, i, "GPU", size, 100, name] for i, (name, size) in enumerate(gpus, 1)]
    header = ["Node_Id", "Logical_Node_Id", "Agent_Type", "Wave_Front_Size", "Cu_Count", "Name"]
    return write_csv(folder / f"{prefix}_agent_info.csv", header, rows)


def long_rows(number, counters, agent="Agent 1", kernel=KERNEL, grid=6400, group=64, ns=100, pid=7):
    start = 1000 * number
    return [
        [number, number, agent, 1, pid, grid, kernel, group, name, value, start, start + ns]
        for name, value in counters.items()
    ]


def write_long(folder, rows, prefix="7", **dialect):
    return write_csv(folder / f"{prefix}_counter_collection.csv", LONG_HEADER, rows, **dialect)


def write_wide(path, *dispatches, grid=64_000):
    """Each dispatch is (device, counters). With the usual grid, 1000 waves are due."""
    names = list(dispatches[0][1])
    rows = [
        [i, KERNEL, device, 0, 7, 7, grid, 64, 64, "0x0", "0x0", *(values[n] for n in names)]
        for i, (device, values) in enumerate(dispatches)
    ]
    return write_csv(path, V1_HEADER + names, rows)


def write_database(path, tables):
    """`tables` maps names to lists of rows, which are dicts."""
    database = sqlite3.connect(path)
    for name, rows in tables.items():
        columns = ", ".join(f'"{column}"' for column in rows[0])
        database.execute(f'CREATE TABLE "{name}" ({columns})')
        marks = ", ".join("?" * len(rows[0]))
        database.executemany(
            f'INSERT INTO "{name}" VALUES ({marks})', [[*r.values()] for r in rows]
        )
    database.commit()
    database.close()
    return path


def write_rocpd(path):
    """One launch of 256 waves, counted on two engines, one copy and one range."""
    sizes = {"workgroup_size": (16, 16, 1), "grid_size": (128, 128, 1)}
    axes = {f"{k}_{a}": n for k, v in sizes.items() for a, n in zip("xyz", v, strict=True)}
    texts = ["HIP_RUNTIME_API", "hipLaunchKernel", "MEMORY_COPY_HOST_TO_DEVICE", "MARKER_CORE_API"]
    agent = {"type": "GPU", "name": "gfx90a", "extdata": '{"wave_front_size": 64}'}
    tables = {
        "string": [{"id": i, "string": text} for i, text in enumerate(texts, 1)],
        "info_agent": [
            {"id": 1, "logical_index": 0, **agent, "type": "CPU"},
            {"id": 2, "logical_index": 1, **agent},
        ],
        "info_kernel_symbol": [{"id": 1, "kernel_name": "_Z4gemm", "display_name": KERNEL}],
        "info_pmc": [{"id": 1, "name": "SQ_WAVES"}, {"id": 2, "name": "GRBM_COUNT"}],
        "event": [
            {"id": 1, "category_id": 1, "stack_id": 1, "extdata": "{}"},
            {"id": 2, "category_id": 4, "stack_id": 2, "extdata": '{"message": "solve"}'},
        ],
        "region": [
            {"tid": 7, "start": 100, "end": 150, "name_id": 2, "event_id": 1},
            {"tid": 7, "start": 90, "end": 990, "name_id": 4, "event_id": 2},
        ],
        "memory_copy": [
            {"start": 10, "end": 70, "name_id": 3, "event_id": 8, "size": 4096}
            | {"src_agent_id": 1, "dst_agent_id": 2}
        ],
        "kernel_dispatch": [
            {"id": 1, "agent_id": 2, "kernel_id": 1, "dispatch_id": 1, "queue_id": 1}
            | {"stream_id": 0, "start": 200, "end": 700, "event_id": 9, **axes}
        ],
        "pmc_event": [
            {"event_id": 9, "pmc_id": counter, "value": value}
            for counter, value in [(1, 128.0), (1, 128.0), (2, 900.0), (2, 901.0)]
        ],
    }
    return write_database(path, {f"rocpd_{name}_00ab": rows for name, rows in tables.items()})


def write_sdk_json(path, launches=1):
    """The same run as write_rocpd's, with its launch repeated."""

    def record(kind, operation, start, end, correlation, **more):
        times = {"start_timestamp": start, "end_timestamp": end}
        ids = {"thread_id": 7, "correlation_id": {"internal": correlation}}
        return {"kind": kind, "operation": operation, **times, **ids, **more}

    def dispatch(i):
        info = {
            "agent_id": {"handle": 51},
            "queue_id": {"handle": 1},
            "kernel_id": 3,
            "dispatch_id": i + 1,
            "workgroup_size": {"x": 16, "y": 16, "z": 1},
            "grid_size": {"x": 128, "y": 128, "z": 1},
        }
        return record(3, 0, 200 + 1000 * i, 700 + 1000 * i, 1, dispatch_info=info)

    kinds = {
        "HIP_RUNTIME_API": "hipLaunchKernel",
        "MARKER_CORE_API": "roctxRangePushA",
        "MEMORY_COPY": "MEMORY_COPY_HOST_TO_DEVICE",
    }
    values = [(1, 128.0), (1, 128.0), (2, 900.0), (2, 901.0)]
    records = [{"counter_id": {"handle": counter}, "value": value} for counter, value in values]
    agent = {"name": "gfx90a", "wave_front_size": 64}
    ends = {"src_agent_id": {"handle": 50}, "dst_agent_id": {"handle": 51}}
    process = {
        "metadata": {"pid": 7, "node": {"hostname": "node1"}},
        "agents": [
            {"id": {"handle": 50 + i}, "type": 1 + i, "logical_node_id": i, **agent} for i in (0, 1)
        ],
        "counters": [
            {"id": {"handle": i}, "name": name} for i, name in [(1, "SQ_WAVES"), (2, "GRBM_COUNT")]
        ],
        "strings": {
            "buffer_records": [{"kind": kind, "operations": [op]} for kind, op in kinds.items()],
            "marker_api": [{"key": 2, "value": "solve"}],
        },
        "kernel_symbols": [{"kernel_id": 3, "formatted_kernel_name": KERNEL}],
        "callback_records": {
            "counter_collection": [
                {"dispatch_data": dispatch(i), "records": records} for i in range(launches)
            ]
        },
        "buffer_records": {
            "kernel_dispatch": [dispatch(i) for i in range(launches)],
            "hip_api": [record(0, 0, 100, 150, 1)],
            "marker_api": [record(1, 0, 90, 990, 2)],
            "memory_copy": [record(2, 0, 10, 70, 3, bytes=4096, **ends)],
        },
    }
    path.write_text(json.dumps({"rocprofiler-sdk-tool": [process]}))
    return path

"""Writes made-up captures in the layouts of Ascend's profilers, all views from one description."""

import json
import sqlite3
from dataclasses import dataclass, field

EPOCH_NS = 1_750_000_000_000_000_000
NO_MODEL = 2**32 - 1
OUTPUT = "ASCEND_PROFILER_OUTPUT"
HOST_PID = 4242
TIME_COLUMNS = "Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble"
TIME_FIELDS = (
    "computing, communication_not_overlapped, overlapped, communication, free, stage, bubble"
)
CALL_FIELDS = "hccl_op_name, group_name, start_timestamp, elapse_time, step"
MATRIX_FIELDS = (
    "hccl_op_name, group_name, src_rank, dst_rank, transport_type, transit_size, transit_time, step"
)


def group_id(name):
    high = low = 0
    for byte in name.encode():
        high, low = (high * 29 + byte) % 2**32, (low * 131 + byte) % 2**32
    return high << 32 | low


def stamp(time_ns):
    """Microseconds since 1970, as text that a double cannot hold."""
    return f"{(EPOCH_NS + time_ns) // 1000}.{time_ns % 1000:03}"


def database(path, tables):
    """`tables` maps "NAME(columns)" to rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path)
    connection.executescript("PRAGMA page_size = 1024; PRAGMA synchronous = OFF")
    for heading, rows in tables.items():
        marks = ",".join("?" * (heading.count(",") + 1))
        connection.execute(f"CREATE TABLE {heading}")
        connection.executemany(f"INSERT INTO {heading.split('(')[0]} VALUES ({marks})", rows)
    connection.commit()
    connection.close()
    return path


@dataclass
class Task:
    name: str
    start_ns: int
    dur_ns: int
    step: int = 1
    model: int = NO_MODEL
    group: str | None = None  # which makes it a collective
    asked_ns: int | None = None
    launched_ns: int | None = None

    @property
    def is_kernel(self):
        return not self.group and self.name not in ("MEMCPY_ASYNC", "EVENT_WAIT")

    @property
    def type(self):
        return "AI_CORE" if self.is_kernel else self.name + "_SQE"


def one_step():
    """Compute 30.003 us, comm 25, overlap 10, a copy of 2, and idle for 7.997."""
    return [
        Task("MatMul", 10_130, 20_001),
        Task("Add", 32_130, 10_002),
        Task("hcom_allReduce_", 32_132, 25_000, group="world"),
        Task("EVENT_WAIT", 43_000, 20_000),
        Task("MEMCPY_ASYNC", 63_130, 2_000),
    ]


@dataclass
class Capture:
    rank: int = 0
    device: int = 3
    tasks: list = field(default_factory=one_step)
    steps: dict = field(default_factory=lambda: {1: (0, 100_000)})
    # (group, own number, peer's number, transport, bytes), each in step 1
    links: list = field(default_factory=lambda: [("world", 0, 1, "HCCS", 8_000_001)])
    members: dict = field(default_factory=lambda: {"world": [0, 1]})
    summary: tuple = (30.003, 15.0, 10.0, 25.0, 1.999, 47.002, 0)
    end_ns: int = 200_000

    def call_name(self, task):
        calls = [other for other in self.tasks if other.group == task.group]
        return f"{task.name}_{group_id(task.group) % 1000:03}_{calls.index(task)}_1"

    def calls(self):
        return [task for task in self.tasks if task.group]

    def transfers(self):
        """Each link as one task at the start of its group's first call."""
        for group, *rest in self.links:
            yield next(task for task in self.tasks if task.group == group), *rest

    def events(self):
        """The names of the processes come last, as they may."""
        api, hardware, hccl, derived = (HOST_PID << 10 | n << 5 | self.device for n in range(4))
        groups = sorted({task.group for task in self.calls()})

        def piece(name, pid, tid, start_ns, dur_ns, **more):
            times = {"ts": stamp(start_ns), "dur": dur_ns / 1000}
            return {"ph": "X", "name": name, "pid": pid, "tid": tid} | times | more

        def label(what, pid, tid, name):
            return {"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}}

        for step, (start_ns, end_ns) in self.steps.items():
            yield piece(
                f"ProfilerStep#{step}", HOST_PID, 1, start_ns, end_ns - start_ns, cat="cpu_op"
            )
        for number, task in enumerate(self.tasks):
            asked_ns, launched_ns = self.host_times(number, task)
            tie = {"connection_id": number}
            times = task.start_ns, task.dur_ns
            flow = {"ph": "s", "cat": "async_npu", "id": EPOCH_NS + task.start_ns}
            yield piece("aten::op", HOST_PID, 1, asked_ns, 5, cat="cpu_op")
            yield flow | {"pid": HOST_PID, "tid": 1, "ts": stamp(asked_ns)}
            yield piece("Node@launch", api, 2, launched_ns, 7, args=tie)
            if task.group:
                args = tie | {"model id": task.model, "data_type": "FP16", "count": 1000}
                yield piece(
                    self.call_name(task), hccl, 2 * groups.index(task.group), *times, args=args
                )
                yield piece("Notify Wait", hardware, 9, *times, args={"Task Type": "Notify Wait"})
            else:
                args = tie | {"Model Id": task.model, "Task Type": task.type}
                yield piece(task.name, hardware, 2, *times, args=args)
            yield piece("Computing", derived, 0, *times)
        for call, own, peer, transport, size in self.transfers():
            args = {"src rank": own, "dst rank": peer, "size(Byte)": size, "link type": transport}
            plane = 2 * groups.index(call.group) + 1
            yield piece(
                "Memcpy", hccl, plane, call.start_ns, 400, args=args | {"transport type": "SDMA"}
            )
        for position, group in enumerate(groups):
            yield label("thread_name", hccl, 2 * position, f"Group {group} Communication")
            yield label("thread_name", hccl, 2 * position + 1, "Plane 0")
        names = {
            api: "CANN",
            hardware: "Ascend Hardware",
            hccl: "HCCL",
            derived: "Overlap Analysis",
        }
        yield from (label("process_name", pid, 0, name) for pid, name in names.items())

    def host_times(self, number, task):
        asked_ns = task.asked_ns or self.steps[task.step][0] + 20 * number + 1
        return asked_ns, task.launched_ns or asked_ns + 10

    def export(self, path):
        strings = {}

        def text(value):
            return strings.setdefault(value, len(strings))

        def times(start_ns, dur_ns):
            return EPOCH_NS + start_ns, EPOCH_NS + start_ns + dur_ns

        tasks, kernels, calls, api, operators, transfers = [], [], [], [], [], []
        for n, task in enumerate(self.tasks):
            asked_ns, launched_ns = self.host_times(n, task)
            when = times(task.start_ns, task.dur_ns)
            kind = "KERNEL_AICORE" if task.is_kernel else "AI_CORE" if task.group else task.name
            tasks.append((*when, self.device, n, n, text(kind), 2, task.model))
            api.append((*times(launched_ns, 7), HOST_PID << 32 | 2, n, text("launch")))
            operators.append((*map(str, times(asked_ns, 5)), 1, n, text("aten::op"), 50001))
            if task.is_kernel:
                kernels.append((text(task.name), n))
            if task.group:
                calls.append((text(self.call_name(task)), *when, n, text(task.group), 3, 1000))
        for n, (call, own, peer, _, size) in enumerate(self.transfers(), 1000):
            tasks.append(
                (*times(call.start_ns, 400), self.device, -1, n, text("SDMA"), 9, NO_MODEL)
            )
            transfers.append(
                (text(self.call_name(call)), n, text(call.group), own, peer, 0, size, 1)
            )
        task_columns = (
            "startNs, endNs, deviceId, connectionId, globalTaskId, taskType, streamId, modelId"
        )
        call_columns = "opName, startNs, endNs, connectionId, groupName, dataType, count"
        operator_columns = "startNs TEXT, endNs TEXT, globalTid, connectionId, name, type"
        transfer_columns = (
            "name, globalTaskId, groupName, srcRank, dstRank, transportType, size, linkType"
        )
        return database(
            path,
            {
                f"TASK({task_columns})": tasks,
                "COMPUTE_TASK_INFO(name, globalTaskId INTEGER PRIMARY KEY)": kernels,
                f"COMMUNICATION_OP({call_columns})": calls,
                f"COMMUNICATION_TASK_INFO({transfer_columns})": transfers,
                "CANN_API(startNs, endNs, globalTid, connectionId, name)": api,
                f"PYTORCH_API({operator_columns})": operators,
                "CONNECTION_IDS(id, connectionId)": [(n, n) for n in range(len(self.tasks))],
                "STEP_TIME(id, startNs, endNs)": [
                    (step, EPOCH_NS + start, EPOCH_NS + end)
                    for step, (start, end) in self.steps.items()
                ],
                "RANK_DEVICE_MAP(rankId, deviceId)": [(self.rank, self.device)],
                "ENUM_HCCL_DATA_TYPE(id, name)": [(3, "FP16")],
                "ENUM_HCCL_TRANSPORT_TYPE(id, name)": [(0, "SDMA")],
                "ENUM_HCCL_LINK_TYPE(id, name)": [(1, "HCCS")],
                "STRING_IDS(id INTEGER PRIMARY KEY, value)": [(n, s) for s, n in strings.items()],
            },
        )

    def kernel_table(self, header="Name,Accelerator Core,Start Time(us),Duration(us)"):
        lines = [f"Step Id,Device_id,Model ID,Stream ID,{header},Input Shapes"]
        for task in self.tasks:
            what = f"N/A,{self.call_name(task)},HCCL" if task.group else f"2,{task.name},AI_CORE"
            when = f"{stamp(task.start_ns)}\t,{task.dur_ns / 1000}"
            if task.is_kernel or task.group:
                lines.append(f'{task.step},{self.device},{task.model},{what},{when},"""2,3"""')
        return "\r\n".join(lines) + "\r\n"

    def step_times(self):
        return (
            f"Device_id,Step,{TIME_COLUMNS}\n{self.device},1,{','.join(map(str, self.summary))}\n"
        )

    def call_list(self):
        steps = {}
        for task in self.calls():
            times = {
                "Start Timestamp(us)": (EPOCH_NS + task.start_ns) / 1000,
                "Elapse Time(ms)": task.dur_ns / 1e6,
            }
            entry = {"Communication Time Info": times}
            calls = steps.setdefault(f"step{task.step}", {"p2p": {}, "collective": {}})[
                "collective"
            ]
            calls[f"{self.call_name(task)}@{group_id(task.group)}"] = calls["Total Op Info"] = entry
        return steps

    def matrix_rows(self):
        for group, own, peer, transport, size in self.links:
            for name in ("allreduce-top1", "allreduce-total", "allreduce-bottom1"):
                yield name, str(group_id(group)), own, own, "LOCAL", 1.5, 0.001, "step1"
                yield name, str(group_id(group)), own, peer, transport, size / 1e6, 0.0004, "step1"

    def matrix(self):
        entries = {}
        for name, group, own, peer, transport, size, time, _ in self.matrix_rows():
            link = {"Transport Type": transport, "Transit Size(MB)": size, "Transit Time(ms)": time}
            entries.setdefault(f"{name}@{group}", {})[f"{own}-{peer}"] = link
        return {"step1": {"p2p": {}, "collective": entries}}

    def analysis(self, path):
        calls = [
            (
                self.call_name(task),
                str(group_id(task.group)),
                (EPOCH_NS + task.start_ns) / 1000,
                task.dur_ns / 1e6,
                f"step{task.step}",
            )
            for task in self.calls()
        ]
        return database(
            path,
            {
                f"StepTraceTime(deviceId, step TEXT, {TIME_FIELDS})": [
                    (self.device, 1, *self.summary)
                ],
                f"CommAnalyzerTime({CALL_FIELDS})": calls,
                f"CommAnalyzerMatrix({MATRIX_FIELDS})": self.matrix_rows(),
            },
        )

    def write(self, cluster, *views, name=None):
        """Returns the folder of the views, which are file names."""
        folder = cluster / (name or f"worker_{9000 - self.rank}_ascend_pt")
        output = folder / OUTPUT
        output.mkdir(parents=True)
        clocks = {
            "start_info": {"start_monotonic": 0},
            "end_info": {"collectionTimeEnd": EPOCH_NS + self.end_ns, "MonotonicTimeEnd": 200_000},
        }
        (folder / f"profiler_info_{self.rank}.json").write_text(json.dumps(clocks))
        if self.members:
            info = {
                name: {"group_name": name, "global_ranks": ranks}
                for name, ranks in self.members.items()
            }
            (folder / "profiler_metadata.json").write_text(
                json.dumps({"parallel_group_info": info})
            )
        texts = {
            "trace_view.json": lambda: json.dumps(list(self.events())),
            "kernel_details.csv": self.kernel_table,
            "step_trace_time.csv": self.step_times,
            "communication.json": lambda: json.dumps(self.call_list()),
            "communication_matrix.json": lambda: json.dumps(self.matrix()),
        }
        for view in views:
            if view == "export.db":
                self.export(output / f"ascend_pytorch_profiler_{self.rank}.db")
            elif view == "analysis.db":
                self.analysis(output / view)
            else:
                (output / view).write_bytes(texts[view]().encode())
        return output


def step_trace_database(folder, iterations, all_reduces):
    """Both map a rank to rows: (model, iteration, bp_end, time, fp_bp_time) and (model,
    iteration, start, end), in microseconds."""
    tables = {}
    for rank, rows in iterations.items():
        columns = "device_id, model_id, iteration_id, bp_end, iteration_time, fp_bp_time"
        tables[f"ClusterStepTrace_{rank}({columns})"] = [(rank % 8, *row) for row in rows]
    for rank, rows in all_reduces.items():
        tables[f"AllReduce_{rank}(model_id, index_id, all_reduce_start, all_reduce_end)"] = rows
    database(folder / "sqlite/cluster_step_trace.db", tables)
    return folder

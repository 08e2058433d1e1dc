"""The databases of AMD's rocmProfileData, in each of their three schemas."""

import pytest
from harness import pick, rows, run, warnings
from nvidia_files import cells, database, totals

RCCL = "ncclDevKernel_Generic(ncclDevComm*, channelMasks, ncclWork*)"


def rpd(path, schema=3, gpus=(2, 3, 4, 5), slow=4):
    """A launcher, and a process for each GPU. A step uploads, multiplies, reduces and waits."""
    strings, texts, calls, work, links, copies, kernels = {}, {}, [], [], [], [], []

    def string(text, table=strings):
        return table.setdefault(text, len(table) + 1)

    def call(session, name, start, end, arguments="", domain="hip"):
        pid = 900 - session
        row = {"id": (session << 32) + len(calls) + 1, "pid": pid, "tid": pid}
        row |= {"start": start, "end": end, "apiName_id": string(name)}
        row["args_id"] = string(arguments, texts if schema == 3 else strings)
        calls.append(row | ({"domain_id": string(domain)} if schema == 3 else {}))
        return row["id"]

    def operation(session, gpu, asked, kind, name, start, end):
        number = (session << 32) + len(work) + 1
        names = {"description_id": string(name), "opType_id": string(kind)}
        work.append({"id": number, "gpuId": gpu, "queueId": 1, "start": start, "end": end} | names)
        links.append({"api_id": asked, "op_id": number})
        return {"op_ptr_id": number} if schema == 1 else {"api_ptr_id": asked}

    call(0, "hipGetDeviceCount", 5, 10)
    for session, gpu in enumerate(gpus, 1):
        for step in range(12):
            at = 10**12 + 2_000_000 * step
            done = at + (1_600_000 if gpu == slow else 1_100_000)
            call(session, "UserMarker", at, at + 1_990_000, f"iteration {step}", "roctx")
            asked = call(session, "hipMemcpyAsync", at + 10, at + 20)
            moved = operation(session, gpu, asked, "CopyHostToDevice", "", at + 100, at + 100_000)
            copies.append(moved | {"size": 4096})
            asked = call(session, "hipLaunchKernel", at + 30, at + 40)
            ran = operation(session, gpu, asked, "KernelExecution", "gemm", at + 100_000, done)
            kernels.append(ran | {"gridX": 4, "gridY": 2, "gridZ": 1})
            call(session, "UserMarker", at + 50, at + 80, "nccl:all_reduce", "roctx")
            asked = call(session, "hipExtLaunchKernel", at + 60, at + 70)
            operation(session, gpu, asked, "KernelExecution", RCCL, done, at + 1_900_000)
            call(session, "hipDeviceSynchronize", at + 90, at + 1_905_000)
    beside = "op" if schema == 1 else "api"
    tables = {f"rocpd_copy{beside}": copies, f"rocpd_kernel{beside}": kernels}
    for name, table in [("rocpd_string", strings), ("rocpd_ustring", texts)]:
        tables |= {name: [{"id": i, "string": text} for text, i in table.items()]} if table else {}
    return database(path, rocpd_api=calls, rocpd_op=work, rocpd_api_ops=links, **tables)


@pytest.mark.parametrize("schema", [1, 2, 3])
def test_each_process_with_a_gpu_is_a_rank(tmp_path, schema):
    path = rpd(tmp_path / "trace.rpd", schema)
    assert pick(rows("breakdown", path), "rank", "device", "compute_ns", "comm_ns") == [
        (0, 2, 12_000_000, 9_600_000),
        (1, 3, 12_000_000, 9_600_000),
        (2, 4, 18_000_000, 3_600_000),
        (3, 5, 12_000_000, 9_600_000),
    ]
    assert len(rows("breakdown", path, "--per-step")) == 4 * 12
    assert totals(path)["api", "hipLaunchKernel"] == (48, 480)
    assert set(pick(rows("collectives", path), "op", "calls")) == {("all_reduce", 12)}
    assert list(cells(path, "--kind", "explicit").values()) == [(12 * 4096, 12)] * 4
    assert [row["rank"] for row in rows("stragglers", path) if row["straggler"]] == [2]
    assert warnings("summary", path) == ""


def test_ranks_count_on_over_nodes_and_files(tmp_path):
    rpd(tmp_path / "a.rpd", gpus=(1002, 3))
    rpd(tmp_path / "b.rpd", gpus=(6, 7))
    assert pick(rows("breakdown", tmp_path), "rank", "device") == [(0, 3), (1, 2), (2, 6), (3, 7)]


def test_a_damaged_or_empty_database_is_refused_by_name(tmp_path):
    path = rpd(tmp_path / "trace.rpd")
    path.write_bytes(path.read_bytes()[:9000])
    assert "damaged or cut off" in run("tally", path, status=1).stderr
    path = database(tmp_path / "odd.rpd", rocpd_api_ops=[{"id": 1}])
    assert "no such table: rocpd_api" in run("tally", path, status=1).stderr

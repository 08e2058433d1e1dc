"""An export of Nsight Systems that has what the real `nsys stats` needs.

Usage: python nsys_profile.py FOLDER, which runs `nsys stats` on it and keeps the reports there.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from nvidia_files import nsys, on_gpu, on_host

# `scripts/setup ci` installs it beside pytest.
NSYS = next(Path(sys.prefix).glob("conda/nsight-compute-*/host/target-linux-x64/nsys"), None)
NSYS = NSYS or shutil.which("nsys")
REPORTS = [
    "cuda_gpu_trace",
    "cuda_api_trace",
    "nvtx_pushpop_trace",
    "cuda_kern_exec_trace",
    "cuda_gpu_kern_sum",
    "cuda_gpu_mem_time_sum",
    "cuda_gpu_mem_size_sum",
    "cuda_gpu_sum",
    "cuda_api_sum",
    "cuda_api_gpu_sum",
    "nvtx_sum",
]
STRINGS = ["cudaMemcpyAsync_v3020", "cudaLaunchKernel_v7000", "void gemm<float, 2>(int, int)"]
STRINGS += ["ncclDevKernel_AllReduce_Sum_f32_RING_LL", "python3"]
STRINGS += ["cudaDeviceSynchronize_v3020"]


def write_export(path):
    """Two processes whose correlation ids overlap. The second one's products take longer."""
    kernels, copies, calls, ranges = [], [], [], []
    shape = {"gridX": 8, "gridY": 2, "gridZ": 1, "blockX": 64, "blockY": 1, "blockZ": 1}
    shape |= {"registersPerThread": 32, "staticSharedMemory": 0, "dynamicSharedMemory": 0}
    for device, pid in enumerate([11, 12]):
        place = {"pid": pid, "device": device, "contextId": 1, "greenContextId": 0}
        for step in range(12):
            at, first = 500_000_123 + 2_000_000 * step, 1 + 4 * step + 7 * device
            done = at + 1_100_000 + 500_000 * device
            facts = {"eventType": 59, "textId": None, "domainId": 0, "endGlobalTid": None}
            ranges.append(on_host(at, at + 1_990_000, pid, pid, text=f"iteration {step}", **facts))
            for i, name in enumerate([1, 2, 2, 6]):
                facts = {"correlationId": first + i, "nameId": name, "returnValue": 0}
                start = at + 1000 + 5000 * i
                end = at + 1_905_000 if name == 6 else start + 4000
                calls.append(on_host(start, end, pid, pid, eventClass=0, **facts))
            facts = {"bytes": 2_000_000, "copyKind": 1, "srcKind": 0, "dstKind": 2}
            copies.append(on_gpu(at + 9000, at + 100_000, correlationId=first, **facts, **place))
            for i, span in enumerate([(at + 100_000, done), (done, at + 1_900_000)]):
                names = dict.fromkeys(["demangledName", "shortName", "mangledName"], 3 + i)
                kernels.append(
                    on_gpu(*span, correlationId=first + 1 + i, **names, **shape, **place)
                )
    return nsys(
        path,
        STRINGS,
        cupti_KERNEL=kernels,
        cupti_MEMCPY=copies,
        cupti_RUNTIME=calls,
        NVTX_EVENTS=ranges,
        TARGET_INFO_GPU=[{"id": i, "name": "NVIDIA H100"} for i in range(2)],
        ThreadNames=[{"globalTid": calls[0]["globalTid"], "nameId": 5, "priority": 20}],
        ENUM_CUDA_MEMCPY_OPER=[{"id": 1, "name": "HTOD", "label": "Host-to-Device"}],
        ENUM_CUDA_MEM_KIND=[{"id": 0, "label": "Pageable"}, {"id": 2, "label": "Device"}],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        command = [NSYS, "stats", "--report", ",".join(REPORTS), "--format", "csv"]
        command += ["--force-overwrite", "true", "--output", f"{sys.argv[1]}/job"]
        subprocess.run([*command, write_export(Path(folder) / "job.sqlite")], check=True)

"""Holistic Trace Analysis at the work of `launches`, `critical-path` and `tally --by`.

It keeps the last step and does not round times. As a program it prints the CPU seconds of one
job, with loading and without imports: launches_peers.py JOB TRACE
"""

import logging
import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["HTA_DISABLE_NS_ROUNDING"] = "1"

from hta.common.trace_call_graph import CallGraph
from hta.trace_analysis import TraceAnalysis

logging.disable(logging.CRITICAL)
warnings.simplefilter("ignore")


def load(path: Path) -> Any:
    return TraceAnalysis(
        trace_files={0: path.name}, trace_dir=str(path.parent), include_last_profiler_step=True
    )


def launches(analysis: Any) -> tuple[Any, Any, Any]:
    """Idle time by stream and cause, a row for each launch, and the queues' lengths over time."""
    return (
        analysis.get_idle_time_breakdown([0], visualize=False, consecutive_kernel_delay=30)[0],
        analysis.get_cuda_kernel_launch_stats([0], visualize=False)[0],
        analysis.get_queue_length_time_series([0])[0],
    )


def critical_path(analysis: Any, position: int | None = 0) -> Any:
    """The edges of one step's path, or with None of the whole trace's."""
    annotation = "" if position is None else "ProfilerStep"
    graph, _ = analysis.critical_path_analysis(0, annotation, position)
    return graph.get_critical_path_breakdown()


def by_op(analysis: Any) -> Any:
    CallGraph(analysis.t, ranks=[0])
    return analysis.t.get_trace(0).groupby("name").kernel_dur_sum.sum()


def by_annotation(analysis: Any) -> Any:
    kernels = analysis.get_gpu_kernels_with_user_annotations(0)
    return kernels.groupby("user_annotation").dur.sum()


JOBS: dict[str, Callable[[Any], object]] = {
    "launches": launches,
    "critical-path": critical_path,
    "tally --by op": by_op,
    "tally --by annotation": by_annotation,
}

if __name__ == "__main__":
    start = time.process_time()
    JOBS[sys.argv[1]](load(Path(sys.argv[2])))
    print(time.process_time() - start)

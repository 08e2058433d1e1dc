"""The nearest that Holistic Trace Analysis has to diff, sql and report. Prints its CPU seconds."""

import sys
import time

from hta.trace_analysis import TraceAnalysis
from hta.trace_diff import LabeledTrace, TraceDiff


def diff(folder: str) -> None:
    sides = [LabeledTrace(label=label, trace_dir=folder) for label in "AB"]
    steps = sides[0].iterations()
    TraceDiff.compare_traces(*sides, control_iteration=steps, test_iteration=steps)


def sql(folder: str) -> None:
    events = TraceAnalysis(trace_dir=folder).t.get_trace(0)
    events[events.stream >= 0].groupby("name").dur.sum()


def report(folder: str) -> None:
    analysis = TraceAnalysis(trace_dir=folder)
    analysis.get_temporal_breakdown(visualize=False)
    analysis.get_gpu_kernel_breakdown(visualize=False)
    analysis.get_idle_time_breakdown(visualize=False)
    analysis.get_cuda_kernel_launch_stats(visualize=False)


if __name__ == "__main__":
    start = time.process_time()
    {"diff": diff, "sql": sql, "report": report}[sys.argv[1]](sys.argv[2])
    print(time.process_time() - start)

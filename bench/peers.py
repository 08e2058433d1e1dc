"""What users run today. Each prints the seconds that its work took, without imports."""

import json
import sys
import time
from pathlib import Path


def json_load(path: Path) -> float:
    start = time.perf_counter()
    with path.open() as file:
        trace = json.load(file)
    seconds = time.perf_counter() - start
    assert trace["traceEvents"]
    return seconds


def holistic_trace_analysis(path: Path) -> float:
    from hta.trace_analysis import TraceAnalysis

    start = time.perf_counter()
    analysis = TraceAnalysis(trace_files={0: path.name}, trace_dir=str(path.parent))
    analysis.get_temporal_breakdown(visualize=False)
    return time.perf_counter() - start


if __name__ == "__main__":
    peer = {"json.load": json_load, "hta": holistic_trace_analysis}[sys.argv[1]]
    print(peer(Path(sys.argv[2])))

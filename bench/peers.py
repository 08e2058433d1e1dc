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


def pipeviz(prefix: Path) -> float:
    """The job of `rankscope compat pipeviz PREFIX`, with its default ranks."""
    renamed = {
        "RECV_FORWARD": "recv_F",
        "RECV_BACKWARD": "recv_B",
        "SEND_FORWARD": "send_F",
        "SEND_BACKWARD": "send_B",
    }
    start = time.perf_counter()
    members, kept = None, []
    for rank in range(0, 512, 64):
        (path,) = (prefix / f"rank_{rank}").glob("*.pt.trace.json")
        with path.open() as file:
            trace = json.load(file)
        for event in trace.pop("traceEvents"):
            if event.get("cat") == "user_annotation" and event["name"].startswith("SCH-"):
                _, op, *rest = event["name"].split("-")
                kept.append(
                    event | {"pid": 0, "tid": rank, "name": "-".join([renamed.get(op, op), *rest])}
                )
        members = members or trace
    (prefix / "peer.json").write_text(json.dumps({**(members or {}), "traceEvents": kept}))
    return time.perf_counter() - start


if __name__ == "__main__":
    peer = {"json.load": json_load, "hta": holistic_trace_analysis, "pipeviz": pipeviz}[sys.argv[1]]
    print(peer(Path(sys.argv[2])))

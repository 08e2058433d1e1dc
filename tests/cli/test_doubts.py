"""Inputs that cannot decide, and say so."""

import pytest
import traces
from harness import rows, run


def write_log(path, rows_of):
    lines = ["rank,host,step,op,start_ms,duration_ms"]
    for step in range(20):
        for rank in range(3):
            for op, start, duration in rows_of(rank, step):
                lines.append(
                    f"{rank},h{rank},{step},{op},{9000.0123 + 30 * step + start},{duration}"
                )
    path.write_text("\n".join(lines) + "\n")
    return path


def doubts(path):
    return [row["message"] for row in rows("summary", path) if row["kind"] == "cannot-tell"]


def test_a_log_of_whole_steps_hides_who_waits(tmp_path):
    [doubt] = doubts(write_log(tmp_path / "whole.csv", lambda *_: [("compute", 0, 29.99)]))
    assert "the log has no communication" in doubt
    work = write_log(tmp_path / "work.csv", lambda rank, _: [("compute", 0, [10, 29.99, 10][rank])])
    assert doubts(work) == []


@pytest.mark.parametrize("jump_ms", [0, 5, -5, 3000])
def test_a_clock_that_jumps(tmp_path, jump_ms):
    def rows_of(rank, step):
        ahead = jump_ms if rank == 2 and step >= 12 else 0
        return [("compute", ahead, 28), ("all_reduce", ahead + 28, 1.9)]

    told = doubts(write_log(tmp_path / "log.csv", rows_of))
    assert any("clock jumps" in text for text in told) == (jump_ms != 0)


def test_a_rank_that_begins_to_leave_late_is_no_jump(tmp_path):
    def rows_of(rank, step):
        return [("compute", 0, 20), ("all_reduce", 20, 9 if rank == 2 and step >= 12 else 1)]

    assert not any("clock" in text for text in doubts(write_log(tmp_path / "log.csv", rows_of)))


def test_a_trace_of_an_empty_step_has_no_verdict(tmp_path):
    path = traces.write(tmp_path / "rank0.json", [traces.step(4, 0, 50)])
    assert "Cannot tell where the time goes" in run(path).stdout

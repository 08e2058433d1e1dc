"""rankscope.log: its files are operation logs, and it never stops the loop."""

import multiprocessing
import subprocess
import sys
import threading
import time

import pytest
import rankscope
from harness import pick, result, rows


def run_ranks(folder, slow_rank):
    barrier = threading.Barrier(3)

    def train(rank):
        with rankscope.log(folder, rank=rank) as log:
            for _ in log.steps(range(6)):
                with log.op("compute", 'forward, "fast"'):
                    time.sleep(0.08 if rank == slow_rank else 0.01)
                with log.op("all_reduce", bytes=64):
                    barrier.wait()

    threads = [threading.Thread(target=train, args=[rank]) for rank in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def test_a_slow_rank_is_found_in_the_newest_run(tmp_path):
    for slow_rank in 1, 2:
        run = multiprocessing.get_context("fork").Process(
            target=run_ranks, args=[tmp_path, slow_rank]
        )
        run.start()
        run.join()
        found = result("summary", tmp_path)["tables"]
        assert pick(found["summary"], "kind", "rank")[0] == ("slow-rank", slow_rank)
        assert pick(found["job"], "ranks", "steps") == [(3, 6)]
    assert len(list(tmp_path.iterdir())) == 6
    assert ('forward, "fast"', 18) in pick(rows("tally", tmp_path), "name", "calls")


def test_rows_appear_while_the_loop_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "5")
    with rankscope.log(tmp_path) as log:
        for _ in log.steps(range(6000)):
            if sum(len(path.read_text().splitlines()) for path in tmp_path.iterdir()) > 4:
                break
            time.sleep(0.01)
        assert set(pick(rows("tally", tmp_path, "--per-rank"), "rank", "name")) == {
            (5, "DataLoader"),
            (5, "step"),
        }


def test_the_end_of_the_program_writes_the_rest(tmp_path):
    script = f"import rankscope\nfor _ in rankscope.log({str(tmp_path)!r}).steps(range(9)): pass"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert pick(rows("tally", tmp_path), "calls") == [9, 9]


def test_a_folder_that_cannot_be_written_costs_only_the_log(tmp_path, capsys):
    (tmp_path / "file").touch()
    with rankscope.log(tmp_path / "file/logs") as log:
        assert list(log.steps("abc")) == ["a", "b", "c"]
        with pytest.raises(ZeroDivisionError), log.op():
            raise ZeroDivisionError
    assert capsys.readouterr().err.count("the log ends here") == 1


def test_a_break_ends_its_step(tmp_path):
    with rankscope.log(tmp_path, rank=0) as log:
        for _ in range(3):
            for batch in log.steps(range(30)):
                if batch == 1:
                    break
        kept = log.steps("ab")
        next(kept)
        list(log.steps("c"))
        kept.close()
    query = "SELECT step FROM events WHERE name = 'step' ORDER BY start_ns"
    assert pick(rows("sql", "-e", query, tmp_path), "step") == list(range(8))


def test_any_word_is_an_op_and_a_loop_without_steps_has_none(tmp_path):
    with rankscope.log(tmp_path, rank=0) as log:
        for op in "forward", "AllReduce":
            with log.op(op):
                pass
    found = rows("sql", "-e", "SELECT * FROM events ORDER BY start_ns", tmp_path)
    assert pick(found, "name", "is_comm", "step") == [("forward", 0, None), ("all_reduce", 1, None)]

"""watch, on logs and recordings whose clock runs faster than the real one."""

import json
import os
import pty
import shlex
import subprocess
import time
from functools import partial

import pytest
from harness import PROGRAM, ROOT, pick, rows, run
from long_recordings import START_NS, Phase, image, write
from watcher import Logs, watching

S = 10**9
SOUND = Phase(2_000, 1_000_000)
SLOW = Phase(2_000, 1_000_000, slow_ranks=[2], slow_work_ns=1_200_000)


def test_a_rank_that_turns_slow_raises_one_alarm(tmp_path):
    logs, hook, metrics = Logs(tmp_path / 'a "b"'), tmp_path / "hook", tmp_path / "job.prom"
    options = ["--on-finding", f"cat >> {hook}", "--prometheus", metrics]
    with watching(tmp_path / 'a "b"', *options) as watcher:
        look = logs.run_watched(watcher, 15)
        assert look["watch"][0]["step_ns"] == 505 * 10**6 and watcher.alarms == []
        assert look["job"][0]["steps"] < 32
        look = logs.run_watched(watcher, 12, works=(500, 600, 500, 500))
        (alarm,) = watcher.alarms
        assert (alarm["kind"], alarm["rank"], alarm["from_ns"]) == ("slow-rank", 1, 30_300 * 10**6)
        assert alarm["to_ns"] - alarm["from_ns"] < 15 * S
        assert pick(look["summary"], "rank", "alarm", "from_ns") == [(1, True, alarm["from_ns"])]
        text = metrics.read_text()
        assert logs.run_watched(watcher, 3)["summary"][0]["ended"]
    assert json.loads(hook.read_text()) == alarm
    path = 'path="' + f"'{tmp_path}/a \\\"b\\\"'" + '"'
    assert f"rankscope_step_seconds{{{path}}} 0.605\n" in text
    assert f'rankscope_finding_alarm{{{path},kind="slow-rank",ranks="1",cause=""}} 1\n' in text


@pytest.mark.parametrize("change", [{"works": (650,) * 4}, {"transfer": 150}], ids=str)
def test_all_ranks_slowing_together_is_seen_against_the_past(tmp_path, change):
    logs = Logs(tmp_path)
    with watching(tmp_path) as watcher:
        logs.run_watched(watcher, 10)
        logs.run_watched(watcher, 12, **change)
        (alarm,) = watcher.alarms
        assert (alarm["kind"], alarm["from_ns"]) == ("slowdown", 20_200 * 10**6)


def test_a_hiccup_and_a_general_loss_raise_no_alarm(tmp_path):
    logs = Logs(tmp_path)
    with watching(tmp_path) as watcher:
        logs.run_watched(watcher, 8, transfer=100)
        logs.run(1, works=(9000, 500, 500, 500), transfer=100)
        look = logs.run_watched(watcher, 10, transfer=100)
        assert pick(look["summary"], "kind", "alarm") == [("exposed-comm", False)]
        assert watcher.alarms == []


def test_half_a_line_waits_and_a_restart_is_followed(tmp_path):
    logs = Logs(tmp_path)
    with watching(tmp_path, "--linger", "3s") as watcher:
        logs.run_watched(watcher, 8)
        with logs.paths[0].open("a") as log:
            log.write(f"0,{logs.step},compute,{logs.now_ms},")
            log.flush()
            time.sleep(0.2)
            log.write("0\r\n")
        logs.run_watched(watcher, 2)
        for path in logs.paths:
            path.write_text("")
        logs = Logs(tmp_path)
        time.sleep(0.2)
        logs.run_watched(watcher, 10, works=(700, 700, 700, 900))
        assert pick(watcher.alarms, "kind", "rank") == [("slow-rank", 3)]
        watcher.until_state("silent")
        assert watcher.finish() == (0, "")


def test_a_log_that_is_held_open_and_stands_still_is_a_hang(tmp_path):
    logs = Logs(tmp_path)
    logs.run(4, works=(50,) * 4)
    with logs.paths[0].open("a"), watching(tmp_path, "--wait=300ms", "--until-finding") as watcher:
        watcher.until_state("hung")
        assert pick(watcher.alarms, "kind") == ["hang-stalled"]
        assert watcher.finish()[0] == 3
    last_rows = rows(*shlex.split(watcher.alarms[0]["next"])[1:])
    assert sorted(pick(last_rows, "rank")) == [0, 1, 2, 3]


def test_traces_are_read_as_they_arrive_and_half_written_ones_again(tmp_path):
    sources = sorted((ROOT / "examples/ddp/traces").iterdir())
    with watching(tmp_path / "later") as watcher:
        (tmp_path / "later").mkdir()
        for source in sources:
            (tmp_path / "later" / source.name).write_bytes(source.read_bytes()[:300])
        time.sleep(0.2)
        for source in sources:
            (tmp_path / "later" / source.name).write_bytes(source.read_bytes())
        watcher.until(lambda job: job["alarms"] > 0)
        assert pick(watcher.alarms, "kind", "rank", "cause") == [("slow-rank", 2, "data loader")]


def renew(folder, phases, start_ns, **options):
    """As the copy of a recording on another host is renewed."""
    folder.mkdir(exist_ok=True)
    for rank in range(4):
        pid = start_ns // S % 10_000 + rank
        (folder / ".new").write_bytes(image(rank, 4, phases, start_ns=start_ns, pid=pid, **options))
        (folder / ".new").rename(folder / f"node0.{pid}.rsrec")


def test_a_recording_is_followed_into_its_next_run_and_to_its_end(tmp_path):
    start_ns = time.time_ns() - 200 * S
    renew(tmp_path, [SOUND] * 30, has_ended=False, start_ns=start_ns + 139 * S)
    with watching(tmp_path, "--wait=1min") as watcher:
        watcher.until(lambda job: job["to_ns"] > 59 * S)
        for count in range(1, 14):
            phases = ([SOUND] * 6 + [SLOW] * 7)[:count]
            renew(tmp_path, phases, has_ended=False, start_ns=start_ns + 300 * S)
            end_ns = sum(phase.calls * phase.call_ns for phase in phases)
            watcher.until(lambda job, end_ns=end_ns: abs((job["to_ns"] or 0) - end_ns) < S / 10)
        (alarm,) = watcher.alarms
        assert (alarm["rank"], alarm["from_ns"]) == (2, pytest.approx(12.12 * S, abs=0.6 * S))
        renew(tmp_path, phases, start_ns=start_ns + 300 * S)
        watcher.until_state("finished")
        assert watcher.finish()[0] == 0


@pytest.mark.parametrize(("phase", "status"), [(SOUND, 0), (SLOW, 3)])
def test_a_job_that_is_over_gets_one_look(tmp_path, phase, status):
    write(tmp_path, 4, partial(image, ranks=4, phases=[phase] * 5, start_ns=START_NS))
    before = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    text = run("watch", tmp_path, "--until-finding", status=status).stdout
    assert ("ALARM: Rank 2" if status else "No findings.") in text
    assert "finished" in text and "node0  0-3" in text and "\x1b" not in text
    assert before == {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}


def test_a_terminal_is_redrawn(tmp_path):
    Logs(tmp_path).run(8)
    ours, theirs = pty.openpty()
    command = [PROGRAM, "watch", tmp_path, "--interval=20ms"]
    with subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        seen = b""
        while seen.count(b"\x1b[H") < 2:
            seen += os.read(ours, 4096)
        process.terminate()
    os.close(ours)
    assert b"505 ms a step" in seen


def test_a_command_that_fails_is_a_warning(tmp_path):
    write(tmp_path, 4, partial(image, ranks=4, phases=[SLOW] * 5))
    assert "exited with status 7" in run("watch", tmp_path, "--on-finding", "exit 7").stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--interval", "0"], 2, "--interval takes a time above zero"),
        (["--format", "csv"], 2, "json"),
        (["--ranks", "x"], 2, "--ranks"),
        (["another"], 2, "give one folder"),
        (["--prometheus", "no/such/folder/a.prom"], 1, "no/such/folder"),
    ],
)
def test_wrong_usage_is_refused_before_any_waiting(tmp_path, options, status, message):
    assert message in run("watch", tmp_path, *options, status=status, cwd=tmp_path).stderr

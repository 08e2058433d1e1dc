"""rankscope.torch under the real torchrun. TORCH_PYTHON names a Python with PyTorch."""

import os
import subprocess
import sys
import textwrap

import pytest
from harness import ROOT, pick, rows, tables

PYTHON = os.environ.get("TORCH_PYTHON", sys.executable)
FINDS_TORCH = "import importlib.util as u, sys; sys.exit(not u.find_spec('torch'))"
pytestmark = pytest.mark.skipif(
    subprocess.run([PYTHON, "-c", FINDS_TORCH]).returncode != 0, reason="PyTorch is not installed"
)


def run(folder, *arguments):
    done = subprocess.run(
        [PYTHON, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def torchrun(folder, ranks, script):
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return run(folder, "-m", "torch.distributed.run", *meeting, f"--nproc-per-node={ranks}", script)


def test_the_example_prints_its_planted_cause_once(tmp_path):
    said = torchrun(tmp_path, 4, ROOT / "examples/torch/train.py")
    assert said.count("traces: 4 ranks, 5 steps") == 1
    assert "1. Rank 2 " in said and "waits for its data loader" in said
    assert len(list((tmp_path / "traces").iterdir())) == 4
    steps = pick(rows("breakdown", tmp_path / "traces", "--per-step", "--ranks", 0), "step")
    assert steps == [4, 5, 6, 7, 8]


def test_ones_own_profiler_and_a_rank_that_cannot_write(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "job.py").write_text(
        textwrap.dedent("""
            import torch, torch.distributed as dist, rankscope.torch
            dist.init_process_group("gloo")
            for folder in "own", ["half", "file/half"][dist.get_rank()]:
                with torch.profiler.profile(
                    schedule=torch.profiler.schedule(wait=0, warmup=1, active=2, repeat=2),
                    on_trace_ready=rankscope.torch.on_trace_ready(folder),
                ) as profiler:
                    for _ in range(7):
                        dist.all_reduce(torch.ones(8))
                        profiler.step()
            dist.destroy_process_group()
        """)
    )
    said = torchrun(tmp_path, 2, "job.py")
    assert said.count("own: 2 ranks") == 1
    assert "rank 1 saved no trace" in said and "half has the traces of 1 of 2 ranks" in said
    assert pick(tables("summary", tmp_path / "own")["job"], "ranks", "steps") == [(2, 4)]


def test_nothing_breaks_the_loop(tmp_path):
    script = """
        import torch, rankscope

        def train(folder, steps, fails=False):
            with rankscope.torch.profile(folder) as profiler:
                for step in range(steps):
                    torch.ones(4).sum()
                    profiler.step()
                if fails:
                    raise ZeroDivisionError

        train("short", 2)
        train("warm", 4)
        train("cut", 6)
        train("twice", 9)
        train("twice", 7)
        try:
            train("failed", 6, fails=True)
        except ZeroDivisionError:
            pass
        else:
            assert False
        with torch.profiler.profile() as own:
            train("nested", 12)
        assert sum(event.name == "aten::sum" for event in own.events()) == 12
        for begin in 3, 6:
            with rankscope.torch.profile("inside") as profiler:
                for step in range(12):
                    if step == begin:
                        with torch.profiler.profile() as own:
                            torch.ones(4).sum()
                    profiler.step()
            assert sum(event.name == "aten::sum" for event in own.events()) == 1
        for wait in 0, 5:
            schedule = torch.profiler.schedule(wait=wait, warmup=6, active=2, repeat=1)
            with torch.profiler.profile(schedule=schedule) as own:
                with rankscope.torch.profile("beside") as profiler:
                    for step in range(14):
                        torch.ones(4).sum()
                        own.step()
                        profiler.step()
            assert sum(event.name == "aten::sum" for event in own.events()) == 2
    """
    said = run(tmp_path, "-c", textwrap.dedent(script))
    assert "step() was called 2 times" in said and "another profiler is running" in said
    assert "cut: 1 rank" in said and "failed: 1 rank" not in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "failed", "twice"]
    assert said.count("the program started its own profiler") == 3
    assert "step() was called 4 times" in said
    assert ": 1 rank, 5 steps" in said and "twice: 1 rank, 3 steps" in said
    assert pick(tables("summary", tmp_path / "twice", "--run", 1)["job"], "steps") == [5]

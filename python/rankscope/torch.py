"""Profiles a few steps of PyTorch on every rank, and prints the verdict once.

Ranks never wait for each other here: rank 0 learns of the others' traces from the folder, on a
thread of its own, and a separate process analyses them.
"""

import contextlib
import gc
import os
import re
import shlex
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from ._launch import rank_and_size, tell
from ._program import PROGRAM

__all__ = ["Profiler", "on_trace_ready", "profile"]

_TRACE_NAME = re.compile(r"rank(?P<rank>\d+)(?P<mark>\.profile\d+|)\.\d+\.pt\.trace\.json")
_LOOK_EVERY_S = 0.2
_PATIENCE_S = 15.0  # since the last trace arrived, or one grew
_ANALYSIS_S = 120.0
# Every profiler of PyTorch calls one of these before it changes anything.
_BEGINNINGS = ("_prepare_profiler", "_run_on_profiler_start")

_profiles_by_folder: Counter[str] = Counter()


def _sizes(folder: Path) -> dict[str, int]:
    sizes = {}
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                sizes[entry.name] = entry.stat().st_size
    return sizes


def _summarise(paths: list[str | Path]) -> str:
    # One thread, so that it takes little from the training.
    done = subprocess.run(
        [PROGRAM, "summary", "--jobs=1", "--", *paths],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=_ANALYSIS_S,
    )
    return done.stdout.decode(errors="replace").rstrip().removeprefix("rankscope: ")


class _Saver:
    """PyTorch calls it with each finished trace."""

    def __init__(self, folder: str | os.PathLike[str], verdict: bool) -> None:
        self.typed, self.folder = os.fspath(folder), Path(folder).absolute()
        self.owes_verdict = verdict
        self.older = set(_sizes(self.folder)) if verdict and rank_and_size()[0] == 0 else set()
        self.is_abandoned = threading.Event()
        # The mark makes a process's later profiles runs of their own.
        _profiles_by_folder[os.path.realpath(folder)] += 1
        number = _profiles_by_folder[os.path.realpath(folder)]
        self.mark = f".profile{number}" if number > 1 else ""

    def __call__(self, profiler: Any) -> None:
        rank, size = rank_and_size()
        name = f"rank{rank}{self.mark}.{time.time_ns()}.pt.trace.json"
        unfinished = self.folder / f".{name}"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            profiler.export_chrome_trace(str(unfinished))
            unfinished.rename(self.folder / name)
            if self.owes_verdict and rank == 0:
                threading.Thread(target=self._give_verdict, args=[size], daemon=False).start()
        except Exception as error:
            tell(f"rank {rank} saved no trace, and goes on: {error}")
            with contextlib.suppress(OSError):
                unfinished.unlink()
        self.owes_verdict = False

    def _new_traces(self, are_own: bool) -> list[re.Match[str]]:
        matches = map(_TRACE_NAME.fullmatch, sorted(set(_sizes(self.folder)) - self.older))
        return [match for match in matches if match and (match["mark"] == self.mark) == are_own]

    def _await_traces(self, size: int) -> int:
        """How many ranks' traces came."""
        seen: dict[str, int] = {}
        while True:
            sizes = _sizes(self.folder)
            if sizes != seen or not seen:
                seen, deadline = sizes or {"": 0}, time.monotonic() + _PATIENCE_S
            ranks = {trace["rank"] for trace in self._new_traces(are_own=True)}
            is_over = len(ranks) >= size or not ranks or time.monotonic() > deadline
            if is_over or self.is_abandoned.wait(_LOOK_EVERY_S):
                return len(ranks)

    def _give_verdict(self, size: int) -> None:
        count = self._await_traces(size)
        again = f"run: rankscope {shlex.quote(self.typed)}"
        if count < size:
            return tell(
                f"{self.typed} has the traces of {count} of {size} ranks. With all, {again}"
            )
        path = self.typed if Path(self.typed).absolute() == self.folder else self.folder
        try:
            verdict = _summarise([path])
            # The folder stands for its newest profile, which may no longer be this one.
            if self._new_traces(are_own=False):
                verdict = _summarise([Path(path, m[0]) for m in self._new_traces(are_own=True)])
            tell(verdict)
        except (OSError, subprocess.SubprocessError) as error:
            tell(f"no verdict here ({error}); {again}")


def on_trace_ready(
    folder: str | os.PathLike[str], *, verdict: bool = True
) -> Callable[[Any], None]:
    """For torch.profiler.profile(on_trace_ready=...). The first traces get a verdict."""
    return _Saver(folder, verdict)


def _is_profiling() -> bool:
    """A profiler that is warming up sets no flag, so it is sought among the objects."""
    kind = torch.autograd.profiler.profile
    return bool(torch.autograd.profiler._is_profiler_enabled) or any(
        type(found) is kind and found.entered and found.kineto_results is None
        for found in gc.get_referrers(kind)
    )


class Profiler:
    """What profile() gives.

    PyTorch crashes if two profilers overlap. So this one starts only if there is no other, and
    stops just before another begins.
    """

    def __init__(self, make: Callable[[], Any], skip: int, steps: int) -> None:
        self._make, self._skip, self._last = make, skip, skip + 1 + steps
        self._profiler: Any = None
        self._count, self._is_over = 0, False
        self._hooks = contextlib.ExitStack()
        self._advance()

    def step(self) -> None:
        """Call it at the end of each step."""
        self._count += 1
        self._advance()

    def _advance(self) -> None:
        if self._is_over or self._count < self._skip:
            return
        self._hooks.close()
        try:
            if self._profiler is not None:
                self._profiler.step()
            elif _is_profiling():
                raise RuntimeError("another profiler is running; give it on_trace_ready()")
            else:
                self._profiler = self._make()
                self._profiler.start()
            for name in _BEGINNINGS:
                self._hook(name)
        except Exception as error:
            self._give_up(str(error))
        if self._count >= self._last:
            self._stop()

    def _hook(self, name: str) -> None:
        begin, owner = getattr(torch.autograd.profiler, name), threading.get_ident()

        def give_way(*arguments: Any, **keywords: Any) -> Any:
            # Only the thread that started a profiler can stop it.
            if threading.get_ident() == owner:
                self._give_up("the program started its own profiler; give that on_trace_ready()")
            return begin(*arguments, **keywords)

        setattr(torch.autograd.profiler, name, give_way)
        self._hooks.callback(setattr, torch.autograd.profiler, name, begin)

    def _give_up(self, reason: str) -> None:
        tell(f"no profile, and the training goes on: {reason}")
        self._stop(saves=False)

    def _stop(self, saves: bool = True) -> None:
        profiler, self._profiler, self._is_over = self._profiler, None, True
        self._hooks.close()
        try:
            if profiler is not None:
                profiler.on_trace_ready = profiler.on_trace_ready if saves else None
                profiler.stop()
        except Exception as error:
            tell(f"the profiler did not stop cleanly: {error}")


@contextlib.contextmanager
def profile(
    folder: str | os.PathLike[str],
    *,
    steps: int = 5,
    skip: int = 3,
    stacks: bool = False,
    memory: bool = False,
    verdict: bool = True,
) -> Iterator[Profiler]:
    """Skips some steps, warms up for one, and profiles `steps` of them into `folder`.

    `stacks` gives time by module and line, and `memory` what fills the memory. Both slow the host.
    """
    saver = _Saver(folder, verdict)

    def make() -> Any:
        made = torch.profiler.profile(
            schedule=torch.profiler.schedule(wait=skip, warmup=1, active=steps, repeat=1),
            on_trace_ready=saver,
            record_shapes=True,
            with_stack=stacks,
            profile_memory=memory,
        )
        # So that the trace has the loop's own step numbers.
        made.step_num = skip
        made.current_action = made.schedule(skip)
        return made

    profiler = Profiler(make, skip, steps)
    try:
        yield profiler
    except BaseException:
        saver.owes_verdict = False
        saver.is_abandoned.set()
        raise
    finally:
        count = profiler._count
        has_whole_step = count > skip + 1
        ended_early = not has_whole_step and not profiler._is_over
        if ended_early and saver.owes_verdict and rank_and_size()[0] == 0:
            tell(f"no profile: step() was called {count} times, and {skip + 1} only warm up")
        profiler._stop(saves=has_whole_step)

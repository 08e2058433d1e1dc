"""Runs a long call on a thread of its own, so that the caller can show progress and take Ctrl-C."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TypeVar

from . import _native
from ._errors import error_of

T = TypeVar("T")

_TICK_S = 0.1
_QUIET_S = 0.5


@dataclass
class Handle:
    """A job of the C API, which only one call may use at a time."""

    job: object
    lock: threading.Lock = field(default_factory=threading.Lock)


def someone_watches() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _progress_line(handles: Sequence[Handle]) -> str:
    counts = [_native.progress(handle.job) for handle in handles]
    done, total = sum(count[0] for count in counts), sum(count[1] for count in counts)
    return f"rankscope: {done / total:.0%} of {total / 1e6:,.0f} MB" if total else "rankscope: ..."


def call(work: Callable[[], T], handles: Sequence[Handle], shows_progress: bool) -> T:
    outcome: Future[T] = Future()

    def run() -> None:
        with ExitStack() as locks:
            # Always in the same order, or two diffs could wait for each other.
            for _, handle in sorted({id(handle): handle for handle in handles}.items()):
                locks.enter_context(handle.lock)
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(work())
                except _native.Failure as failure:
                    outcome.set_exception(error_of(*failure.args))
                except BaseException as error:
                    outcome.set_exception(error)

    shown_from, line = time.monotonic() + _QUIET_S, ""
    try:
        threading.Thread(target=run, name="rankscope", daemon=True).start()
        while not wait([outcome], _TICK_S).done:
            if shows_progress and time.monotonic() > shown_from:
                line = _progress_line(handles).ljust(len(line))
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
    except BaseException:
        if not outcome.cancel() and not outcome.done():
            for handle in handles:
                _native.interrupt(handle.job)
        raise
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
    return outcome.result()

"""Writes an operation log from any loop. The loop only notes rows; a thread writes them."""

import atexit
import csv
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from ._launch import rank_and_size, tell

T = TypeVar("T")
Op = Literal[
    "F", "B", "W", "send_F", "recv_F", "send_B", "recv_B", "compute",
    "all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "all_to_all", "barrier",
]  # fmt: skip

_COLUMNS = (
    "rank,stage,replica,host,pid,step,op,name,microbatch,chunk,group,bytes,start_ns,duration_ns"
)
_WRITE_EVERY_S = 0.5
_CLOSE_WITHIN_S = 2.0
_BACKLOG_MAX = 200_000


class Log:
    """See log(). `step` is the number that rows get; steps() counts it up, or set it yourself."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        place: tuple[int, int | None, int | None],
        sync: Callable[[], object] | None,
    ) -> None:
        self.step = 0
        self._place, self._sync = (*place, os.uname().nodename, os.getpid()), sync
        self._rows: deque[tuple[object, ...]] = deque()
        self._added = self._dropped = 0
        self._is_over = threading.Event()
        path = Path(folder, f"rank{place[0]}.{time.time_ns()}.csv").absolute()
        self._writer = threading.Thread(target=self._write, args=[path], daemon=True)
        self._writer.start()
        atexit.register(self.close)

    def _write(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", newline="", encoding="utf-8", errors="replace") as file:
                file.write(_COLUMNS + "\n")
                writer, is_last = csv.writer(file, lineterminator="\n"), False
                while not is_last:
                    is_last = self._is_over.wait(_WRITE_EVERY_S)
                    writer.writerows([self._rows.popleft() for _ in range(len(self._rows))])
                    file.flush()
        except Exception as error:
            self._is_over.set()
            tell(f"the log ends here, and the program goes on: {error}")

    def _now_ns(self) -> int:
        if self._sync:
            self._sync()
        return time.time_ns()

    def _add(self, start_ns: int, *described: object) -> None:
        self._added += 1
        if len(self._rows) >= _BACKLOG_MAX:
            self._dropped += 1
        elif not self._is_over.is_set():
            duration_ns = max(self._now_ns() - start_ns, 0)
            self._rows.append((*self._place, self.step, *described, start_ns, duration_ns))

    @contextmanager
    def op(
        self,
        op: Op = "compute",
        name: str | None = None,
        *,
        microbatch: int | None = None,
        chunk: int | None = None,
        group: str | None = None,
        bytes: int | None = None,
    ) -> Iterator[None]:
        """Times a block. One that waits for other ranks should have the op of its collective."""
        start_ns = self._now_ns()
        yield
        self._add(start_ns, op, name, microbatch, chunk, group, bytes)

    def steps(self, batches: Iterable[T]) -> Iterator[T]:
        """Makes each item a step, and times its loading. A body without any op() is timed whole."""
        start_ns = self._now_ns()
        for batch in batches:
            self._add(start_ns, "compute", "DataLoader", None, None, None, None)
            start_ns, added = self._now_ns(), self._added
            yield batch
            if self._added == added:
                self._add(start_ns, "compute", "step", None, None, None, None)
            self.step += 1
            start_ns = self._now_ns()

    def close(self) -> None:
        """Writes what is left, unless the disk takes too long."""
        atexit.unregister(self.close)
        self._is_over.set()
        self._writer.join(_CLOSE_WITHIN_S)
        if lost := self._dropped + (len(self._rows) if self._writer.is_alive() else 0):
            tell(f"the log lacks {lost:,} rows, since the disk did not keep up")

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def log(
    folder: str | os.PathLike[str],
    *,
    rank: int | None = None,
    stage: int | None = None,
    replica: int | None = None,
    sync: Callable[[], object] | None = None,
) -> Log:
    """Starts this rank's operation log in `folder`, for `rankscope watch` and the other commands.

    The rank is the launcher's by default. On a GPU, give sync=torch.cuda.synchronize: without it,
    the times are those of launching the work.
    """
    return Log(folder, (rank_and_size()[0] if rank is None else rank, stage, replica), sync)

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
from typing import Literal, TypeVar, get_args

from ._launch import rank_and_size, tell

T = TypeVar("T")
Op = Literal[
    "F", "B", "W", "send_F", "recv_F", "send_B", "recv_B", "compute",
    "all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "all_to_all", "barrier",
]  # fmt: skip

_OPS = {op.replace("_", "").lower(): op for op in get_args(Op)}
_COLUMNS = (
    "rank,stage,replica,host,pid,step,op,name,microbatch,chunk,group,bytes,start_ns,duration_ns"
)
_WRITE_EVERY_S = 0.5
_CLOSE_WITHIN_S = 2.0
_BACKLOG_MAX = 200_000


class Log:
    """See log()."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        place: tuple[int, int | None, int | None],
        sync: Callable[[], object] | None,
    ) -> None:
        self._step: int | None = None
        self._body: tuple[int, int] | None = None  # of the open step: start_ns, and rows before it
        self._place, self._sync = (*place, os.uname().nodename, os.getpid()), sync
        self._rows: deque[tuple[object, ...]] = deque()
        self._added = self._dropped = 0
        self._is_over = threading.Event()
        path = Path(folder, f"rank{place[0]}.{time.time_ns()}.csv").absolute()
        self._writer = threading.Thread(target=self._write, args=[path], daemon=True)
        self._writer.start()
        atexit.register(self.close)

    @property
    def step(self) -> int:
        """The number that rows get, once steps() counts it up or you set it."""
        return self._step or 0

    @step.setter
    def step(self, number: int) -> None:
        self._step = number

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
            self._rows.append((*self._place, self._step, *described, start_ns, duration_ns))

    @contextmanager
    def op(
        self,
        op: Op | str = "compute",
        name: str | None = None,
        *,
        microbatch: int | None = None,
        chunk: int | None = None,
        group: str | None = None,
        bytes: int | None = None,
    ) -> Iterator[None]:
        """Times a block. One that waits for other ranks should have the op of its collective.

        Any other word, as in op("forward"), is the name of some computation.
        """
        known = _OPS.get(str(op).replace("_", "").replace("-", "").lower())
        start_ns = self._now_ns()
        yield
        name = name or (None if known else op)
        self._add(start_ns, known or "compute", name, microbatch, chunk, group, bytes)

    def _end_step(self) -> None:
        if self._body:
            (start_ns, added), self._body = self._body, None
            if self._added == added:
                self._add(start_ns, "compute", "step", None, None, None, None)
            self.step += 1

    def steps(self, batches: Iterable[T]) -> Iterator[T]:
        """Makes each item a step, and times its loading. A body without any op() is timed whole."""
        self._end_step()
        self._step, start_ns = self.step, self._now_ns()
        for batch in batches:
            self._add(start_ns, "compute", "DataLoader", None, None, None, None)
            body = self._body = self._now_ns(), self._added
            try:
                yield batch
            finally:
                # Also after a break. If the iterator was kept, another loop may have ended it.
                if self._body is body:
                    self._end_step()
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

"""Runs hosts and devices forward in time. Times are nanoseconds on one true clock.

A host runs ahead of its device until a call makes it wait. A stream runs its work in order. A
communication kernel spins until all its partners have started, and slows the computation beside it:
by half the device's `interference` while it spins, and by all of it while data moves.
"""

from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import Any

UNKNOWN = -1.0
LAUNCH_LATENCY_NS = 4000.0
KERNEL_GAP_NS = 1200.0
EVENT_LATENCY_NS = 2500.0
WAKE_UP_NS = 5000.0


class Transfer:
    """One collective, or one send with its receive. It takes as long as its slowest member says."""

    __slots__ = ("size", "arrived")

    def __init__(self, size: int) -> None:
        self.size = size
        self.arrived: list[Work] = []


class Work:
    """A kernel or a copy. `label` is what a trace says of it: category, name and arguments."""

    __slots__ = (
        *("stream", "left", "after", "transfer", "label", "launched"),
        *("start", "since", "due", "end", "waiters"),
    )

    def __init__(
        self, stream: "Stream", ns: float, after: Sequence["Work"], transfer: Transfer | None
    ) -> None:
        self.stream = stream
        self.left = ns
        self.after = after
        self.transfer = transfer
        self.label = ("", "", "")
        self.launched = self.start = self.since = self.due = self.end = UNKNOWN
        self.waiters: list[Stream | Host] = []


class Device:
    def __init__(self, interference: float) -> None:
        self.interference = interference
        self.spinning = self.moving = 0
        self.slowdown = 1.0
        self.computing: Work | None = None


class Stream:
    def __init__(self, device: Device, number: int, computes: bool) -> None:
        self.device = device
        self.number = number
        self.computes = computes
        self.queue: list[Work] = []
        self.head = 0
        self.busy = False
        self.free_at = 0.0


# The host's own time when it makes a call, the work that it waits for, and the work that it queues.
Call = tuple[float, Sequence[Work], Sequence[Work]]


class Host:
    """`blocked[n]` is how long it has waited in its first n calls."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.blocked = [0.0]


class Engine:
    def __init__(self) -> None:
        self.agenda: list[tuple[float, int, Callable[[float, Any], None], Any]] = []
        self.order = count()

    def run(self, hosts: Sequence[Host]) -> None:
        for host in hosts:
            self.resume(host)
        while self.agenda:
            now, _, action, subject = heappop(self.agenda)
            action(now, subject)
        assert all(len(host.blocked) > len(host.calls) for host in hosts), "the job hangs"

    def resume(self, host: Host) -> None:
        blocked = host.blocked[-1]
        for index in range(len(host.blocked) - 1, len(host.calls)):
            own, awaited, queued = host.calls[index]
            for work in awaited:
                if work.end == UNKNOWN:
                    work.waiters.append(host)
                    return
                blocked = max(blocked, work.end + WAKE_UP_NS - own)
            host.blocked.append(blocked)
            for work in queued:
                work.launched = own + blocked + LAUNCH_LATENCY_NS
                if not work.stream.busy:
                    self.advance(work.stream)

    def advance(self, stream: Stream) -> None:
        """Starts the stream's next work, as soon as its start is known."""
        stream.busy = False
        if stream.head == len(stream.queue) or stream.queue[stream.head].launched == UNKNOWN:
            return
        stream.busy = True
        work = stream.queue[stream.head]
        start = max(work.launched, stream.free_at)
        for earlier in work.after:
            if earlier.end == UNKNOWN:
                earlier.waiters.append(stream)
                return
            start = max(start, earlier.end + EVENT_LATENCY_NS)
        work.start = work.since = start
        if work.transfer:
            heappush(self.agenda, (start, next(self.order), self.arrive, work))
        elif stream.computes:
            stream.device.computing = work
            self.end_at(start + work.left * stream.device.slowdown, work)
        else:
            self.end_at(start + work.left, work)

    def end_at(self, due: float, work: Work) -> None:
        work.due = due
        heappush(self.agenda, (due, next(self.order), self.finish, work))

    def arrive(self, now: float, work: Work) -> None:
        assert work.transfer
        members = work.transfer.arrived
        members.append(work)
        self.share_device(now, work.stream.device, spinning=1, moving=0)
        if len(members) == work.transfer.size:
            longest = max(member.left for member in members)
            for place, member in enumerate(members):
                self.share_device(now, member.stream.device, spinning=-1, moving=1)
                # Members of a ring do not leave it at the same instant.
                lag = min(longest * 0.02, 6000.0) * (place * 0.618 % 1)
                self.end_at(now + longest + lag, member)

    def share_device(self, now: float, device: Device, spinning: int, moving: int) -> None:
        device.spinning += spinning
        device.moving += moving
        share = 1.0 if device.moving else 0.5 if device.spinning else 0.0
        before, device.slowdown = device.slowdown, 1 + share * device.interference
        work = device.computing
        if work and before != device.slowdown:
            if now > work.since:
                work.left -= (now - work.since) / before
                work.since = now
            self.end_at(work.since + work.left * device.slowdown, work)

    def finish(self, now: float, work: Work) -> None:
        if now != work.due or work.end != UNKNOWN:
            return  # Its end has moved since this entry was made.
        work.end = now
        stream = work.stream
        if work.transfer:
            self.share_device(now, stream.device, spinning=0, moving=-1)
        elif stream.computes:
            stream.device.computing = None
        stream.head += 1
        stream.free_at = now + KERNEL_GAP_NS
        self.advance(stream)
        for waiter in work.waiters:
            if isinstance(waiter, Host):
                self.resume(waiter)
            else:
                self.advance(waiter)

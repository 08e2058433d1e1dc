"""Runs `rankscope watch`, reads its looks, and writes logs for it to follow."""

import json
import subprocess
import threading
from contextlib import contextmanager

from harness import PROGRAM


class Watcher:
    def __init__(self, process):
        self.process, self.alarms = process, []

    def until(self, condition):
        """The tables of the next look that meets the condition."""
        for line in self.process.stdout:
            tables = json.loads(line)["tables"]
            self.alarms += [finding for finding in tables["summary"] if finding["new_alarm"]]
            if condition(tables["watch"][0]):
                return tables
        raise AssertionError("watch ended first: " + self.process.stderr.read())

    def until_state(self, state):
        return self.until(lambda job: job["state"] == state)

    def finish(self):
        """The exit status and the standard error."""
        self.process.stdout.read()
        return self.process.wait(), self.process.stderr.read()


@contextmanager
def watching(path, *options):
    command = [PROGRAM, "watch", path, "--format=json", "--interval=20ms", *options]
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        limit = threading.Timer(100, process.kill)
        limit.start()
        try:
            yield Watcher(process)
        finally:
            limit.cancel()
            process.kill()


class Logs:
    """A log for each of four ranks, with steps of about half a second."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.paths = [folder / f"rank{rank}.csv" for rank in range(4)]
        self.step = self.now_ms = 0
        for path in self.paths:
            path.write_text("\ufeffrank,step,op,start_ms,duration_ms\r\n")

    def run(self, steps, works=(500,) * 4, transfer=5):
        texts = [""] * 4
        for _ in range(steps):
            length = max(works) + transfer
            for rank, work in enumerate(works):
                start = f"{rank},{self.step}"
                texts[rank] += f"{start},compute,{self.now_ms},{work}\r\n"
                texts[rank] += f"{start},all_reduce,{self.now_ms + work},{length - work}\r\n"
            self.step, self.now_ms = self.step + 1, self.now_ms + length
        for path, text in zip(self.paths, texts, strict=True):
            with path.open("a") as log:
                log.write(text)
        return self.now_ms - length

    def run_watched(self, watcher, rounds, **options):
        """Four steps a round, each time until all but the open step have been looked at."""
        for _ in range(rounds):
            whole_ns = self.run(4, **options) * 10**6
            look = watcher.until(lambda job, whole_ns=whole_ns: job["to_ns"] == whole_ns)
        return look

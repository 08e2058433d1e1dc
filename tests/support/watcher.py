"""Runs `rankscope watch`, and reads its looks."""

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

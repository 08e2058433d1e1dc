"""The `rankscope` command: Python gives way to the program."""

import os
import signal
import sys
from pathlib import Path

from ._program import PROGRAM


def main() -> None:
    # A recorded program would inherit what Python changes as it starts: two signals and the locale.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    environment = dict(entry.split(b"=", 1) for entry in entries if b"=" in entry[1:])
    os.execve(PROGRAM, ["rankscope", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()

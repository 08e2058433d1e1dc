"""Where the program is, and how keywords become its options."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from ._errors import BadUsage, Error

PROGRAM = Path(__file__).with_name("bin") / "rankscope"

# As the C API takes them: a name and a value in turn, with None for a flag's value.
Options = tuple[bytes | None, ...]

_JOINED_BY_COMMAS = {"ranks", "steps", "domain", "kind", "op"}


def _text(value: object) -> bytes:
    if isinstance(value, range) and value.step > 0 and len(value) > 1:
        return f"{value[0]}-{value[-1]}:{value.step}".encode()
    return os.fsencode(value if isinstance(value, str | bytes | os.PathLike) else str(value))


def options_of(keywords: Mapping[str, object]) -> Options:
    """None and False are left out. A list repeats its option, and a dict gives KEY=VALUE."""
    options: list[bytes | None] = []
    for keyword, value in keywords.items():
        name = keyword.rstrip("_").replace("_", "-")
        if value is None or value is False:
            continue
        if value is True:
            options += name.encode(), None
            continue
        if isinstance(value, Mapping):
            texts = [_text(key) + b"=" + _text(item) for key, item in value.items()]
        elif isinstance(value, range) and value.step > 0 and len(value) > 1:
            texts = [_text(value)]
        elif hasattr(value, "__iter__") and not isinstance(value, str | bytes):
            texts = [_text(item) for item in value]
        else:
            texts = [_text(value)]
        for text in [b",".join(texts)] if name in _JOINED_BY_COMMAS | {"layout"} else texts:
            options += name.encode(), text
    return tuple(options)


def run_program(command: str, options: Options, paths: Iterable[bytes], folder: str) -> None:
    """For the files that only the program writes."""
    pairs = zip(options[::2], options[1::2], strict=True)
    arguments = [b"--" + b"=".join(part for part in pair if part is not None) for pair in pairs]
    done = subprocess.run(
        [PROGRAM, command, *arguments, "--", *paths],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip().replace("rankscope: ", "")
        raise (BadUsage if done.returncode == 2 else Error)(said)

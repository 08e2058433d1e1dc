"""Why a job on many GPUs and ranks is slow, and what fixing it would gain.

job = rankscope.open("traces/")
print(job.summary())
job.breakdown(per_step=True)["breakdown"].to_pandas()
"""

from importlib import import_module
from types import ModuleType

from . import _native
from ._errors import BadInput, BadUsage, Error, FileError, TraceWarning
from ._job import Job, diff, open, scaling
from ._log import Log, log
from ._result import Result, Table

__version__: str = _native.version
__all__ = [
    "BadInput",
    "BadUsage",
    "Error",
    "FileError",
    "Job",
    "Log",
    "Result",
    "Table",
    "TraceWarning",
    "diff",
    "log",
    "open",
    "scaling",
]


def __getattr__(name: str) -> ModuleType:
    """rankscope.torch imports PyTorch, so it waits until it is asked for."""
    if name == "torch":
        return import_module(".torch", __name__)
    raise AttributeError(f"module 'rankscope' has no attribute {name!r}")

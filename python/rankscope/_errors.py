"""What rankscope raises and warns of."""


class Error(Exception):
    """Any failure of rankscope."""


class BadInput(Error):
    """The inputs cannot be read, or cannot answer the question."""


class BadUsage(Error, ValueError):
    """An option or a query is wrong."""


class FileError(Error, OSError):
    """A file cannot be opened, read or written."""


class TraceWarning(UserWarning):
    """Something in the inputs was lost or assumed."""


def error_of(status: int, message: str) -> Exception:
    """From an enum rankscope_status."""
    return {1: BadInput, 2: BadUsage, 3: FileError, 4: MemoryError}.get(status, Error)(message)

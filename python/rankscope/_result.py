"""Results and their tables."""

import html
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any, overload

from . import _native

_SHOWN_ROWS = 20
_ROWS_AT_ONCE = 10_000


def _text_of(result: object, table: str | None) -> str:
    with tempfile.TemporaryFile() as file:
        width = shutil.get_terminal_size((120, 24)).columns
        _native.result_write(result, table, width, file.fileno())
        file.seek(0)
        return file.read().decode().rstrip("\n")


class Table:
    """Rows as dicts, and an Arrow stream for pyarrow, pandas, polars and DuckDB."""

    def __init__(self, name: str, frame: object, result: object = None) -> None:
        self.name = name
        self._frame, self._result = frame, result

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in _native.frame_columns(self._frame, 0, 0)]

    def __len__(self) -> int:
        return _native.frame_length(self._frame)

    def _rows(self, first: int, end: int) -> list[dict[str, Any]]:
        columns = dict(_native.frame_columns(self._frame, first, end))
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for first in range(0, len(self), _ROWS_AT_ONCE):
            yield from self._rows(first, first + _ROWS_AT_ONCE)

    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, key: str) -> list[Any]: ...
    @overload
    def __getitem__(self, key: slice) -> list[dict[str, Any]]: ...
    def __getitem__(self, key: int | str | slice) -> dict[str, Any] | list[Any]:
        """Rows by their numbers, or a column by its name."""
        if isinstance(key, slice):
            return [self[row] for row in range(len(self))[key]]
        if isinstance(key, str):
            if key not in self.columns:
                raise KeyError(f"no column {key!r}; there are {', '.join(self.columns)}")
            return [row[key] for row in self]
        if not hasattr(key, "__index__"):
            raise TypeError("a table takes a row's number, a slice or a column's name")
        row = range(len(self))[key]
        return self._rows(row, row + 1)[0]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.frame_stream(self._frame)

    def to_arrow(self) -> Any:
        """A pyarrow.Table that shares this one's memory."""
        import pyarrow

        return pyarrow.table(self)

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame(self)

    def to_pandas(self) -> Any:
        """Integers stay exact beside nulls. With pyarrow installed it is far faster."""
        import pandas

        try:
            import pyarrow
        except ImportError:
            columns = _native.frame_columns(self._frame, 0, len(self))
            return pandas.DataFrame({name: pandas.array(values) for name, values in columns})
        nullable = {
            pyarrow.int32(): pandas.Int32Dtype(),
            pyarrow.uint32(): pandas.UInt32Dtype(),
            pyarrow.int64(): pandas.Int64Dtype(),
            pyarrow.bool_(): pandas.BooleanDtype(),
        }
        return self.to_arrow().to_pandas(types_mapper=nullable.get)

    def __repr__(self) -> str:
        text = _text_of(self._result, self.name) if self._result else ""
        return text or f"{self.name}: {len(self):,} rows of {', '.join(self.columns)}"

    def _repr_html_(self) -> str:
        def line(tag: str, values: Any) -> str:
            cells = ("" if value is None else html.escape(str(value)[:200]) for value in values)
            return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"

        rows = "".join(line("td", row.values()) for row in self._rows(0, _SHOWN_ROWS))
        caption = f"<p>{html.escape(self.name)}: {len(self):,} rows</p>"
        return f"<table>{line('th', self.columns)}{rows}</table>{caption}"


class Result(Mapping[str, Table]):
    """A command's tables by name. The first has the command's name."""

    def __init__(self, result: object) -> None:
        self._result = result
        self._tables = {
            name: Table(name, frame, result) for name, frame in _native.result_tables(result)
        }
        self.headlines, self.notes, warnings = _native.result_messages(result)
        self.warnings = [f"{file}: {text}" if file else text for file, text in warnings]

    def __getitem__(self, name: str) -> Table:
        if name not in self._tables:
            raise KeyError(f"no table {name!r}; there are {', '.join(self._tables)}")
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return _text_of(self._result, None)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

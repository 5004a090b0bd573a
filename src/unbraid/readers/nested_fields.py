"""Find fields inside a record's objects, and the columns that could hold a missing one."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from unbraid.readers.base import Hints
from unbraid.readers.columns import Rows, find_columns, is_missing
from unbraid.readers.dates import AmbiguousDate
from unbraid.readers.decoding import without_surrogates
from unbraid.readers.times import parse_time

_ROWS_LOOKED_AT = 20
_DEPTH = 3
_OUR_OWN = ("thread", "parent", "confidence", "topic", "state")
_MOST_PATHS = 200
# Only these hold the record's own fields. A quoted message or a file has an author and a time too.
_WRAPPERS = frozenset(
    "message msg data payload event meta metadata attributes fields header headers info node "  # noqa: SIM905
    "_source source snippet comment details".split()
)


def samples_of(rows: Rows) -> dict[str, Any]:
    """A cell of each column that has one, and of each field inside objects, as `user.login`."""
    samples: dict[str, Any] = {}
    for name in filter(None, rows.names[:_MOST_PATHS]):
        for cell in rows.cells(name)[:_ROWS_LOOKED_AT]:
            for path, value in _leaves(str(name), cell, _DEPTH):
                if len(samples) < _MOST_PATHS and samples.get(path) in (None, ""):
                    samples[path] = value
    return samples


def shown_samples(rows: Rows) -> dict[str, str]:
    return {path: _shown(cell) for path, cell in samples_of(rows).items()}


def with_nested_fields(rows: Rows, hints: Hints) -> Hints:
    """Hints that lead into objects such as `data`, for the fields that the top level lacks."""
    inside: dict[str, dict[str, None]] = {}
    for path in samples_of(rows):
        parts = path.split(".")
        for depth in range(1, len(parts)):
            if parts[0] not in rows.names or parts[depth - 1].lower() not in _WRAPPERS:
                break
            inside.setdefault(".".join(parts[:depth]), {})[parts[depth]] = None
    top = find_columns(
        tuple(n for n in rows.names if n not in inside), tuple(hints.columns.items())
    )
    found: dict[str, str] = {}
    for wrapper, names in inside.items():
        for field, columns in find_columns(tuple(names)).items():
            if (
                field in ("text", "author", "time", "id", "reply_to", "channel")
                and field not in top
            ):
                found.setdefault(field, f"{wrapper}.{columns[0]}")
    return replace(hints, columns=found | dict(hints.columns)) if found else hints


def advice_on_missing(rows: Rows, hints: Hints) -> Iterator[str]:
    """For authors and times that were not found: the unused fields that could hold them."""
    fields = find_columns(rows.names, tuple(hints.columns.items()))
    missing = [f for f in ("author", "time") if f not in fields and f not in hints.columns]
    if not missing:
        return
    used = {
        *hints.columns.values(),
        *(name for f in fields.keys() - hints.columns for name in fields[f]),
    }
    unused = {
        path: cell
        for path, cell in samples_of(rows).items()
        if path not in used and path.partition(".")[0] not in used and path not in _OUR_OWN
    }
    for field in missing:
        fits = _is_a_time if field == "time" else _is_a_name
        if names := [path for path, cell in unused.items() if fits(cell)]:
            listed = ", ".join(f'"{name[:40]}"' for name in names[:8])
            yield (
                f"no {field} was found, though {listed} could hold it. "
                f"Name the right one: --columns {field}={names[0][:40]}."
            )


def _shown(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return reprlib.repr(cell)
    return "" if cell is None else without_surrogates(str(cell)[:100])


def _leaves(path: str, cell: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if not isinstance(cell, Mapping) or "$date" in cell:
        yield path, None if is_missing(cell) else cell
    elif depth:
        for key, inner in cell.items():
            yield from _leaves(f"{path}.{key}", inner, depth - 1)


def _is_a_time(cell: Any) -> bool:
    with suppress(TypeError, ValueError, OverflowError):
        # A number counts only as an instant of this century, in any of the usual units.
        number = float(cell)
        return any(9e8 < number / unit < 4e9 for unit in (1, 1e3, 1e6, 1e9))
    try:
        return cell is not None and bool(parse_time(cell))
    except ValueError as error:
        return isinstance(error, AmbiguousDate)


def _is_a_name(cell: Any) -> bool:
    if not isinstance(cell, str) or not 0 < len(cell) <= 60 or "://" in cell:
        return False
    return cell.lower() not in ("true", "false") and not cell.isdigit() and not _is_a_time(cell)

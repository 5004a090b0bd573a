"""Turn records (dicts, JSON objects, rows of a table) into messages."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, repeat
from operator import attrgetter
from types import NoneType
from typing import Any

from unbraid.chat import ChannelInfo, Message
from unbraid.errors import UnbraidError
from unbraid.readers.base import MAX_MESSAGE_CHARS, TOO_LONG, Hints, Origin
from unbraid.readers.choices import ColumnMissing, ColumnNeeded
from unbraid.readers.columns import (
    BLANKS,
    Rows,
    as_flag,
    as_id,
    as_name,
    as_person,
    as_reactions,
    as_text,
    find_columns,
    is_missing,
)
from unbraid.readers.dates import AmbiguousDate
from unbraid.readers.nested_fields import shown_samples
from unbraid.readers.people import person_of
from unbraid.readers.times import Zones, parse_time, parse_times_quickly

_UNSPECIFIED, _NOWHERE = Hints(), Origin()
_STRINGS = ("text", "author", "id", "channel")
_OPTIONAL_STRINGS = ("url", "reply_to", "topic", "section", "label")
_TIMES = {(dt.datetime, None), (dt.datetime, dt.UTC), (dt.time, None)}


def to_messages(records: Iterable[Message | Mapping[str, Any]]) -> list[Message]:
    """Validate records and convert them. A message's id is empty if its record has none."""
    messages: list[Message] = []
    # Records with the same fields are converted together, which is many times quicker.
    for names, run in groupby(records, _field_names):
        alike: list[Any] = list(run)
        if names is not None:
            rows = Rows.of_dicts(alike, range(len(alike)))
            messages += Converter("").messages(rows, numbering=False)
        else:
            messages += alike if _are_sound(alike) else map(_mended, alike)
    return messages


def sound_messages(messages: list[Any], name: str) -> list[Message]:
    """`to_messages`, with the input's name in an error."""
    try:
        return messages if _are_sound(messages) else to_messages(messages)
    except UnbraidError as error:
        raise UnbraidError(f"{name}: {error}") from None


def _field_names(record: Any) -> list[str] | None:
    if isinstance(record, Message):
        return None
    if not isinstance(record, Mapping):
        raise UnbraidError(f"A message must be a dict or a Message, not {type(record).__name__}.")
    return list(record)


def _mended(given: Message) -> Message:
    """The message, with any field of the wrong type converted as a table's cell would be."""
    if _are_sound([given]):
        return given
    names = ("text", "author", "time", "id", "channel", "system", "bot", "url", "reply_to")
    source = {"source_topic": given.topic, "source_section": given.section, "thread": given.label}
    [message] = to_messages([{name: getattr(given, name) for name in names} | source])
    for name in "person", "channel_info", "numbered", "edited", "reactions", "solved":
        setattr(message, name, getattr(given, name))
    return message


def _are_sound(messages: list[Message]) -> bool:
    """Whether every field has its type, and is within the limits."""
    try:
        for field in _STRINGS:
            "".join(map(attrgetter(field), messages)).encode()
        for field in _OPTIONAL_STRINGS:
            "".join(filter(None, map(attrgetter(field), messages))).encode()
        times = [message.time for message in messages if message.time is not None]
        kinds = set(zip(map(type, times), map(attrgetter("tzinfo"), times), strict=True))
        longest = max(map(len, map(attrgetter("text"), messages)), default=0)
        return kinds <= _TIMES and longest <= MAX_MESSAGE_CHARS
    except (TypeError, UnicodeError, AttributeError):
        return False


def _are_text(cells: Sequence[Any]) -> bool:
    try:
        "".join(cells).encode()  # Checks every cell's type, and for broken surrogates.
    except (TypeError, UnicodeError):
        return False
    return True


def _is_clock(cell: Any) -> bool:
    return isinstance(cell, str | dt.time) and ":" in str(cell)[1:3]


@lru_cache(maxsize=1 << 14)
def _named_channel(name: str, id: str) -> ChannelInfo:
    return ChannelInfo("", None if id in BLANKS else id, name)


class Converter:
    """Converts the blocks of one file in order, numbering the records that have no id."""

    def __init__(self, place: str, hints: Hints = _UNSPECIFIED, origin: Origin = _NOWHERE) -> None:
        """`place` is what stands before a record's number in an error: `chat.csv, line`."""
        self._place, self._file = place, place.rpartition(",")[0]
        self._hints = hints
        self._chosen = tuple(hints.columns.items())
        self._channel = origin.channel
        self._file_channel = origin.info()
        self._zones = Zones()
        self.positions: Counter[str] = Counter()
        self._has_seen_text = False
        self.without_text: list[int] = []

    def messages(self, rows: Rows, *, numbering: bool = True) -> list[Message]:
        self.require_text(rows)
        texts, times, channels = self._texts(rows), self.times(rows), self.channels(rows)
        authors = self._strings(rows, "author", as_name) or repeat("")
        rest = [self._flags(rows, field) for field in ("system", "bot")] + [
            self._optional(rows, field) for field in _OPTIONAL_STRINGS
        ]
        # Last, so that a block that is refused uses up no numbers.
        ids = self.ids(rows, channels) if numbering else self._strings(rows, "id", as_id)
        messages = list(map(Message, texts, authors, times, ids or repeat(""), channels, *rest))
        self._add_identities(rows, messages)
        self._add_changes(rows, messages)
        if "u" in rows.names and "t" in rows.names:  # Rocket.Chat gives only events a type.
            for message, kind in zip(messages, rows.cells("t"), strict=True):
                message.system = bool(kind)
        if "link_id" in rows.names and "parent_id" in rows.names:
            from unbraid.readers.formats.reddit import finish_comments

            finish_comments(messages, self._converted(rows, "topic", rows.cells("link_id"), as_id))
        return messages

    def _add_identities(self, rows: Rows, messages: list[Message]) -> None:
        channels: Iterable[ChannelInfo] = repeat(self._file_channel)
        if self.has(rows, "channel"):
            ids = self._strings(rows, "channel_id", as_id) or repeat("")
            names = self._cells(rows, "channel") or ()
            channels = (
                self._file_channel if name is None else _named_channel(message.channel, id)
                for message, name, id in zip(messages, names, ids, strict=False)
            )
        own_ids = self._strings(rows, "id", as_id) or repeat("")
        for message, channel, id in zip(messages, channels, own_ids, strict=False):
            message.channel_info, message.numbered = channel, not id
        people = self._strings(rows, "author_id", as_id)
        if not people and isinstance(next(iter(self._cells(rows, "author") or ()), None), Mapping):
            for message, cell in zip(messages, self._cells(rows, "author") or (), strict=True):
                message.person = as_person(cell, message.author)
        for message, id in zip(messages, people, strict=False):
            message.person = None if id in BLANKS else person_of(id)

    def _add_changes(self, rows: Rows, messages: list[Message]) -> None:
        for message, cell in zip(messages, self._cells(rows, "reactions") or (), strict=False):
            if isinstance(cell, str | dict | list) and cell:
                message.reactions = as_reactions(cell)
        if self.has(rows, "solved"):
            for message, solved in zip(messages, self._flags(rows, "solved"), strict=True):
                message.solved = solved
        for message, cell in zip(messages, self._cells(rows, "edited") or (), strict=False):
            # The column can also hold true and false, which say nothing of when.
            if not isinstance(cell, list) and (isinstance(cell, dict) or len(str(cell)) > 7):
                with suppress(ValueError):
                    message.edited = self._as_time(cell)

    def has(self, rows: Rows, field: str) -> bool:
        return field in find_columns(rows.names, self._chosen)

    def require_text(self, rows: Rows) -> None:
        if self._has_seen_text:
            return
        found = ", ".join(f'"{str(name)[:40]}"' for name in rows.names[:20]) or "none"
        for field, name in self._chosen:
            if name and not self.has(rows, field) and field in ("text", "author", "time"):
                raise self._missing(rows, field, f'no "{name}" field (found {found}).')
        if not self.has(rows, "text"):
            advice = "Name the one that holds the message: --columns text=NAME"
            advice = advice if self._place else "Rename the field that holds the message"
            raise self._missing(rows, "text", f'no "text" field (found {found}).', f" {advice}.")
        self._has_seen_text = True

    def _missing(self, rows: Rows, field: str, cause: str, advice: str = "") -> ColumnMissing:
        text, found = f"{self._at(rows, 0)}{cause}{advice}", shown_samples(rows)
        return ColumnMissing(text, file=self._file, cause=cause, field=field, found=found)

    def channels(self, rows: Rows) -> Sequence[str]:
        named = self._strings(rows, "channel", as_name, self._channel)
        return named or [self._channel] * len(rows.numbers)

    def ids(self, rows: Rows, channels: Sequence[str]) -> Sequence[str]:
        ids = self._strings(rows, "id", as_id) or [""] * len(channels)
        if all(ids):
            self.positions.update(channels)
            return ids
        numbered, counts = [], self.positions
        for id, channel in zip(ids, channels, strict=True):
            count = counts[channel]
            numbered.append(id or str(count))
            counts[channel] = count + 1
        return numbered

    def time_cells(self, rows: Rows) -> Sequence[Any]:
        cells = self._cells(rows, "time") or [None] * len(rows.numbers)
        days = self._cells(rows, "date")
        if days is None:
            return cells
        # A spreadsheet often has the date in one column and the time of day in another.
        return [
            f"{str(day).removesuffix(' 00:00:00')} {cell}"
            if _is_clock(cell) and isinstance(day, str | dt.date) and not is_missing(day) and day
            else cell
            for day, cell in zip(days, cells, strict=True)
        ]

    def times(self, rows: Rows, *, check_zones: bool = False) -> Sequence[Any]:
        cells = self.time_cells(rows)
        times = parse_times_quickly(cells) or self._converted(rows, "time", cells, self._as_time)
        try:
            if check_zones:
                self._zones.check(cells, times)
        except ValueError as error:
            raise UnbraidError(f"{self._file}: {error}.") from None
        return times

    def _as_time(self, cell: Any) -> Any:
        if cell.strip() in BLANKS if isinstance(cell, str) else is_missing(cell):
            return None
        return parse_time(cell, self._hints.date_order)

    def _texts(self, rows: Rows) -> Sequence[str]:
        texts = self._strings(rows, "text", as_text) or [""] * len(rows.numbers)
        if max(map(len, texts)) > MAX_MESSAGE_CHARS:
            raise UnbraidError(f"{self._at(rows, texts.index(max(texts, key=len)))}{TOO_LONG}.")
        if all(texts):
            return texts
        cells = self._cells(rows, "text") or [None] * len(texts)
        self.without_text += (
            n for n, cell in zip(rows.numbers, cells, strict=True) if cell is None
        )
        if not (files := self._cells(rows, "attachments")):
            return texts
        pairs = zip(texts, files, strict=True)
        return [text or (as_text(file) if isinstance(file, str) else "") for text, file in pairs]

    def _flags(self, rows: Rows, field: str) -> Iterable[Any]:
        cells = self._cells(rows, field)
        if cells is None:
            return repeat(False)
        kinds = set(map(type, cells))
        if kinds == {str} and len(words := set(cells)) < 10:
            with suppress(ValueError):
                return map({word: as_flag(word) for word in words}.__getitem__, cells)
        return cells if kinds == {bool} else self._converted(rows, field, cells, as_flag, False)

    def _optional(self, rows: Rows, field: str) -> Iterable[Any]:
        cells = self._strings(rows, field, as_id)
        return [cell or None for cell in cells] if any(cells) else repeat(None)

    def _strings(
        self, rows: Rows, field: str, convert: Callable[[Any], str], missing: str = ""
    ) -> Sequence[str]:
        """The field's cells as text: none at all if there is no such column."""
        cells = self._cells(rows, field)
        if cells is None:
            return ()
        if _are_text(cells):
            return cells
        if set(map(type, cells)) <= {int, NoneType}:
            return [missing if cell is None else str(cell) for cell in cells]
        cells = [missing if cell is None else cell for cell in cells]
        return cells if _are_text(cells) else self._converted(rows, field, cells, convert, missing)

    def _cells(self, rows: Rows, field: str) -> Sequence[Any] | None:
        names = find_columns(rows.names, self._chosen).get(field)
        if names is None:
            return None
        cells = rows.cells(names[0])
        path = self._hints.columns.get(field, "")
        if "." in path and any(isinstance(cell, Mapping) for cell in cells):
            for key in path.split(".")[1:]:
                cells = [cell.get(key) if isinstance(cell, Mapping) else None for cell in cells]
        # Records from different programs can name the same field differently.
        for name in names[1:]:
            if NoneType in set(map(type, cells)):
                pairs = zip(cells, rows.cells(name), strict=True)
                cells = [other if cell is None else cell for cell, other in pairs]
        return cells

    def _converted(
        self,
        rows: Rows,
        field: str,
        cells: Sequence[Any],
        convert: Callable[[Any], Any],
        missing: Any = None,
    ) -> list[Any]:
        values = []
        try:
            for cell in cells:
                values.append(missing if cell is None else convert(cell))
        except AmbiguousDate as error:
            raise error.in_file(self._file, self._at(rows, len(values))[:-2] or "time") from None
        except ValueError as error:
            advice = f", or name another column: --columns {field}=NAME" if self._place else ""
            raise ColumnNeeded(
                f"{self._at(rows, len(values))}{field}: {error}{advice}.",
                file=self._file,
                cause=f"{field}: {error}.",
                field=field,
                found=shown_samples(rows),
            ) from None
        return values

    def _at(self, rows: Rows, index: int) -> str:
        return f"{self._place} {rows.numbers[index]}: " if self._place else ""

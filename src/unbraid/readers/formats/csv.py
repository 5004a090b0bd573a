"""CSV and TSV, as programs write them and as spreadsheets save them again."""

import csv
import io
import logging
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, compress, islice, zip_longest
from typing import NamedTuple

from unbraid.chat.naming import plain_name
from unbraid.errors import UnbraidError
from unbraid.readers.base import MAX_LINE_BYTES, Export, Hints
from unbraid.readers.choices import ColumnMissing
from unbraid.readers.columns import BLANKS, Rows, find_columns
from unbraid.readers.decoding import blocks, head
from unbraid.readers.files import File
from unbraid.readers.tables import OUR_OWN_FIELDS, read_table

log = logging.getLogger(__name__)

_TITLE_LINES = 50
_ROWS_IN_A_BLOCK = 400
# The apostrophe that `--to csv` puts before what a spreadsheet would run.
_DEFUSED = re.compile(r"'+(?:[\t\r]|\s*[=+\-@])")


class Header(NamedTuple):
    line: int  # Zero-based.
    delimiter: str
    names: tuple[str, ...]
    fields: dict[str, list[int]]  # The columns that can hold each field.
    padded: bool  # A space follows each delimiter.


class _BadQuotes(UnbraidError):
    pass


def find_header(lines: Sequence[str], hints: Hints) -> Header | None:
    """The line that names the most fields. A title and notes can stand above it."""
    best, first = None, True
    # On a Mac, rows can end in a carriage return while a cell has a line feed.
    for number, line in enumerate(re.split("\r\n?|\n", "\n".join(lines))[:_TITLE_LINES]):
        line = line[:20_000]
        for delimiter in (mark for mark in ",;\t|" if mark in line or mark == ","):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = tuple(cell.strip() for cell in cells)
            found = find_columns(names, tuple(hints.columns.items()))
            fields = {field: list(map(names.index, found[field])) for field in found}
            count = len({columns[0] for columns in fields.values()})
            rank = ("text" in fields, count, len(names))
            if count >= (1 if first or "text" in hints.columns else 2) and (
                best is None
                or rank[:2] > best[0][:2]
                or (best[1].line == number and rank > best[0])
            ):
                best = rank, Header(number, delimiter, names, fields, f"{delimiter} " in line)
        first = first and (not line.strip() or line.startswith(("sep=", "#", "```")))
    return best[1] if best else None


def read(file: File, hints: Hints) -> list[Export]:
    with file.open() as stream:
        lines = head(stream).split("\n", _TITLE_LINES)
    header = find_header(lines, hints)
    if header is None or "text" not in header.fields:
        raise _no_text_column(file, lines, header, hints)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    faults = []
    # Most TSV has no quoting at all, and then a cell can start with a quotation mark.
    for quoting in ("strict", "trimmed", "none")[: 3 if header.delimiter == "\t" else 2]:
        table = _Table(file, header, quoting)
        try:
            export = read_table(file.name, "line", file.origin, table.blocks, hints)
        except _BadQuotes as fault:
            faults.append(fault)
            continue
        if table.skipped:
            log.warning(
                f"{file.name}: skipped {len(table.skipped):,} line(s) that are not "
                f"messages, from line {min(table.skipped)} on."
            )
        return [export]
    raise faults[0]


def _no_text_column(
    file: File, lines: list[str], header: Header | None, hints: Hints
) -> ColumnMissing:
    lines = re.split("\r\n?|\n", "\n".join(lines))[header.line if header else 0 :]
    delimiter = header.delimiter if header else max(",;\t", key=lines[0].count)
    rows = csv.reader((line[:20_000] for line in lines[:2]), delimiter=delimiter)
    pairs = zip_longest(next(rows, []), next(rows, []), fillvalue="")
    found = {name.strip(): cell[:100] for name, cell in pairs if name.strip()}
    cause = f'no "{hints.columns.get("text", "text")}" column (found: {", ".join(found)[:200]}).'
    text = f"{file.name}: {cause} Name the one that holds the message: --columns text=NAME."
    return ColumnMissing(text, file=file.name, cause=cause, found=found)


def _starts(rows: list[list[str]], first: int) -> list[int]:
    """The line on which each row starts, and then the line after the last."""
    return list(accumulate(("".join(row).count("\n") + 1 for row in rows), initial=first))


class _Table:
    def __init__(self, file: File, header: Header, quoting: str) -> None:
        self.skipped: set[int] = set()
        self._file = file
        self._header = header
        self._quoting = quoting
        self._text = header.fields["text"][0]
        self._our_own = OUR_OWN_FIELDS.issubset(header.names)
        self._first_spellings: dict[str, str] = {}

    def blocks(self) -> Iterator[Rows]:
        width, title = len(self._header.names), self._header.names[self._text]
        for rows, numbers in self._parsed():
            texts = (row[self._text].strip() for row in rows)
            if set(map(len, rows)) != {width} or not {"", title}.isdisjoint(texts):
                kept = list(map(self._mend, rows, numbers))
                rows, numbers = list(compress(rows, kept)), list(compress(numbers, kept))
            if rows:
                yield self._block(rows, numbers)

    def _parsed(self) -> Iterator[tuple[list[list[str]], Sequence[int]]]:
        """Blocks of rows, with the line on which each row starts."""
        header = self._header
        with self._file.open() as stream:
            texts = blocks(stream, self._file.name)
            if self._quoting == "trimmed":
                texts = (re.sub(r'" +$', '"', text, flags=re.MULTILINE) for text in texts)
            lines = chain.from_iterable(io.StringIO(text, "") for text in texts)
            reader = csv.reader(
                islice(lines, header.line + 1, None),
                delimiter=header.delimiter,
                skipinitialspace=header.padded,
                quoting=csv.QUOTE_NONE if self._quoting == "none" else csv.QUOTE_MINIMAL,
                strict=True,
            )
            end = header.line + 2
            while True:
                rows: list[list[str]] = []
                try:
                    rows.extend(islice(reader, _ROWS_IN_A_BLOCK))
                except csv.Error as error:
                    raise _BadQuotes(
                        f"{self._file.name}, line {_starts(rows, end)[-1]}: a quoted cell does not "
                        f"end properly, or the file is cut short ({error}). "
                        'Inside quotes, write " as "".'
                    ) from None
                if not rows:
                    return
                start, end = end, header.line + 2 + reader.line_num
                yield (
                    rows,
                    range(start, end) if end - start == len(rows) else _starts(rows, start)[:-1],
                )

    def _mend(self, row: list[str], line: int) -> bool:
        """Give an odd row the header's width. False if it is not a message."""
        names = self._header.names
        if len(row) == len(names) and row[self._text].strip() not in ("", names[self._text]):
            return True
        filled = [cell.strip() for cell in row if cell.strip()]
        if not filled or filled == list(filter(None, names)):  # Blank, or the header again.
            return False
        # A row of units or totals has no text, and nothing else that a message would have.
        fields = (self._header.fields.get(field, ()) for field in ("text", "author", "time", "id"))
        said = [row[at].strip().lower() for at in chain(*fields) if at < len(row)]
        no_text = len(row) <= self._text or not row[self._text].strip()
        if len(row) <= self._text or not any(said) or (no_text and filled[0].lower() == "total"):
            self.skipped.add(line)
            return False
        if any(row[len(names) :]):
            if self._text != len(names) - 1:
                raise UnbraidError(
                    f"{self._file.name}, line {line}: has {len(row)} cells, but the header has "
                    f"{len(names)}. Put quotes around a cell that holds {self._header.delimiter!r}."
                )
            row[self._text] = self._header.delimiter.join(row[self._text :])
        row[:] = (row + [""] * len(names))[: len(names)]
        return True

    def _block(self, rows: list[list[str]], numbers: Sequence[int]) -> Rows:
        fields = self._header.fields

        def cells(name: str) -> list[str]:
            index = self._header.names.index(name)
            column = [row[index] for row in rows]
            if self._our_own:
                column = [c[1:] if c[:1] == "'" and _DEFUSED.match(c) else c for c in column]
            elif index != self._text:
                column = list(map(str.strip, column))
            if index in fields.get("reply_to", ()) and not self._our_own:
                column = ["" if cell in BLANKS else cell for cell in column]
            if index in fields.get("channel", ()) and not self._our_own:
                return self._channels(column)
            if index in fields.get("id", ()) or index in fields.get("reply_to", ()):
                return self._ids(column, numbers)
            return column

        return Rows(self._header.names, cells, numbers)

    def _channels(self, names: list[str]) -> list[str]:
        """Each channel under its first spelling, since people type "Help" and "#help" for one."""
        first = self._first_spellings
        spelling = {name: first.setdefault(plain_name(name), name) for name in dict.fromkeys(names)}
        return [spelling[name] for name in names]

    def _ids(self, ids: list[str], numbers: Sequence[int]) -> list[str]:
        """Ids, which a spreadsheet or pandas may have taken for numbers."""
        whole = "\n".join(ids) + "\n"
        if "e+" not in whole.lower() and (self._our_own or ".0\n" not in whole):
            return ids
        return [self._whole_number(id, line) for id, line in zip(ids, numbers, strict=True)]

    def _whole_number(self, id: str, line: int) -> str:
        if not (number := re.fullmatch(r"(\d)(?:[.,](\d+))?[Ee]\+(\d\d)", id)):
            return id[:-2] if id.endswith(".0") and id[:-2].isdigit() else id
        digits, length = number[1] + (number[2] or ""), int(number[3]) + 1
        # Spreadsheets show up to eleven digits in full.
        if length > max(len(digits), 11):
            raise UnbraidError(
                f"{self._file.name}, line {line}: the id {id} was rounded by a spreadsheet. "
                "Keep that column as text, or do without: --columns id=,reply_to="
            )
        return digits.ljust(length, "0")[:length]

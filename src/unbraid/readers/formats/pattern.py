"""Any other text log, read with the user's regular expression."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from unbraid.errors import UnbraidError
from unbraid.readers.base import MAX_MESSAGE_CHARS, TOO_LONG, Export, Hints, NotChat
from unbraid.readers.columns import Rows, find_columns
from unbraid.readers.decoding import line_blocks
from unbraid.readers.files import File
from unbraid.readers.tables import read_table

log = logging.getLogger(__name__)

_EXAMPLE = r"(?P<time>\S+) (?P<author>\w+): (?P<text>.*)"


class LinePattern:
    """A regular expression whose groups are named like a table's columns."""

    def __init__(self, pattern: str) -> None:
        try:
            # Other languages write a named group as (?<name>...).
            self._pattern = re.compile(re.sub(r"(?<!\\)\(\?<(?=\w+>)", "(?P<", pattern))
        except (re.error, OverflowError, RecursionError) as error:
            raise UnbraidError(f"--pattern is not a regular expression: {error}.") from None
        fields = find_columns(tuple(self._pattern.groupindex))
        if "text" not in fields:
            raise UnbraidError(f"--pattern needs a group named text, as in {_EXAMPLE}")
        if unknown := self._pattern.groupindex.keys() - set().union(*fields.values()):
            raise UnbraidError(
                f'--pattern: "{min(unknown)}" is not a field. The usual groups are text, author, '
                "time, date, channel, id and reply_to."
            )
        self.text = str(fields["text"][0])
        self.has_date = "date" in fields

    def record(self, line: str) -> dict[str, Any] | None:
        match = self._pattern.match(line)
        if match is None:
            return None
        found = {name: cell and cell.strip() for name, cell in match.groupdict().items()}
        return found | {self.text: (match[self.text] or "").rstrip()}


def read(file: File, hints: Hints) -> list[Export]:
    pattern = LinePattern(hints.pattern or "")
    day = {"date": file.origin.day} if file.origin.day and not pattern.has_date else {}
    skipped: set[int] = set()

    def entries() -> Iterator[tuple[int, dict[str, Any]]]:
        """A line that does not match continues the message before it."""
        start, record, texts, length = 0, None, [""], 0
        with file.open() as stream:
            for first, lines in line_blocks(stream, file.name):
                for number, line in enumerate(lines, first + 1):
                    if found := pattern.record(line):
                        if record:
                            yield start, record | day | {pattern.text: "\n".join(texts).rstrip()}
                        start, record, texts, length = number, found, [found[pattern.text]], 0
                    elif record:
                        texts.append(line.rstrip())
                        if (length := length + len(line) + 1) > MAX_MESSAGE_CHARS:
                            raise UnbraidError(f"{file.name}, line {start}: {TOO_LONG}.")
                    elif line.strip():
                        skipped.add(number)
        if record is None:
            raise NotChat(f"{file.name}: no line starts as --pattern says.")
        yield start, record | day | {pattern.text: "\n".join(texts).rstrip()}

    def blocks() -> Iterator[Rows]:
        rest = entries()
        while block := list(islice(rest, 1000)):
            numbers, records = zip(*block, strict=True)
            yield Rows.of_dicts(records, numbers)

    export = read_table(file.name, "line", file.origin, blocks, replace(hints, columns={}))
    if skipped:
        log.warning(f"{file.name}: skipped {len(skipped):,} line(s) above the first message.")
    return [export]

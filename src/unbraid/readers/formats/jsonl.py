"""JSON Lines: one object a line."""

from collections.abc import Iterator

import orjson

from unbraid.errors import UnbraidError
from unbraid.readers.base import Export, Hints
from unbraid.readers.columns import Rows
from unbraid.readers.decoding import line_blocks
from unbraid.readers.files import File
from unbraid.readers.json_text import parse_json
from unbraid.readers.tables import read_table


def read(file: File, hints: Hints) -> list[Export]:
    def blocks() -> Iterator[Rows]:
        with file.open() as stream:
            for first, lines in line_blocks(stream, file.name):
                if (rows := parse_lines(lines, first, file.name)).numbers:
                    yield rows

    return [read_table(file.name, "line", file.origin, blocks, hints)]


def parse_lines(lines: list[str], first: int, name: str) -> Rows:
    """The records in these lines, of which the first has the zero-based number `first`."""
    try:
        records = list(map(orjson.loads, lines))
        if set(map(type, records)) == {dict}:
            return Rows.of_dicts(records, range(first + 1, first + len(lines) + 1))
    except orjson.JSONDecodeError:
        pass
    records, numbers = [], []
    for number, line in enumerate(lines, first + 1):
        for record in parse_json(line.rstrip().removesuffix(","), name, number) if line else ():
            if not isinstance(record, dict):
                raise UnbraidError(
                    f'{name}, line {number}: is not an object like {{"text": "hi"}}.'
                )
            records.append(record)
            numbers.append(number)
    return Rows.of_dicts(records, numbers)

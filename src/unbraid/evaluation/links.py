"""Reply links between numbered messages, and the conversations that they form."""

import re
from collections.abc import Iterable
from pathlib import Path

from unbraid.errors import UnbraidError

# The reply, then what it replies to. A message that starts a conversation links to itself.
Link = tuple[int, int]

_LINK_LINE = re.compile(r"(?:(?P<log>.*):)?(?P<one>\d+)\s+(?P<other>\d+)(?:\s+-)?")


def read_links(path: Path) -> dict[str, set[Link]]:
    """The links in a file of lines like `1002 1003 -`, by the `NAME:` before them, if any."""
    links: dict[str, set[Link]] = {}
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    for number, line in enumerate(map(str.strip, lines), start=1):
        if not line or line.startswith("#"):
            continue
        match = _LINK_LINE.fullmatch(line)
        if not match:
            raise UnbraidError(f'{path}, line {number}: expected two line numbers, as in "4 7 -".')
        ends = int(match["one"]), int(match["other"])
        links.setdefault(match["log"] or "", set()).add((max(ends), min(ends)))
    return links


def components(links: Iterable[Link]) -> dict[int, int]:
    """For each message that a link touches, the first message that it is connected to."""
    first: dict[int, int] = {}

    def find(index: int) -> int:
        while first.setdefault(index, index) != index:
            first[index] = first[first[index]]
            index = first[index]
        return index

    for ends in links:
        roots = [find(end) for end in ends]
        first[max(roots)] = min(roots)
    return {index: find(index) for index in list(first)}

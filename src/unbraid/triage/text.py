"""The queue as lines for a terminal."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from unbraid.text.safe import one_line, printable
from unbraid.triage.rows import Row, duration
from unbraid.triage.standing import OPEN_STATES, State

HEADING = f"{'priority':>8}  {'state':<10}  {'waiting':>8}  conversation"
NOTHING_WAITS = "Nothing waits for an answer."
_INDENT = " " * HEADING.index("conversation")


def report(rows: Sequence[Row], *, everything: bool = False) -> Iterator[str]:
    """The conversations that wait for an answer, or all of them, and a count of each state."""
    shown = [row for row in rows if everything or row.priority]
    yield HEADING if shown else NOTHING_WAITS
    several_channels = len({row.channel for row in rows}) > 1
    for row in shown:
        yield from row_lines(row, with_channel=several_channels)
    lapsed = sum(row.state in OPEN_STATES and not row.priority for row in rows)
    note = f" ({lapsed:,} lapsed, which --all shows)" if lapsed and not everything else ""
    if rows:
        yield ""
        yield summary(Counter(row.state for row in rows)) + note


def row_lines(row: Row, *, with_channel: bool) -> tuple[str, str]:
    """What a conversation is about, and under it why it stands where it does."""
    waited = duration(row.waiting_seconds) if row.state in OPEN_STATES else ""
    place = f"{row.channel}, thread {row.thread}" if with_channel else f"thread {row.thread}"
    return (
        f"{row.priority:8.2f}  {row.state:<10}  {waited:>8}  {printable(one_line(row.topic))}",
        _INDENT + printable(one_line(" · ".join([place, *row.reasons]))),
    )


def summary(counts: Mapping[State, int]) -> str:
    return " · ".join(f"{counts[state]:,} {state}" for state in State if counts.get(state))

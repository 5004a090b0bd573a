"""Read records in time order: in flat memory if they are in order already."""

import datetime as dt
import logging
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, count, islice, pairwise
from typing import Any

from unbraid.chat import Message, by_channel
from unbraid.errors import UnbraidError
from unbraid.readers.base import Export, Hints, Origin
from unbraid.readers.choices import DateOrderNeeded
from unbraid.readers.columns import Rows
from unbraid.readers.dates import AmbiguousDate, settle_date_order
from unbraid.readers.nested_fields import advice_on_missing, with_nested_fields
from unbraid.readers.order import has_repeats, in_time_order, with_unique_ids
from unbraid.readers.records import Converter

log = logging.getLogger(__name__)

_ROWS_IN_A_BLOCK = 1000
OUR_OWN_FIELDS = {"thread", "parent", "confidence"}
# What some programs write in place of "not a reply".
_NO_MESSAGE = {"0", "-1"}

Blocks = Callable[[], Iterable[Rows]]


@dataclass
class _Survey:
    """What has to be known about the whole table before its first message can be given out."""

    in_order: bool = True
    unique: bool = True
    has_ids: bool = False
    has_channels: bool = False
    our_own: bool = False
    reported: bool = False
    not_replies: frozenset[str] = frozenset(_NO_MESSAGE)


def read_table(name: str, unit: str, origin: Origin, blocks: Blocks, hints: Hints) -> Export:
    """`blocks` is called once to check the records, and again for each reading."""

    def converter() -> Converter:
        return Converter(f"{name}, {unit}", hints, origin)

    rest = iter(blocks())
    first = list(islice(rest, 1))
    for rows in first:
        hints = with_nested_fields(rows, hints)
    try:
        survey = _survey(chain(first, rest), converter())
    except DateOrderNeeded:
        cells = chain.from_iterable(map(converter().time_cells, blocks()))
        try:
            hints = replace(hints, date_order=settle_date_order(cells))
        except AmbiguousDate as error:
            raise error.in_file(name) from None
        survey = _survey(blocks(), converter())
    for rows in first:
        for advice in advice_on_missing(rows, hints):
            log.warning(f"{name}: {advice}")

    def converted() -> Iterator[list[Message]]:
        convert = converter()
        for rows in blocks():
            messages = convert.messages(rows)
            if convert.has(rows, "reply_to") and not survey.our_own:
                for message in messages:
                    target = message.reply_to
                    if target and (target == message.id or target in survey.not_replies):
                        message.reply_to = None
            yield messages
        if (lines := convert.without_text) and not survey.reported:
            survey.reported = True
            log.warning(
                f"{name}: {len(lines):,} record(s) have no text, from {unit} {lines[0]} on."
            )

    def streamed() -> Iterable[Message]:
        return chain.from_iterable(converted())

    @cache
    def mended() -> Iterable[Message]:
        found = streamed() if survey.unique else with_unique_ids(streamed(), name)
        return [
            message
            for channel in by_channel(found).values()
            for message in (
                channel if survey.our_own and _is_log(channel) else in_time_order(channel)
            )
        ]

    messages = streamed if survey.in_order and survey.unique else mended
    if survey.has_channels:
        return Export(name, messages, numbered=not survey.has_ids)
    return Export.of_file(name, origin, messages, numbered=not survey.has_ids)


def read_records(name: str, origin: Origin, records: Sequence[Any], hints: Hints) -> Export:
    blocks = list(_blocks_of(name, records))
    return read_table(name, "record", origin, lambda: blocks, hints)


def read_streamed_records(
    name: str, origin: Origin, records: Callable[[], Iterable[Any]], hints: Hints
) -> Export:
    return read_table(name, "record", origin, lambda: _blocks_of(name, records()), hints)


def _blocks_of(name: str, records: Iterable[Any]) -> Iterator[Rows]:
    rest = iter(records)
    for first in count(1, _ROWS_IN_A_BLOCK):
        if not (block := list(islice(rest, _ROWS_IN_A_BLOCK))):
            return
        for number, record in enumerate(block, first):
            if type(record) is not dict and not isinstance(record, Mapping):
                raise UnbraidError(
                    f"{name}, record {number}: has {type(record).__name__} where an object with "
                    'a "text" field should be.'
                )
        yield Rows.of_dicts(block, range(first, first + len(block)))


def _survey(blocks: Iterable[Rows], converter: Converter) -> _Survey:
    survey = _Survey()
    latest: dict[str, dt.datetime] = {}
    id_hashes = array("q")
    for rows in blocks:
        converter.require_text(rows)
        survey.has_channels |= converter.has(rows, "channel")
        survey.our_own |= OUR_OWN_FIELDS.issubset(rows.names)
        channels, times = converter.channels(rows), converter.times(rows, check_zones=True)
        ids = converter.ids(rows, channels)
        survey.has_ids |= converter.has(rows, "id")
        survey.not_replies = survey.not_replies.difference(ids)
        id_hashes.extend(map(hash, zip(channels, ids, strict=True)))
        survey.in_order = survey.in_order and _runs_forward(channels, times, latest)
    survey.unique = not has_repeats(id_hashes)
    return survey


def _runs_forward(
    channels: Sequence[str], times: Sequence[Any], latest: dict[str, dt.datetime]
) -> bool:
    try:
        for channel, time in zip(channels, times, strict=True):
            if type(time) is dt.datetime:
                if time < latest.get(channel, time):
                    return False
                latest[channel] = time
    except TypeError:  # Instants mixed with wall-clock times.
        return False
    return True


def _is_log(messages: list[Message]) -> bool:
    """Whether the ids are line numbers in order: our output for a log whose clock jumps."""
    places = [re.fullmatch(r"(.*:)?([0-9]{1,12})", message.id) for message in messages]
    return all(
        one and other and (one[1] != other[1] or int(one[2]) < int(other[2]))
        for one, other in pairwise(places)
    )

"""Tell which messages two pieces of one channel share.

A message is known by the source's id or, without one, by its content and its neighbours.
Reading several files and adding a file to a store both rest on this.
"""

import datetime as dt
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from operator import attrgetter

from unbraid.chat.identity import Person
from unbraid.chat.message import Message
from unbraid.chat.naming import without_suffixes
from unbraid.chat.times import seconds

# Two exports of one chat still differ where a message was edited or deleted between them.
_SHARE_IN_COMMON = 0.8
# Two people seldom write the same words of this length at the same time.
_DISTINCTIVE_LENGTH = 20
_CHARS_COMPARED = 500

# For each incoming message that is known: its index, and the index of the known one.
Pairs = dict[int, int]


def is_dated(messages: Iterable[Message]) -> bool:
    return any(isinstance(message.time, dt.datetime) for message in messages)


def fingerprint(message: Message) -> int:
    """A hash that is the same in every export. Dated messages omit the author, as names change."""
    author = "" if isinstance(message.time, dt.datetime) else message.author
    return hash((message.time, author, message.text))


def is_same_chat(one: Sequence[int], other: Sequence[int], *, dated: bool) -> bool:
    """Whether two lists of fingerprints are overlapping pieces of one channel."""
    pairs = _equal(enumerate(one), enumerate(other)) if dated else _aligned(one, other)
    # One shared line proves little, unless there is no more.
    enough = len(pairs) > 1 or (dated and len(pairs) == min(len(one), len(other)) == 1)
    return enough and _is_overlap(pairs, len(one), len(other))


def match(known: Sequence[Message], incoming: Sequence[Message], *, excerpt: bool = True) -> Pairs:
    """Pair incoming messages with known ones.

    `excerpt` says that the incoming messages are consecutive, which allows looser matches.
    """
    if not known:
        return {}
    pairs = _by_id(known, incoming)
    # Different ids from a source mean different messages, whatever they say.
    if any(message.numbered for side in (known, incoming) for message in side):
        if is_dated(incoming):
            _add_equal(pairs, known, incoming, _content)
            if any(message.edited for message in incoming):
                _add_edits(pairs, known, incoming)
            if excerpt:
                _add_equal(pairs, known, incoming, _distinctive_words)
        elif not pairs:
            pairs = _undated_overlap(known, incoming)
        if excerpt:
            _add_altered(pairs, known, incoming)
    return pairs


def lacks_dates(messages: Iterable[Message]) -> bool:
    return any(isinstance(message.time, dt.time) for message in messages)


def with_dates_from(known: Sequence[Message], incoming: Sequence[Message]) -> list[Message]:
    """Date the lines that have only a time of day, where they overlap lines that have a date.

    The day can be in the header of an earlier file, which only one reading of the log has seen.
    """
    dated = [message for message in known if isinstance(message.time, dt.datetime)]
    stamps = [message.time for message in dated if isinstance(message.time, dt.datetime)]
    pairs = _undated_overlap(
        list(map(without_date, dated)), [m for m in incoming if isinstance(m.time, dt.time)]
    )
    if not pairs:
        return list(incoming)
    times = iter(dates_around(incoming, {new: stamps[old] for new, old in pairs.items()}))
    return [replace(m, time=next(times)) if isinstance(m.time, dt.time) else m for m in incoming]


def without_date(message: Message) -> Message:
    """The message as a log without its date header would give it."""
    time = message.time
    return replace(message, time=time.time()) if isinstance(time, dt.datetime) else message


def dates_around(lines: Iterable[Message], stamps: dict[int, dt.datetime]) -> list[dt.datetime]:
    """Date the lines that have only a time of day, given `stamps` for some of them by index.

    The day changes wherever the clock falls back by more than summer time would explain.
    """
    clocks = [line.time for line in lines if isinstance(line.time, dt.time)]
    midnights = (later.hour < earlier.hour - 1 for earlier, later in pairwise(clocks))
    days = list(accumulate(midnights, initial=0))
    anchor, dates = min(stamps), []
    for index, clock in enumerate(clocks):
        anchor = index if index in stamps else anchor
        stamp = stamps[anchor] + dt.timedelta(days=days[index] - days[anchor])
        dates.append(dt.datetime.combine(stamp, clock, stamp.tzinfo))
    return dates


def latest_news(messages: Iterable[Message]) -> float:
    """The time of the last message or edit. An export was made then or later."""
    times = (time for message in messages for time in (message.time, message.edited))
    return max((seconds(time) for time in times if isinstance(time, dt.datetime)), default=0.0)


def reconciled(known: Message, known_as_of: float, other: Message, as_of: float) -> Message:
    """Merge two versions of a message. The later wins, and the earlier fills in what it lacks."""
    is_later = (_edit_time(other), as_of) >= (_edit_time(known), known_as_of)
    later, earlier = (other, known) if is_later else (known, other)
    message = known.copy()
    message.text, message.edited, message.solved = later.text, later.edited, later.solved
    message.author, message.person = later.author or earlier.author, later.person or earlier.person
    if (
        known.person
        and other.person
        and (known.person, known.author) != (other.person, other.author)
    ):
        # Whoever asks for a person to be forgotten may know only a former name.
        names = {*known.person.names, known.author, *other.person.names, other.author}
        id = (later.person and later.person.id) or known.person.id
        message.person = Person(id, tuple(sorted(names - {message.author})))
    message.url = later.url or earlier.url
    # A person's reply from the inbox is posted by a bot's account, and must stay a person's.
    message.bot = known.bot if known.person and other.person else known.bot or other.bot
    message.reply_to = later.reply_to or earlier.reply_to
    message.topic, message.section = later.topic or earlier.topic, later.section or earlier.section
    # A source without author ids, such as a table, may just omit reactions, so keep the old ones.
    message.reactions = later.reactions if later.person else later.reactions or earlier.reactions
    return message


def _edit_time(message: Message) -> float:
    return seconds(message.edited) if message.edited else 0.0


def _content(message: Message) -> Hashable:
    return message.time, message.author, message.text


def _distinctive_words(message: Message) -> Hashable:
    is_distinctive = len(message.text) >= _DISTINCTIVE_LENGTH
    return (message.time, message.text) if is_distinctive else id(message)


def _by_id(known: Sequence[Message], incoming: Sequence[Message]) -> Pairs:
    pairs: Pairs = {}
    _add_fitting(pairs, known, incoming, attrgetter("id"), _same_under_one_id)
    # Where a table's ids start again in each file, the later ones were given a suffix.
    if len(pairs) < min(len(known), len(incoming)):
        _add_fitting(pairs, known, incoming, _bare_id_and_time, _same_but_for_a_suffix)
    return pairs


def _add_fitting(
    pairs: Pairs,
    known: Sequence[Message],
    incoming: Sequence[Message],
    key: Callable[[Message], Hashable],
    fits: Callable[[Message, Message], bool],
) -> None:
    """Pair the unpaired messages that have a source's id, if their keys are equal and they fit."""
    taken, with_key = set(pairs.values()), defaultdict(list)
    for index, message in enumerate(known):
        if not message.numbered and index not in taken:
            with_key[key(message)].append(index)
    for index, message in enumerate(incoming):
        if not message.numbered and index not in pairs:
            for holder in (holders := with_key.get(key(message), [])):
                if fits(known[holder], message):
                    pairs[index] = holder
                    holders.remove(holder)
                    break


def _bare_id_and_time(message: Message) -> Hashable:
    return without_suffixes(message.id), message.time


def _same_but_for_a_suffix(known: Message, message: Message) -> bool:
    """A suffix can also be the source's own, so the messages themselves must agree too."""
    shorter, longer = sorted((known.id, message.id), key=len)
    same_author, same_text = known.who == message.who, known.text == message.text
    if longer.startswith(f"{shorter}~"):
        return (same_author or same_text) and _same_under_one_id(known, message)
    # The ids of InspIRCd, such as 420~1798945987~4, count up in their last part.
    return same_author and same_text and "~" not in without_suffixes(shorter)


def _same_under_one_id(known: Message, message: Message) -> bool:
    if known.time != message.time:
        if not (isinstance(known.time, dt.datetime) and isinstance(message.time, dt.datetime)):
            return False
        # An export can round a time, and Google Chat dates a deleted message by its deletion.
        is_deleted = any(each.edited and not each.text for each in (known, message))
        is_rounded = abs(seconds(known.time) - seconds(message.time)) < 1
        return is_deleted or (is_rounded and known.who == message.who)
    same_author, same_text = known.who == message.who, known.text == message.text
    if isinstance(message.time, dt.datetime):
        return message.time.tzinfo is not None or same_author or same_text
    return same_author and (same_text or known.edited is not None)


def _equal(known: Iterable[tuple[int, Hashable]], new: Iterable[tuple[int, Hashable]]) -> Pairs:
    """Pair equal keys one to one and in order, so that a repeated message is not collapsed."""
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, key in known:
        waiting[key].append(index)
    return {index: waiting[key].popleft() for index, key in new if waiting.get(key)}


def _add_equal(
    pairs: Pairs,
    known: Sequence[Message],
    incoming: Sequence[Message],
    key: Callable[[Message], Hashable],
) -> None:
    taken = set(pairs.values())
    found = _equal(
        ((index, key(message)) for index, message in enumerate(known) if index not in taken),
        ((index, key(message)) for index, message in enumerate(incoming) if index not in pairs),
    )
    pairs.update(
        (new, old) for new, old in found.items() if known[old].numbered or incoming[new].numbered
    )


def _add_edits(pairs: Pairs, known: Sequence[Message], incoming: Sequence[Message]) -> None:
    """Pair edited messages by id, time and author. A live edit has no neighbours to match by."""
    taken = set(pairs.values())
    key = attrgetter("id", "time", "who")
    pairs |= _equal(
        ((at, key(message)) for at, message in enumerate(known) if at not in taken),
        ((at, key(m)) for at, m in enumerate(incoming) if m.edited and at not in pairs),
    )


def _aligned(known: Sequence[int], incoming: Sequence[int]) -> Pairs:
    blocks = SequenceMatcher(None, known, incoming).get_matching_blocks()
    return {new + step: old + step for old, new, size in blocks for step in range(size)}


def _is_overlap(pairs: Pairs, known_count: int, incoming_count: int) -> bool:
    """Whether enough messages are paired, in the range where the two pieces would overlap."""
    if not pairs:
        return False
    old_first, old_last = min(pairs.values()), max(pairs.values())
    new_first, new_last = min(pairs), max(pairs)
    before = min(old_first, new_first)
    between = min(old_last - old_first, new_last - new_first) + 1
    after = min(known_count - old_last, incoming_count - new_last) - 1
    return len(pairs) >= _SHARE_IN_COMMON * (before + between + after)


def _undated_overlap(known: Sequence[Message], incoming: Sequence[Message]) -> Pairs:
    """Without dates the same words can come again any day, so only a shared run counts."""
    pairs = _aligned(list(map(fingerprint, known)), list(map(fingerprint, incoming)))
    if len(pairs) == 1:
        [(new, old)] = pairs.items()
        if incoming[new].time is None and incoming[new].id != known[old].id:
            return {}
    return pairs if _is_overlap(pairs, len(known), len(incoming)) else {}


def _add_altered(pairs: Pairs, known: Sequence[Message], incoming: Sequence[Message]) -> None:
    """Pair the neighbours of pairs, where only a name or only the words have changed."""
    taken = set(pairs.values())
    for step in (1, -1):
        for new, old in list(pairs.items()):
            while True:
                new, old = new + step, old + step
                inside = 0 <= new < len(incoming) and 0 <= old < len(known)
                if not inside or new in pairs or old in taken:
                    break
                enclosed = pairs.get(new + step) == old + step
                if not _is_altered(known[old], incoming[new], enclosed=enclosed):
                    break
                pairs[new] = old
                taken.add(old)


def _is_altered(known: Message, message: Message, *, enclosed: bool) -> bool:
    if known.time != message.time or not (known.numbered or message.numbered):
        return False
    if known.text == message.text:
        return True
    if known.author != message.author:
        return False
    if enclosed or known.edited or message.edited:
        return True
    likeness = SequenceMatcher(None, known.text[:_CHARS_COMPARED], message.text[:_CHARS_COMPARED])
    return known.time is not None and likeness.ratio() > 0.5

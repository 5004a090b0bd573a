"""What the network is told about each message by itself."""

import numpy as np

from unbraid.methods.model.arrays import NOWHERE, Array, log, nearness
from unbraid.methods.model.exchanges import Exchanges
from unbraid.methods.model.mentions import NOBODY, Mentions
from unbraid.methods.model.overlap import Overlap
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.tokens import Tokens
from unbraid.methods.model.transcript import FORESIGHT, MEMORY

WORD_HASHES = 1 << 20
WORDS = 24
NO_WORD, NAME = 0, 1
_CROWD_ROWS = 16


def word_hashes(words: Tokens) -> Array:
    return (words.key & WORD_HASHES - 1).clip(NAME + 1)


def message_words(timeline: Timeline, mentions: Mentions) -> Array:
    """The hashes of each scored row's last word, then of its first words."""
    words = timeline.words
    # A name opening the message would hide the word that really does.
    kept = ~(mentions.is_name & (words.position == 0))
    ids = np.where(mentions.is_name, NAME, word_hashes(words))[kept]
    first = np.append(0, kept.cumsum())[words.first]
    start, count = first[timeline.scored, None], np.diff(first)[timeline.scored, None]
    positions = np.arange(-1, WORDS - 1)
    chosen = np.append(ids, NO_WORD).take(start + positions, mode="clip")
    chosen[:, :1] = np.append(NO_WORD, ids)[start + count] * (count > 0)
    return chosen * (positions < count)


def message_features(
    timeline: Timeline, mentions: Mentions, exchanges: Exchanges, overlap: Overlap
) -> Array:
    columns = [
        *_shape(timeline, mentions, overlap),
        *_people(timeline, mentions, exchanges),
        *_timing(timeline),
    ]
    return np.ascontiguousarray(np.array(columns, dtype=np.float32).T[timeline.scored])


def _shape(timeline: Timeline, mentions: Mentions, overlap: Overlap) -> list[Array]:
    words = timeline.words
    starts, ends = words.text_starts[:-1], words.text_starts[1:] - 1
    first, last = words.codes[starts], words.codes[ends - 1]
    count = words.counts

    def among(codes: Array, characters: str) -> Array:
        return np.isin(codes, [ord(character) for character in characters])

    after_word = words.start + words.length
    scheme = (words.codes[after_word] == ord(":")) & (words.codes[after_word + 1] == ord("/"))
    return [
        log(ends - starts),
        log(count),
        count <= 1,
        words.texts_with("?？؟") > 0,
        among(last, "?？؟"),
        among(last, ".。"),
        among(last, "!！"),
        among(last, ",:、"),
        among(last, ")(") | (last > 0xFFFF),
        among(first, "!.$/"),
        among(first, "[#*>"),
        log(words.texts_with("\n") - 1),
        log(words.texts_with("`={")),
        log(words.texts_with("/")),
        np.bincount(words.row[scheme], minlength=len(count)) > 0,
        np.bincount(words.row[mentions.marked], minlength=len(count)) > 0,
        log(overlap.new_words),
        overlap.new_words / (count + 1),
        log(overlap.shared.max(axis=1)),
    ]


def _people(timeline: Timeline, mentions: Mentions, exchanges: Exchanges) -> list[Array]:
    rows, author, floor = timeline.rows, timeline.author, timeline.floor
    named = mentions.first != NOBODY
    returning = rows - timeline.previous <= _CROWD_ROWS
    returning &= timeline.previous != NOWHERE

    def share_lately(holds: Array, span: int) -> Array:
        since, total = np.maximum(rows - span, floor), np.append(0, holds.cumsum())
        return (total[rows + 1] - total[since]) / (rows + 1 - since)

    pointers = (
        timeline.previous,
        timeline.next,
        exchanges.last_naming,
        exchanges.next_naming,
        exchanges.last_named,
        exchanges.next_named,
    )
    return [
        named,
        mentions.second != NOBODY,
        mentions.clarity / 3,
        mentions.addressed,
        mentions.opens,
        named & (mentions.first == exchanges.last_addressee),
        named & (mentions.first == exchanges.last_addresser),
        timeline.anonymous,
        timeline.previous == NOWHERE,
        timeline.next == NOWHERE,
        *(nearness(rows - pointer, pointer != NOWHERE) for pointer in pointers),
        exchanges.last_named > timeline.previous,
        log(timeline.turns.count(author, floor, rows - 1)),
        log(timeline.turns.count(author, np.maximum(rows - _CROWD_ROWS, floor), rows - 1)),
        log(timeline.turns.count(author, rows + 1, timeline.ceiling)),
        share_lately(named, 64),
        share_lately(returning, 32),
        share_lately(returning & (timeline.previous == rows - 1), 32),
        (rows - floor) / MEMORY,
        (timeline.ceiling - rows) / FORESIGHT,
    ]


def _timing(timeline: Timeline) -> list[Array]:
    rows, clock = timeline.rows, timeline.clock
    return [
        timeline.timed,
        log(timeline.pause),
        timeline.pace / 46,
        log(clock - clock[timeline.floor]) / 2,
        log(clock[np.minimum(rows + 1, timeline.ceiling)] - clock),
        log((clock - clock[timeline.previous]) * (timeline.previous != NOWHERE)),
        log((clock[timeline.next] - clock) * (timeline.next != NOWHERE)),
    ]

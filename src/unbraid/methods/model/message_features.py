"""What the network is told about each message by itself."""

import numpy as np

from unbraid.methods.model.arrays import NOWHERE, Array, Features, log, nearness
from unbraid.methods.model.exchanges import Exchanges
from unbraid.methods.model.mentions import NOBODY, Mentions
from unbraid.methods.model.overlap import Overlap
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.tokens import Mark, is_among

_CROWD_ROWS = 16


def message_features(
    timeline: Timeline, mentions: Mentions, exchanges: Exchanges, overlap: Overlap
) -> Features:
    yield from _shape(timeline, mentions, overlap)
    yield from _people(timeline, mentions, exchanges)
    yield from _timing(timeline)


def _shape(timeline: Timeline, mentions: Mentions, overlap: Overlap) -> Features:
    words = timeline.words
    starts, ends = words.text_starts[:-1], words.text_starts[1:] - 1
    first, last = words.codes[starts], words.codes[ends - 1]
    count = words.counts

    def any_word(chosen: Array) -> Array:
        return np.bincount(words.row[chosen], minlength=len(count)) > 0

    yield "characters", log(ends - starts)
    yield "words", log(count)
    yield "one_word", count <= 1
    yield "has_question_mark", words.has(Mark.QUESTION)
    yield "ends_in_question_mark", is_among(last, "?？؟")
    yield "ends_in_full_stop", is_among(last, ".。")
    yield "ends_in_exclamation", is_among(last, "!！")
    yield "ends_in_comma", is_among(last, ",:、")
    yield "ends_in_smiley", is_among(last, ")(") | (last > 0xFFFF)
    yield "starts_as_command", is_among(first, "!.$/")
    yield "starts_with_markup", is_among(first, "[#*>")
    yield "line_breaks", log(words.count(Mark.LINE_FEED) - 1)
    yield "code_marks", log(words.count(Mark.CODE))
    yield "slashes", log(words.count(Mark.SLASH))
    before_colon = np.flatnonzero(words.next_code == ord(":"))
    after_colon = words.codes[words.start[before_colon] + words.length[before_colon] + 1]
    yield "has_address", any_word(before_colon[after_colon == ord("/")])
    yield "has_marked_word", any_word(mentions.marked)
    yield "new_words", log(overlap.new_words)
    yield "new_word_share", overlap.new_words / (count + 1)
    yield "most_shared", log(overlap.shared.max(axis=0))


def _people(timeline: Timeline, mentions: Mentions, exchanges: Exchanges) -> Features:
    rows, floor = timeline.rows, timeline.floor
    named = mentions.first != NOBODY
    yield "names_someone", named
    yield "names_two", mentions.second != NOBODY
    yield "name_clarity", mentions.clarity / 3
    yield "name_is_marked", mentions.addressed
    yield "name_opens", mentions.opens
    yield "names_last_addressee", named & (mentions.first == exchanges.last_addressee)
    yield "names_last_addresser", named & (mentions.first == exchanges.last_addresser)
    yield "anonymous", timeline.anonymous
    yield "first_by_author", timeline.previous == NOWHERE
    yield "last_by_author", timeline.next == NOWHERE
    for name, pointer in (
        ("near_own_previous", timeline.previous),
        ("near_own_next", timeline.next),
        ("near_last_naming", exchanges.last_naming),
        ("near_next_naming", exchanges.next_naming),
        ("near_last_named", exchanges.last_named),
        ("near_next_named", exchanges.next_named),
    ):
        yield name, nearness(rows - pointer, pointer != NOWHERE)
    yield "named_since_own_previous", exchanges.last_named > timeline.previous
    yield "own_in_memory", log(timeline.own_rows(floor, rows - 1))
    just_now = np.maximum(rows - _CROWD_ROWS, floor)
    yield "own_just_now", log(timeline.own_rows(just_now, rows - 1))
    yield "own_ahead", log(timeline.own_rows(rows + 1, timeline.ceiling))

    returning = (rows - timeline.previous <= _CROWD_ROWS) & (timeline.previous != NOWHERE)
    yield "naming_lately", timeline.mean_lately(named, 64)
    yield "returning_lately", timeline.mean_lately(returning, 32)
    yield "bursts_lately", timeline.mean_lately(returning & (timeline.previous == rows - 1), 32)
    yield "memory_filled", (rows - floor) / timeline.windows.memory
    yield "foresight_filled", (timeline.ceiling - rows) / timeline.windows.foresight


def _timing(timeline: Timeline) -> Features:
    rows, clock, previous, next = timeline.rows, timeline.clock, timeline.previous, timeline.next
    yield "timed", timeline.timed
    yield "pause", log(timeline.pause)
    yield "pace", timeline.pace / 46
    yield "memory_duration", log(clock - clock[timeline.floor]) / 2
    yield "pause_after", log(clock[np.minimum(rows + 1, timeline.ceiling)] - clock)
    yield "time_since_own_previous", log((clock - clock[previous]) * (previous != NOWHERE))
    yield "time_to_own_next", log((clock[next] - clock) * (next != NOWHERE))

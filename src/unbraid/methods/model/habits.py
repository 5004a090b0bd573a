"""The channel's habits, and how each message stands against them.

An hour's pause or a line of thirty words means one thing in a family, and another in a help forum.
"""

import numpy as np

from unbraid.methods.model.arrays import NOWHERE, Features, log
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.tokens import Mark

_SPAN = 48
_PAUSES_RANKED = 16
_MINUTE, _HOUR = 60, 3600


def habits(timeline: Timeline) -> Features:
    yield from _style(timeline)
    yield from _pace(timeline)
    yield from _crowd(timeline)


def _style(timeline: Timeline) -> Features:
    words, lately = timeline.words, timeline.mean_lately
    for name, mark in (
        ("emoji", Mark.EMOJI),
        ("laughs", Mark.LAUGH),
        ("assents", Mark.ASSENT),
        ("has_digit", Mark.DIGIT),
        ("exclaims", Mark.EXCLAMATION),
        ("has_comma", Mark.COMMA),
        ("has_colon", Mark.COLON),
    ):
        yield name, words.has(mark)
    yield "capitalised", timeline.capitalised
    yield "wordless", words.counts == 0
    first, last = words.codes[words.text_starts[:-1]], words.codes[words.text_starts[1:] - 2]
    yield "placeholder", (first == ord("<")) | (first == ord("[")) | (last == ord(">"))

    length = (log(np.diff(words.text_starts)) * 32).astype(np.int64)
    usual = lately(length, _SPAN)
    yield "usual_length", usual / 16 - 2
    yield "length_over_usual", (length - usual) / 16
    yield "emoji_lately", np.sqrt(lately(words.has(Mark.EMOJI), _SPAN))
    yield "questions_lately", 2 * lately(words.has(Mark.QUESTION), _SPAN)
    yield "code_lately", np.sqrt(lately(words.has(Mark.CODE | Mark.SLASH), _SPAN))
    yield "capitals_lately", lately(timeline.capitalised, _SPAN)
    linked = (timeline.links > 0) & (timeline.links <= timeline.windows.parents)
    yield "linked", linked
    yield "links_lately", np.sqrt(lately(linked, _SPAN))


def _pace(timeline: Timeline) -> Features:
    rows, pause, lately = timeline.rows, timeline.pause, timeline.mean_lately
    yield "pause_over_pace", (timeline.log_pause - timeline.pace) / 32
    yield "pace_just_now", lately(timeline.log_pause, 4) / 46
    total, ahead = timeline.log_pause.cumsum(), np.minimum(rows + 12, timeline.ceiling)
    yield "pace_ahead", (total[ahead] - total) / (ahead - rows).clip(1) / 46
    yield "quick_lately", lately(pause < _MINUTE, _SPAN)
    yield "lulls_lately", np.sqrt(lately(pause > 15 * _MINUTE, _SPAN))
    yield "nights_lately", np.sqrt(lately(pause > 6 * _HOUR, _SPAN))
    yield "days_lately", np.sqrt(lately(pause > 36 * _HOUR, _SPAN))
    yield "whole_minutes", lately(pause % _MINUTE == 0, 8)
    steps, behind = timeline.log_pause.astype(np.uint8), rows - timeline.floor
    shorter, behind = np.zeros(len(rows), dtype=np.uint8), behind.astype(np.int16)
    for back in range(1, min(_PAUSES_RANKED + 1, len(rows))):
        shorter[back:] += (steps[:-back] < steps[back:]) & (behind[back:] >= back)
    yield "pause_rank", shorter / behind.clip(1, _PAUSES_RANKED)


def _crowd(timeline: Timeline) -> Features:
    absence = np.where(
        timeline.previous == NOWHERE, timeline.windows.memory, timeline.rows - timeline.previous
    )
    yield "newcomers_lately", np.sqrt(timeline.mean_lately(absence > _SPAN, _SPAN))
    yield "dialogue_lately", timeline.mean_lately(absence == 2, 32)

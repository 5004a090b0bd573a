"""Whom each message names, among the people who wrote lately."""

from dataclasses import dataclass

import numpy as np

from unbraid.methods.model.arrays import NOWHERE, Array, Events, hashed
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.tokens import FIRST_BYTES, Tokens, is_among

NOBODY = -1
_WHOLE_NAME, _FIRST_NAME, _INITIAL_LETTERS = 3, 2, 1
_STEM_LETTERS = 4
_FILTER_BITS = 16


@dataclass(slots=True)
class Mentions:
    """By row, with people as the numbers of `Timeline.author`."""

    first: Array  # The person most clearly named, or NOBODY.
    second: Array
    clarity: Array  # Of the first: 0 for nobody, 3 for a whole name.
    addressed: Array  # The first is marked, as in "ana:" or "@ana".
    opens: Array  # The first opens the message.
    marked: Array  # By word: it is written like an address.
    is_name: Array  # By word.
    like_names: Array  # The words that begin as a name does.


def find_mentions(timeline: Timeline) -> Mentions:
    words, size = timeline.words, len(timeline.rows)
    marked = words.codes.take(words.start - 1) == ord("@")
    openers = words.first[:-1][words.counts > 0]
    marked[openers] |= is_among(words.next_code[openers], ":,>：、")
    like_names = _like_names(timeline)
    word, person, clarity = _matches(timeline, like_names, marked)
    row = words.row[word]

    is_name = np.zeros(len(words.row), dtype=bool)
    is_name[word[clarity > _INITIAL_LETTERS]] = True

    opens = word == words.first[row]
    strength = 2 * clarity + 3 * (marked[word] | opens)
    order = ((row * 16 - strength) * len(words.row) + word).argsort(kind="stable")
    word, person, clarity, row, opens = (of[order] for of in (word, person, clarity, row, opens))

    first = _first_in_row(person, row, size, NOBODY)
    others = person != first[row]
    mentions = Mentions(
        first,
        _first_in_row(person[others], row[others], size, NOBODY),
        _first_in_row(clarity, row, size, 0),
        _first_in_row(marked[word], row, size, 0),
        _first_in_row(opens, row, size, 0),
        marked,
        is_name,
        like_names,
    )
    _add_reply_links(mentions, timeline)
    return mentions


def find_hints(timeline: Timeline, mentions: Mentions) -> Array:
    """By row, someone else whose name begins as one of its words does, or NOBODY.

    That finds short first names, and names with an ending for case, but also some plain words.
    """
    words, names = timeline.words, timeline.names
    stems = hashed(names.packed & FIRST_BYTES[_STEM_LETTERS])
    lead = names.first[:-1]
    usable = (names.counts > 0) & (np.append(names.length + names.unspaced, 0)[lead] > 2)
    aliases = np.where(usable, np.append(stems, 0)[lead], NOWHERE)
    keys = hashed(words.packed[mentions.like_names] & FIRST_BYTES[_STEM_LETTERS])
    word, spoke = _last_speakers(timeline, aliases, mentions.like_names, keys, True)
    row, person = words.row[word], timeline.author[spoke]
    other = (spoke != NOWHERE) & (person != timeline.author[row])
    return _first_in_row(person[other], row[other], len(timeline.rows), NOBODY)


def _first_in_row(values: Array, rows: Array, size: int, missing: int) -> Array:
    """Each row's first value, where `rows` is in order."""
    firsts = np.ones(len(rows), dtype=bool)
    firsts[1:] = rows[1:] != rows[:-1]
    result = np.full(size, missing)
    result[rows[firsts]] = values[firsts]
    return result


def _like_names(timeline: Timeline) -> Array:
    """Every way of naming someone keeps their first three letters, which rules out most words."""

    def bucket(packed: Array) -> Array:
        return (packed.astype(np.uint32) << 8) * np.uint32(0x9E3779B1) >> 32 - _FILTER_BITS

    names = timeline.names
    possible = np.zeros(1 << _FILTER_BITS, dtype=bool)
    possible[bucket(names.packed[names.position == 0])] = True
    return np.flatnonzero(possible.take(bucket(timeline.words.packed)))


def _matches(timeline: Timeline, chosen: Array, marked: Array) -> tuple[Array, Array, Array]:
    """Each word that names someone else, with that person and how clearly it does."""
    words, names = timeline.words, timeline.names
    lead = names.first[:-1]

    def of_names(values: Array, usable: Array) -> Array:
        return np.where(usable, np.append(values, 0)[lead], NOWHERE)

    count = names.counts
    length = of_names(names.length, count > 0)
    packed, has_next = words.packed[chosen], chosen + 1 < words.first[words.row[chosen] + 1]
    name_pairs = names.pair_keys(np.arange(len(names.key)))
    searches = (
        (_WHOLE_NAME, of_names(names.key, (count == 1) & (length > 1)), words.key[chosen], True),
        (_WHOLE_NAME, of_names(name_pairs, count > 1), words.pair_keys(chosen), has_next),
        (_FIRST_NAME, of_names(_before_digits(names), length > 3), hashed(packed), True),
        (
            _INITIAL_LETTERS,
            of_names(_initials(names.packed), length > 1),
            _initials(packed),
            marked[chosen],
        ),
    )
    found = []
    for clarity, aliases, keys, usable in searches:
        word, spoke = _last_speakers(timeline, aliases, chosen, keys, usable)
        person = timeline.author[spoke]
        other = (spoke != NOWHERE) & (person != timeline.author[words.row[word]])
        found.append((word[other], person[other], np.full(other.sum(), clarity)))
    word, person, clarities = map(np.concatenate, zip(*found, strict=True))
    return word, person, clarities


def _last_speakers(
    timeline: Timeline, aliases: Array, words: Array, keys: Array, usable: Array | bool
) -> tuple[Array, Array]:
    """Those of the words whose key may be an alias, and the last row of someone who goes by it."""
    # Most are still nobody's name, and a bit table turns those away cheaply.
    possible, mask = np.zeros(1 << _FILTER_BITS, dtype=bool), (1 << _FILTER_BITS) - 1
    possible[aliases & mask] = True
    kept = np.flatnonzero(possible.take(keys & mask) & usable)
    row = timeline.words.row[words[kept]]
    speakers = Events(aliases[timeline.author], timeline.rows)
    return words[kept], speakers.around(keys[kept], row, timeline.floor[row], row)[0]


def _before_digits(names: Tokens) -> Array:
    """Keys under which "marta" finds "marta_k" and "marta1987"."""
    letters = names.packed.view(np.uint8).reshape(-1, 8)
    past_digit = np.logical_or.accumulate((letters >= ord("0")) & (letters <= ord("9")), axis=1)
    past_digit[past_digit[:, 2]] = False
    return hashed((letters * ~past_digit).view(np.uint64).ravel())


def _initials(packed: Array) -> Array:
    return hashed(packed & FIRST_BYTES[3])


def _add_reply_links(mentions: Mentions, timeline: Timeline) -> None:
    """A reply made with the app's own button addresses its target as clearly as "ana:" does."""
    rows = np.flatnonzero((timeline.links > 0) & (timeline.links <= timeline.windows.parents))
    target = timeline.author[rows - timeline.links[rows]]
    other = target != timeline.author[rows]
    rows = rows[other]
    mentions.first[rows] = target[other]
    mentions.clarity[rows] = _WHOLE_NAME
    mentions.addressed[rows] = mentions.opens[rows] = 1

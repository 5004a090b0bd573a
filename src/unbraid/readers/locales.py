"""Every language's words for months and parts of the day, from CLDR.

`tools/extract_locales.py` takes them from Babel, which would add 36 MB to every install.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import orjson

_HOUR = 3600
HALVES = {"am": {"from": 0, "before": 12 * _HOUR}, "pm": {"from": 12 * _HOUR, "before": 0}}
# English needs no loading. The German pair has left CLDR, but older phones still write it.
_USUAL_HALVES = {"am": "am", "pm": "pm", "vorm": "am", "nachm": "pm"}
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\d,،.:/()\[\]'’\-–\u200b-\u200f\u3040-\u9fff]+")
_LONGEST_PHRASE = 6


class _Vocabulary(NamedTuple):
    """Each maps a phrase, without spaces or case, to what it means in each language."""

    months: dict[str, dict[str, int]]
    weekdays: dict[str, list[str]]
    periods: dict[str, dict[str, list[dict[str, int]]]]


def words_in(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


@lru_cache(maxsize=1024)
def month_in(words: tuple[str, ...]) -> tuple[int, frozenset[str]]:
    """The month that some of these words name, and the languages in which they do."""
    months, weekdays, _ = _vocabulary()
    # Hebrew joins its "in" to the month's name.
    phrases = [*_phrases(words), *(word[1:] for word in words if word.startswith("ב"))]
    found: dict[str, str] = {}
    for phrase in phrases:
        for language in months.get(phrase, ()):
            # In Spanish "mar" is also Tuesday, so another month's name goes before it.
            if language not in found or language in weekdays.get(found[language], ()):
                found[language] = phrase
    # "Listopad" is November in Czech and October in Croatian. A weekday can tell which is meant.
    fits = {
        language: len(name)
        + sum(len(p) for p in phrases if language in weekdays.get(p, ()) and p != name)
        for language, name in found.items()
    }
    best = frozenset(language for language, fit in fits.items() if fit == max(fits.values()))
    votes = Counter(months[found[language]][language] for language in best).most_common(2)
    if not votes or (len(votes) > 1 and votes[0][1] == votes[1][1]):
        raise ValueError(f"no one month is called {' '.join(words)}")
    return votes[0][0], best


def languages_of_periods(found: Collection[tuple[str, ...]]) -> frozenset[str]:
    """The languages that know the most of these words for parts of the day, if that is several."""
    if len(found) < 2 or all(map(_usual_half, found)):
        return frozenset()
    periods = _vocabulary().periods
    known = Counter(
        language
        for words in found
        for language in {name for phrase in _phrases(words) for name in periods.get(phrase, ())}
    )
    most = max([2, *known.values()])
    return frozenset(language for language, count in known.items() if count == most)


@lru_cache(maxsize=4096)
def hour_of_day(
    hour: int, words: tuple[str, ...], languages: frozenset[str] = frozenset()
) -> int | None:
    """The hour from 0 to 23, or None if the words name no part of the day."""
    if half := _usual_half(words):
        return hour % 12 + 12 * (half == "pm")
    for phrase in _phrases(words):
        # A lone Latin or Cyrillic letter is more often a word like "à" or "в".
        if len(phrase) == 1 and phrase < "\u0530" and not (languages and len(words) == 1):
            continue
        meanings = _vocabulary().periods.get(phrase, {})
        votes = [rules for name, rules in meanings.items() if not languages or name in languages]
        # One word can mean both "p.m." and "afternoon", and then the wider meaning holds.
        votes = [[half] for rules in votes for half in HALVES.values() if half in rules] or votes
        if not votes and phrase in _USUAL_HALVES:  # Many languages have no words of their own.
            votes = [[HALVES[_USUAL_HALVES[phrase]]]]
        if votes:
            return min(
                (hour % 12, hour % 12 + 12),
                key=lambda at: sum(min(_hours_outside(r, at) for r in rules) for rules in votes),
            )
    return None


def _usual_half(words: tuple[str, ...]) -> str | None:
    """Either "am" or "pm", if the words hold it with at most two more letters, such as "at"."""
    letters = len("".join(words))
    found = (phrase for phrase in _phrases(words) if letters - len(phrase) <= 2)
    return next(filter(None, map(_USUAL_HALVES.get, found)), None)


def _hours_outside(rule: dict[str, int], hour: int) -> int:
    start = rule.get("from", rule.get("at", 0)) // _HOUR
    length = (rule["before"] // _HOUR - start) % 24 if "before" in rule else 1
    past_start = (hour - start) % 24
    return 0 if past_start < length else min(past_start - length + 1, 24 - past_start)


def _phrases(words: tuple[str, ...]) -> Iterator[str]:
    """Each run of neighbouring words, longest first."""
    for length in range(min(len(words), _LONGEST_PHRASE), 0, -1):
        for start in range(len(words) - length + 1):
            yield "".join(words[start : start + length])


@cache
def _vocabulary() -> _Vocabulary:
    tables = orjson.loads((files(__package__) / "locales.json").read_bytes())
    return _Vocabulary(tables["months"], tables["weekdays"], tables["periods"])

"""What one message does: ask, report, thank, greet. The phrases are in cues.toml."""

import re
import tomllib
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from importlib.resources import files
from itertools import product, repeat
from typing import NamedTuple

from unbraid.triage.phrases import Phrases, words_of

# A long message says what it wants at its start or its end, around a pasted log.
_ENDS_READ = 600
_SHORTEST_ANNOUNCEMENT = 12
_NOT_THE_WRITERS_WORDS = re.compile(r"(?:https?://|www\.)\S*[^\s?.,!)]|^>.*", re.MULTILINE)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_COMMAND = re.compile(r"![a-zA-Z]")
_ADDRESS = re.compile(r"@\S+ |[^\s:]+: ")
_QUESTION_MARKS = frozenset("?؟")
_MARKS = frozenset(".!?¿؟。\n,:;、")
_BEFORE_A_QUESTION = _MARKS | {"so", "and", "also", "btw", "well", "um", "then", "now", "guys"}
_HINTS = ("wish", "trouble")
_ORDINARY_WORDS = frozenset(("technical", "context", "negation", "doubt", "opener", "filler"))


class Act(Enum):
    QUESTION = auto()
    FAILURE = auto()  # "it still crashes"
    REPORT = auto()  # Might ask for help: "there is a bug in the installer", "I'm using 2.1 and"
    ME_TOO = auto()
    SOLVED = auto()
    THANKS = auto()
    AGREEMENT = auto()  # "ok, I'll try that"
    GREETING = auto()
    COMMAND = auto()  # "!paste", for a bot
    STATEMENT = auto()


UNHELPFUL = (Act.GREETING, Act.ME_TOO, Act.THANKS, Act.AGREEMENT, Act.COMMAND)
_ASKING = (Act.QUESTION, Act.FAILURE, Act.REPORT, Act.ME_TOO)


class Reading(NamedTuple):
    act: Act
    words: list[str]
    asks: bool  # Whether it would ask for help if it opened a conversation.
    says_more: bool  # Whether it holds more than a formula such as "thanks a lot".


def read_message(text: str) -> Reading:
    """What a message does."""
    if len(text) > 2 * _ENDS_READ:
        text = f"{text[:_ENDS_READ]}\n{text[-_ENDS_READ:]}"
    if "/" in text or ">" in text:
        text = _NOT_THE_WRITERS_WORDS.sub(" link ", text)
    if "`" in text:
        # Pasted output can report a fault, but its question marks ask nothing.
        text = _CODE.sub(lambda code: code[0].replace("?", " "), text)
    words = words_of(text.replace(":+1:", ":thumbsup:"))
    if _COMMAND.match(text):
        return Reading(Act.COMMAND, words, False, False)
    last, plain_words = _find_cues(words)
    if "context" in last and _ADDRESS.match(text):
        del last["context"]
    act = _act(last, plain_words, len(words))
    # "I need a driver for this. Thanks" opens with a request, but after a reply it closes.
    polite = act is Act.THANKS and last["thanks"] > min(map(last.get, _HINTS, repeat(len(words))))
    asks = act in _ASKING or (polite and "news" not in last)
    return Reading(act, words, asks, plain_words >= 3 and "agreement" not in last)


def _act(last: dict[str, int], plain_words: int, length: int) -> Act:
    """Decide from where each kind of cue last occurs. Later words overrule earlier ones."""
    if not last:
        # Only a smiley says nothing. No words at all may be a file.
        return Act.STATEMENT if plain_words or not length else Act.GREETING
    if "welcome" in last and plain_words < 20 and not last.keys() & {"failure", "request"}:
        return Act.GREETING
    solved, failed = last.get("solved", -1), last.get("failure", -1)
    if "me_too" in last and solved < 0 and (plain_words < 12 or "?" in last):
        return Act.ME_TOO
    if "?" in last:
        return Act.QUESTION
    # Release notes and invitations name faults too. "Heads up: prod is down" is short.
    if "news" not in last or plain_words < _SHORTEST_ANNOUNCEMENT:
        if max(last.get("request", -1), last.get("opener", -1)) > solved:
            return Act.QUESTION
        if failed > solved:
            return Act.FAILURE
    hint = max(last.get("wish", -1), last.get("trouble", -1))
    if "works" in last and (hint < 0 or "thanks" in last):
        solved = max(solved, last["works"])
    closed = max(solved, last.get("thanks", -1), last.get("agreement", -1))
    if closed >= 0 and (closed < last.get("but", -1) < length - 3 or closed < last.get("wish", -1)):
        return Act.REPORT if hint >= 0 or "negation" in last else Act.STATEMENT
    if solved >= 0:
        return Act.SOLVED
    if "thanks" in last:
        return Act.THANKS
    if "news" not in last and (hint >= 0 or ("context" in last and "technical" in last)):
        return Act.REPORT
    if "agreement" in last or ("okay" in last and plain_words <= 2):
        return Act.AGREEMENT
    if ("greeting" in last or "pleasantry" in last) and plain_words <= 1:
        return Act.GREETING
    return Act.STATEMENT


def _find_cues(words: list[str]) -> tuple[dict[str, int], int]:
    """Where each kind of cue last occurs, and how many words belong to no cue."""
    last: dict[str, int] = {}
    plain_words = len(words) - sum(map(_MARKS.__contains__, words))
    after_pleasantry: set[int] = set()
    sentence_start = 0
    for start, end, kind in _cues().find(words):
        if kind == "opener":
            before = words[start - 1]
            if start != sentence_start and before not in _BEFORE_A_QUESTION:
                continue
            if before == "," and words[start] in ("which", "who", "where"):
                continue
        elif kind in ("solved", "works"):
            if start - last.get("negation", -9) <= 2 and words[start - 1] not in _MARKS:
                kind = "failure"
            elif start - last.get("doubt", -9) <= 2:
                continue
        elif kind in ("greeting", "but", "okay"):
            sentence_start = end
        elif kind == "pleasantry":
            after_pleasantry.update((end, end + 1, end + 2))
        if kind not in _ORDINARY_WORDS:
            plain_words -= end - start
        last[kind] = start
    if not _QUESTION_MARKS.isdisjoint(words):
        for index, word in enumerate(words):
            if word in _QUESTION_MARKS and index not in after_pleasantry:
                last["?"] = index
    return last, plain_words


@cache
def _cues() -> Phrases[str]:
    languages = tomllib.loads((files(__package__) / "cues.toml").read_text(encoding="utf-8"))
    return Phrases(
        {
            phrase: kind
            for kinds in languages.values()
            for kind, patterns in kinds.items()
            for phrase in _spell_out(patterns)
        }
    )


def _spell_out(patterns: str) -> Iterator[str]:
    for pattern in patterns.split(","):
        yield from map(" ".join, product(*(word.split("|") for word in pattern.split())))

"""What one message does: ask, report, thank, greet. The phrases are in cues.toml."""

import re
import tomllib
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from importlib.resources import files
from itertools import product

from unbraid.triage.phrases import Phrases, words_of

# A long message says what it wants at its start or its end, around a pasted log.
_ENDS_READ = 600
_NOT_THE_WRITERS_WORDS = re.compile(r"(?:https?://|www\.)\S*[^\s?.,!)]|^>.*", re.MULTILINE)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_COMMAND = re.compile(r"![a-zA-Z]")
_ADDRESS = re.compile(r"@\S+ |[^\s:]+: ")
_QUESTION_MARKS = frozenset("?¿؟")
_SENTENCE_ENDS = frozenset(".!?¿؟。\n")
_MARKS = _SENTENCE_ENDS | frozenset(",:;、")
_LEADS_IN = frozenset(("so", "and", "also", "btw", "well", "um", "hmm", "then", "now", "guys", "y"))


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


def read_message(text: str) -> tuple[Act, list[str]]:
    """What a message does, and its words."""
    if len(text) > 2 * _ENDS_READ:
        text = f"{text[:_ENDS_READ]}\n{text[-_ENDS_READ:]}"
    if "/" in text or ">" in text:
        text = _NOT_THE_WRITERS_WORDS.sub(" ", text)
    if "`" in text:
        # Pasted output can report a fault, but its question marks ask nothing.
        text = _CODE.sub(lambda code: code[0].replace("?", " "), text)
    words = words_of(text)
    if _COMMAND.match(text):
        return Act.COMMAND, words
    return _act(words, addressed=_ADDRESS.match(text) is not None), words


def _act(words: list[str], *, addressed: bool) -> Act:
    last, plain_words = _find_cues(words)
    if "welcome" in last and not last.keys() & {"failure", "request"}:
        return Act.GREETING
    if "me_too" in last and "solved" not in last and plain_words < 12:
        return Act.ME_TOO
    asked = max(last.get("request", -1), last.get("opener", -1), last.get("?", -1))
    failed, solved = last.get("failure", -1), last.get("solved", -1)
    if "?" in last or (asked > solved and "news" not in last):
        return Act.QUESTION
    if failed > solved and "news" not in last:
        return Act.FAILURE
    closed = max(solved, last.get("thanks", -1), last.get("agreement", -1))
    if 0 <= closed < last.get("but", -1) < len(words) - 3:
        return Act.FAILURE if "trouble" in last else Act.REPORT
    if solved >= 0:
        return Act.SOLVED
    if "thanks" in last:
        return Act.THANKS
    if "agreement" in last and plain_words < 10 and "trouble" not in last:
        return Act.AGREEMENT
    if "news" in last:
        return Act.STATEMENT
    if not addressed and ("trouble" in last or ("context" in last and plain_words >= 6)):
        return Act.REPORT
    if last.keys() & {"greeting", "pleasantry"} and plain_words <= 1:
        return Act.GREETING
    return Act.STATEMENT


def _find_cues(words: list[str]) -> tuple[dict[str, int], int]:
    """Where each kind of cue last occurs, and how many words belong to no cue."""
    last: dict[str, int] = {}
    plain_words = len(words) - sum(map(_MARKS.__contains__, words))
    pleasantry_ends = set()
    sentence_start = 0
    for start, end, kind in _cues().find(words):
        plain_words -= end - start
        if kind == "opener":
            before = words[start - 1]
            if start != sentence_start and before not in _MARKS and before not in _LEADS_IN:
                continue
            if before == "," and words[start] in ("which", "who", "where"):
                continue
        elif kind == "solved":
            if start - last.get("negation", -9) <= 2 and words[start - 1] not in _MARKS:
                kind = "failure"
            elif start - last.get("doubt", -9) <= 2:
                continue
        elif kind in ("greeting", "but", "agreement"):
            sentence_start = end
        elif kind == "pleasantry":
            pleasantry_ends.update((end, end + 1, end + 2))
        last[kind] = start
    if not _QUESTION_MARKS.isdisjoint(words):
        for index, word in enumerate(words):
            if word in _QUESTION_MARKS and word != "¿" and index not in pleasantry_ends:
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

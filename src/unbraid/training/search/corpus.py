"""The conversations that the word vectors learn from, as plain texts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from unbraid.api import split
from unbraid.chat import Message, Thread
from unbraid.chat.bots import is_bot
from unbraid.evaluation.corpus import read_labelled
from unbraid.search.terms import LINK, names_in
from unbraid.text.stems import filler, terms_of
from unbraid.text.words import words

_CHARACTERS_READ = 400
_LEAST_USES = 3
_NOT_ASCII = re.compile(r"[^\W\x00-\x7f]")


class Turn(NamedTuple):
    who: str
    text: str  # Without links and names.


def conversations(folders: Iterable[Path]) -> Iterator[list[Turn]]:
    """The English ones, as unbraid splits them. Most lines of an IRC log have no label."""
    for folder in folders:
        for log in read_labelled(folder):
            for thread in split(log.messages):
                if (turns := _turns(thread)) and _is_english(turns):
                    yield turns


def vocabulary(texts: Iterable[str], common_words: Iterable[str]) -> dict[str, tuple[str, int]]:
    """Each term, with its usual spelling and how often it was used."""
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for word, uses in Counter(word for text in texts for word in words(text)).items():
        for term in terms_of(word) if word.isascii() else ():
            spellings[term][word] = uses
    found = {
        term: (uses.most_common(1)[0][0], uses.total())
        for term, uses in spellings.items()
        if uses.total() >= _LEAST_USES
    }
    for word in common_words:
        for term in terms_of(word) if word.isascii() and word.isalpha() else ():
            found.setdefault(term, (word, 0))
    return found


def _turns(thread: Thread) -> list[Turn]:
    names = names_in(thread.messages)
    turns = []
    for message in filter(_is_own_words, thread.messages):
        chunks = LINK.sub(" ", message.text[:_CHARACTERS_READ]).split()
        text = " ".join(chunk for chunk in chunks if names.isdisjoint(words(chunk)[:1]))
        turns.append(Turn(message.who, text))
    return turns


def _is_own_words(message: Message) -> bool:
    # The benchmark's answers are a bot's stock replies, and the "!" lines that call them.
    return not (message.system or is_bot(message) or message.text.lstrip().startswith("!"))


def _is_english(turns: list[Turn]) -> bool:
    """A little of another language would only teach that all of its words mean the same."""
    text = " ".join(turn.text for turn in turns)
    found = [word for word in words(text) if word in filler()]
    english = sum(word in filler("en") for word in found)
    return english > 4 * (len(found) - english) + len(_NOT_ASCII.findall(text))

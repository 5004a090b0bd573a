"""What a conversation or a typed question is about, as the keys of its terms."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import lru_cache
from itertools import chain, filterfalse, islice, takewhile
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.text.memo import memoized
from unbraid.text.stems import stem, terms_of
from unbraid.text.vectors import key_of, word_vectors
from unbraid.text.words import words

MESSAGES_READ = 40  # From the question on.
_CHARACTERS_READ = 1500
# A question often follows a "hello, can anyone help?", or comes in pieces.
_MESSAGES_OF_A_QUESTION = 4
_TERMS_OF_A_FULL_QUESTION = 6
_ROOT = 5  # Letters.
LINK = re.compile(r"https?://[!-~]+")


class Subject(NamedTuple):
    question: list[int]  # Each key once.
    counts: Counter[int]  # Of the whole conversation. The question's keys come first.


def keys_in(text: str) -> list[int]:
    """The keys of a text's terms, but for those in links."""
    found = words(LINK.sub(" ", text[:_CHARACTERS_READ]))
    return list(chain.from_iterable(map(_keys_of, found)))


def subject_of(messages: Sequence[Message]) -> Subject:
    """The subject of the conversation that goes on from a question, which is `messages[0]`."""
    asked = messages[0]
    is_name = set(chain.from_iterable(map(_keys_of, names_in(messages)))).__contains__
    title, keys = keys_in(asked.topic or ""), [keys_in(message.text) for message in messages]
    question = dict.fromkeys(filterfalse(is_name, title))
    for message, its_keys in zip(messages[:_MESSAGES_OF_A_QUESTION], keys, strict=False):
        if message is asked or (
            message.who == asked.who and len(question) < _TERMS_OF_A_FULL_QUESTION
        ):
            question.update(dict.fromkeys(filterfalse(is_name, its_keys)))
    counts = Counter(dict.fromkeys(question, 0))
    counts.update(filterfalse(is_name, chain(title, *keys)))
    return Subject(list(question), counts)


def from_question(
    messages: Sequence[Message],
    question: str,
    answer: str | None = None,
    others: Set[str] = frozenset(),
) -> list[Message]:
    """What is searched: a question, what follows until one of the `others`, and the answer."""
    start = next(n for n, message in enumerate(messages) if message.id == question)
    after = messages[start + 1 : start + MESSAGES_READ]
    following = list(takewhile(lambda message: message.id not in others, after))
    late = (m for m in messages[start + 1 + len(following) :] if m.id == answer)
    return [messages[start], *following, *late]


def names_in(messages: Iterable[Message]) -> set[str]:
    """The words by which these authors are addressed."""
    return set(chain.from_iterable(map(_name_words, {message.author for message in messages})))


@memoized
def _keys_of(word: str) -> tuple[int, ...]:
    keys = tuple(map(key_of, terms_of(word)))
    if len(keys) != 1 or len(word) < _ROOT or not word.isalpha() or keys[0] in word_vectors():
        return keys
    # The word is probably not English, so the stemmer may have left an ending on it. Match its
    # other forms by prefix. One of them may be spelt like an English word, as "excursion" is for
    # "excursiones", so add that key too.
    shorter = (key_of(stem(word[:-cut])) for cut in (1, 2) if len(word) - cut > _ROOT)
    known = islice(filter(word_vectors().__contains__, shorter), 1)
    return *keys, key_of(f"{word[:_ROOT]}-"), *known


@lru_cache(maxsize=4096)
def _name_words(author: str) -> list[str]:
    # Only the first: the rest of "Ana (Kubernetes team)" may well be a subject.
    return words(author)[:1]

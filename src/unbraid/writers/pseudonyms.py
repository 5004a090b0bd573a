"""Replace people's names, as authors and in messages, and their addresses, numbers and keys."""

import base64
import hmac
import logging
import os
import re
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from unbraid.chat import Message, Person, Reaction
from unbraid.chat.bots import named_like_a_bot, relayed
from unbraid.chat.people import People
from unbraid.text.private import private_spans
from unbraid.writers.name_spellings import fold, lower, spellings, without_accents
from unbraid.writers.spool import replayable

if TYPE_CHECKING:
    from unbraid.writers.assessed import Assessed

_log = logging.getLogger(__name__)

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul put no space between a name and the next word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = f"[^\\W_{_UNSPACED}]"
# A word, or one character of an unspaced script, or an emoji.
_TOKEN = re.compile(f"{_LETTER}+|[^\\x00-\\x7f\\s]")
_ASCII_WORDS = str.maketrans(
    {chr(c): chr(c).lower() if chr(c).isalnum() else " " for c in range(128)}
)
_INSIDE_WORD = re.compile(f"(?<={_LETTER}){_LETTER}")
# "@jo", "@jo:example.org" and "@Jo Silva", but not the middle of an email address.
_HANDLE = re.compile(
    r"(?<![A-Za-z0-9_.])@(?!(?:here|channel|everyone|all|room)\b)"
    r"(\w+(?:[.-]\w+)*(?::\w+(?:[.-]\w+)+)?)((?: [^\W\da-z_][^\W\d_]+){0,2})"
)
_BEFORE_A_NAME = ("thanks", "thank you", "thx", "cheers", "hi", "hey", "hello", "ask", "ping", "cc")
_THANKS = re.compile(rf"\b(?:{'|'.join(_BEFORE_A_NAME)})[ ,]*$", re.I)
_WORDS_OF_THANKS = frozenset(words.split()[0] for words in _BEFORE_A_NAME)
_SHORTEST_TELLING_ID = 6  # A shorter one is also an ordinary number.

# Names that are more often plain words. These count as a mention only where they read as one.
_EVERYDAY = frozenset(
    """
    about admin after again all also am an and answer any anyone anything app are as at back bad
    bar bash be best better big bill boot bot box boy bug build but by can card cat change chat
    check code computer cool could data day de default del der desk desktop dev did disk do does
    done down driver el else error every everything file find fine first fix foo for free from full
    get git go good got great guest guy had haha has have he hello help her here hey hi him his
    home hope how ice idea if image in info install irc is issue it its just kernel know la laptop
    last let life like link list live ll log lol look luck mac made make man mark master max may
    maybe me more much my name need net network never new news next nice nick no nobody none not
    nothing now null of off oh ok okay old on one only open or os other our out page pc people
    please problem question re really right root run same see server she should so some someone
    something sorry ssh start still stuff sudo support sure system team test thank thanks that the
    then there they thing things think this thought time to today too try trying two under unknown
    up us use user van ve version very von want was way we web well were what when where which
    while who why will win with without work works world would wrong yeah yes you your
    """.split()  # noqa: SIM905
)
# These are capitalised anyway, so a capital does not show that a person is meant.
_PRODUCTS = frozenset(("android", "apple", "debian", "linux", "python", "ubuntu", "windows"))


def with_pseudonyms(
    messages: Iterable[Message], secret: str | bytes | None, people: People | None = None
) -> Iterator[Message]:
    """Copies of the messages, in which the same name and secret always give the same pseudonym.

    `people`, if given, must know the authors by the time that the messages end.
    """
    if people is None:
        people = People()
        messages = people.noting(messages)
    # Two passes, because people are mentioned before they first write.
    with replayable(messages) as (first_pass, second_pass):
        deque(first_pass, maxlen=0)
        yield from map(_Names(people.authors, secret).hide, second_pass)


def conversations_with_pseudonyms(
    conversations: "Iterable[Assessed]", secret: str | bytes | None, people: People
) -> "Iterator[Assessed]":
    """The same for conversations. All input is read before the first comes, so one pass does."""
    names = None
    for conversation in conversations:
        names = names or _Names(people.authors, secret)
        yield conversation.with_each(names.hide)


def hidden_label(label: str, secret: str | bytes, people: People) -> str:
    """A channel's name as the messages will have it."""
    return _names_of(people, secret).hide(Message("", channel=label)).channel


@lru_cache(maxsize=1)
def _names_of(people: People, secret: str | bytes) -> "_Names":
    """Cached for `hidden_label`, which is called for each channel. `people` must be complete."""
    return _Names(people.authors, secret)


class _Names:
    """Finds known names in text, at a cost that does not grow with their number."""

    def __init__(self, authors: set[tuple[str, Person | None]], secret: str | bytes | None) -> None:
        if not secret:
            _log.info("These pseudonyms hold for this run only. Set UNBRAID_SECRET to keep them.")
            secret = os.urandom(32)
        self._secret = secret if isinstance(secret, bytes) else secret.encode(errors="replace")
        self._pseudonyms = {author: self._pseudonym(author) for author, _ in authors if author}
        self._by_id = self._pseudonyms_by_id(authors)
        self._whole_names = {fold(name): alias for name, alias in self._pseudonyms.items()}
        self._replace_in_label = lru_cache(maxsize=4096)(self._replace)

        sure: defaultdict[str, set[str]] = defaultdict(set)
        likely: defaultdict[str, set[str]] = defaultdict(set)
        for author, person in authors:
            for name in filter(None, (author, *(person.names if person else ()))):
                for owners, forms in zip((sure, likely), spellings(name), strict=True):
                    for form in forms:
                        owners[form].add(self._pseudonym(author or name))
            if person and person.id and len(person.id) >= _SHORTEST_TELLING_ID:
                sure[without_accents(fold(person.id))].add(self._pseudonym(author or person.id))
        for word in _EVERYDAY | _PRODUCTS:  # "TheOne" does not make a name of "The".
            likely.pop(word, None)
        self._only_as_names = likely.keys() - sure.keys()
        # A first name that two people share stands for neither of them.
        self._spellings = {
            form: min(owners) if len(owners) == 1 else self._pseudonym(form)
            for form, owners in (likely | sure).items()
        }

        # For the rarest token of each spelling: how far before it the name starts, and its length.
        self._spans: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
        longer: defaultdict[str, list[str]] = defaultdict(list)
        for spelling in self._spellings:
            if token := max(_TOKEN.finditer(spelling), key=_rarity, default=None):
                self._spans[token[0]].add((token.start(), len(spelling)))
                longer[token[0]] += [spelling] * (spelling != token[0])
        self._tokens = frozenset(self._spans)
        # The tokens that are everyday words, each with the longer spellings indexed under it.
        self._everyday = {token: longer[token] for token in self._tokens if _is_everyday(token)}

    def hide(self, message: Message) -> Message:
        # Its name may be all that showed an author to be a bot, or a bridge.
        spoken_for = relayed(message)
        message.bot = message.bot or named_like_a_bot(message.author) or spoken_for is not None
        if spoken_for:
            message.text = "<{}> {}".format(*spoken_for)
        own = message.person and self._by_id.get((message.person.id, message.author))
        message.author = own or self._pseudonyms.get(message.author, "")
        # An event names people who never write, with their hosts and phone numbers.
        message.text = "(event)" if message.system else self._replace(message.text)
        message.url = None  # It leads to the original, author and all.
        message.channel = self._replace_in_label(message.channel)
        message.topic = message.topic and self._replace_in_label(message.topic)
        message.section = message.section and self._replace_in_label(message.section)
        message.id, message.thread = self._in_id(message.id), self._in_id(message.thread)
        message.parent = message.parent and self._in_id(message.parent)
        message.reply_to = message.reply_to and self._in_id(message.reply_to)
        message.person = message.channel_info = None
        if message.reactions:
            message.reactions = tuple(map(self._hide_reaction, message.reactions))
        return message

    def _pseudonyms_by_id(
        self, authors: set[tuple[str, Person | None]]
    ) -> dict[tuple[str | None, str], str]:
        """By (id, name), and by (id, "") for reactions. Two people of one name get one each."""
        known = sorted({(who.id, name) for name, who in authors if name and who and who.id})
        bearers = Counter(name for _, name in {(id, fold(name)) for id, name in known})
        by_id: dict[tuple[str | None, str], str] = {}
        for id, name in known:
            alone = bearers[fold(name)] == 1
            by_id[id, name] = by_id[id, ""] = self._pseudonym(name if alone else f"{name}\n{id}")
        return by_id

    def _hide_reaction(self, reaction: Reaction) -> Reaction:
        people = (self._by_id.get((who, "")) or self._pseudonym(who) for who in reaction.people)
        emoji = reaction.emoji  # A server's own emoji can be named after somebody.
        return Reaction(self._replace_in_label(emoji), reaction.total, tuple(people))

    def _pseudonym(self, name: str) -> str:
        digest = hmac.digest(self._secret, fold(name).encode(errors="replace"), "sha256")
        return "user-" + base64.b32encode(digest[:5]).decode().lower()

    def _in_id(self, id: str) -> str:
        """Two readers make ids that hold a name: "Chat with Ana.txt:12" and "1709632800000-ana"."""
        if id[13:14] == "-" and id[:13].isdigit() and not id[14:].isdigit():  # Mattermost
            return id[:14] + self._pseudonym(id[14:])
        file, colon, line = id.rpartition(":")
        return f"{self._replace_in_label(file)}:{line}" if colon and line.isdigit() else id

    def _replace(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        # Names first, so that an author who goes by a phone number keeps their pseudonym.
        found = [*self._mentions(text), *private_spans(text)]
        if not found:
            return text
        parts = []
        done = 0
        for start, end, stand_in in sorted(found, key=lambda span: (span[0], -span[1])):
            if start >= done:
                parts += [text[done:start], stand_in]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def _mentions(self, text: str) -> list[tuple[int, int, str]]:
        lowered = lower(text)
        folded = without_accents(lowered)
        is_ascii = text.isascii()
        tokens = folded.translate(_ASCII_WORDS).split() if is_ascii else _TOKEN.findall(folded)
        is_plain = is_ascii and "@" not in text and _WORDS_OF_THANKS.isdisjoint(tokens)
        found = []
        for token in self._tokens.intersection(tokens):
            # Most hits are everyday words that are in somebody's nick, and this rules them out.
            if (
                is_plain
                and token in self._everyday
                and not folded.startswith((f"{token}:", f"{token},"))
                and (len(token) < 2 or token in _PRODUCTS or token.title() not in text)
                and not any(map(folded.__contains__, self._everyday[token]))
            ):
                continue
            for start, end in self._spelt_from(token, folded):
                if self._means_a_person(spelling := folded[start:end], text, start, end):
                    exact = self._whole_names.get(lowered[start:end])
                    found.append((start, end, exact or self._spellings[spelling]))
        return [*found, *self._handles(text)] if "@" in text else found

    def _spelt_from(self, token: str, folded: str) -> Iterator[tuple[int, int]]:
        """The start and end of each occurrence of a spelling that is indexed under this token."""
        at = -1
        while (at := folded.find(token, at + 1)) >= 0:
            for before, length in self._spans[token]:
                start, end = at - before, at - before + length
                spelling = folded[start:end]
                is_known = spelling in self._spellings and len(spelling) == length
                if is_known and not any(_INSIDE_WORD.match(folded, edge) for edge in (start, end)):
                    yield start, end

    def _handles(self, text: str) -> Iterator[tuple[int, int, str]]:
        for handle in _HANDLE.finditer(text):
            name = handle[1]
            if without_accents(fold(name)) not in self._spellings:
                # Somebody who never writes, and perhaps a surname.
                for word in handle[2].split():
                    if _is_everyday(word.lower()) or not word.istitle():
                        break
                    name += f" {word}"
                yield handle.start(1), handle.start(1) + len(name), self._pseudonym(name)

    def _means_a_person(self, spelling: str, text: str, start: int, end: int) -> bool:
        if _is_everyday(spelling):
            return _reads_as_name(text, start, end)
        if spelling in self._only_as_names:
            return text[start:end].istitle() or _reads_as_name(text, start, end)
        return True


def _rarity(token: re.Match[str]) -> tuple[bool, int]:
    return not _is_everyday(token[0]), len(token[0])


def _is_everyday(spelling: str) -> bool:
    is_short = spelling.isascii() and len(spelling) < (5 if spelling.isdigit() else 2)
    return is_short or spelling in _EVERYDAY or spelling in _PRODUCTS


def _reads_as_name(text: str, start: int, end: int) -> bool:
    """Addressed ("will: try this", "@will", "thanks will"), or capitalised inside a sentence."""
    if start == 0:
        return text[end : end + 1] in (":", ",")
    before = text[max(start - 12, 0) : start]
    if before[-1] == "@" or (_THANKS.search(before) and not text[start:end].startswith("you")):
        return True
    word = text[start:end]
    is_capitalised = len(word) > 1 and word.istitle() and word.lower() not in _PRODUCTS
    return is_capitalised and before.rstrip(" ")[-1:] not in ".!?\n"

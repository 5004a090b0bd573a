"""Replace people's names, as authors and wherever a message mentions them."""

import base64
import hmac
import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from unbraid.chat import Message
from unbraid.writers.spool import replayable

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
_THANKS = re.compile(r"\b(?:thanks|thank you|thx|cheers|hi|hey|hello|ask|ping|cc)[ ,]*$", re.I)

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
# Of these, a capital says nothing either.
_PRODUCTS = frozenset(("android", "apple", "debian", "linux", "python", "ubuntu", "windows"))


def with_pseudonyms(messages: Iterable[Message], secret: str | bytes | None) -> Iterator[Message]:
    """Copies of the messages, in which the same name and secret always give the same pseudonym."""
    if not secret:
        _log.info("These pseudonyms hold for this run only. Set UNBRAID_SECRET to keep them.")
        secret = os.urandom(32)
    # Two passes, because people are mentioned before they first write.
    with replayable(messages) as (first_pass, second_pass):
        names = _Names({message.author for message in first_pass}, secret)
        yield from map(names.hide, second_pass)


class _Names:
    """Finds known names in text, at a cost that does not grow with their number."""

    def __init__(self, authors: set[str], secret: str | bytes) -> None:
        self._secret = secret if isinstance(secret, bytes) else secret.encode(errors="replace")
        self._pseudonyms = {author: self._pseudonym(author) for author in authors if author}
        self._replace_in_label = lru_cache(maxsize=4096)(self._replace)

        self._spellings: dict[str, str] = {}
        for author, pseudonym in self._pseudonyms.items():
            for part in _short_forms(author):
                # A first name that two people share stands for neither of them.
                is_shared = self._spellings.get(part, pseudonym) != pseudonym
                self._spellings[part] = self._pseudonym(part) if is_shared else pseudonym
        self._spellings |= {_fold(name): alias for name, alias in self._pseudonyms.items()}

        # For the first token of each spelling: how far before it the name starts, and its length.
        self._spans: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
        for spelling in self._spellings:
            if token := _TOKEN.search(spelling):
                self._spans[token[0]].add((token.start(), len(spelling)))

    def hide(self, message: Message) -> Message:
        message.author = self._pseudonyms.get(message.author, "")
        # An event names people who never write, with their hosts and phone numbers.
        message.text = "(event)" if message.system else self._replace(message.text)
        message.url = None  # It leads to the original, author and all.
        message.channel = self._replace_in_label(message.channel)
        message.topic = message.topic and self._replace_in_label(message.topic)
        message.section = message.section and self._replace_in_label(message.section)
        message.id, message.thread = self._in_id(message.id), self._in_id(message.thread)
        message.parent = message.parent and self._in_id(message.parent)
        message.reply_to = message.reply_to and self._in_id(message.reply_to)
        return message

    def _pseudonym(self, name: str) -> str:
        digest = hmac.digest(self._secret, _fold(name).encode(errors="replace"), "sha256")
        return "user-" + base64.b32encode(digest[:5]).decode().lower()

    def _in_id(self, id: str) -> str:
        """A line's id can start with its file's name, such as "Chat with Ana.txt:12"."""
        file, colon, line = id.rpartition(":")
        return f"{self._replace_in_label(file)}:{line}" if colon and line.isdigit() else id

    def _replace(self, text: str) -> str:
        if text.isascii():
            if "@" not in text and self._spans.keys().isdisjoint(
                text.translate(_ASCII_WORDS).split()
            ):
                return text
        else:
            text = unicodedata.normalize("NFC", text)
        parts = []
        done = 0
        for start, end, pseudonym in sorted(self._mentions(text), key=lambda m: (m[0], -m[1])):
            if start >= done:
                parts += [text[done:start], pseudonym]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def _mentions(self, text: str) -> Iterator[tuple[int, int, str]]:
        folded = _lower(text)
        for token in _TOKEN.finditer(folded):
            for before, length in self._spans.get(token[0], ()):
                start = token.start() - before
                end = start + length
                spelling = folded[start:end]
                if (
                    spelling in self._spellings
                    and len(spelling) == length
                    and not _INSIDE_WORD.match(folded, end)
                    and (not _is_everyday(spelling) or _reads_as_name(text, start, end))
                ):
                    yield start, end, self._spellings[spelling]
        for handle in _HANDLE.finditer(text) if "@" in text else ():
            name = handle[1]
            if _fold(name) not in self._spellings:
                # Somebody who never writes, and perhaps a surname.
                for word in handle[2].split():
                    if _is_everyday(word.lower()) or not word.istitle():
                        break
                    name += f" {word}"
                yield handle.start(1), handle.start(1) + len(name), self._pseudonym(name)


def _short_forms(author: str) -> set[str]:
    """How else people write this name: "Ana" for "Ana Silva", "ana" for "ana_" or "@ana:server"."""
    name = _fold(author)
    words = [word.strip(".,()\"'") for word in name.split()]
    stem = re.split(r"[|:#\[]", name.lstrip("@~[_"))[0].rstrip("_`^]-")
    return {
        form
        for form in (*words, stem, "".join(words))
        if len(form) > 1 and form != name and not form.isdigit()
    }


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


def _fold(name: str) -> str:
    return _lower(unicodedata.normalize("NFC", name)).strip()


def _lower(text: str) -> str:
    """Lower case of the same length, so that a position in one is a position in the other."""
    return text.replace("İ", "i").lower().replace("ς", "σ")

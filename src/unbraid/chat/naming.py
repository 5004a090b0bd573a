"""Give channels names, and messages ids, that tell them apart."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from itertools import count
from unicodedata import normalize

from unbraid.chat.message import Message

_SUFFIXES = re.compile(r"(?:~[0-9]{1,7}){1,9}$")


def distinct_names(channels: Sequence[tuple[str, str]]) -> list[str]:
    """A name for each (name, home). Two servers' `general` are `Kiln/general`, `Shed/general`."""
    wanted = Counter(name for name, _ in channels)
    uses: Counter[str] = Counter()
    names = []
    for own, home in channels:
        name = base = f"{home}/{own}" if wanted[own] > 1 and home else own
        while uses[name] or (name != own and name in wanted):
            uses[base] += 1
            name = f"{base} ({max(uses[base], 2)})"
        uses[name] += 1
        names.append(name)
    return names


def plain_name(channel: str) -> str:
    """A channel's name, normalised for comparing with what a person types."""
    return normalize("NFC", channel).casefold().removeprefix("#")


def listed(names: str | Iterable[str] | None) -> list[str]:
    """An option that takes one name, several or none, as a list."""
    return [names] if isinstance(names, str) else list(names or ())


def named(typed: Iterable[str], channels: Iterable[str]) -> list[str]:
    """The channels that a user means, who may leave out a "#" or change the case."""
    wanted = set(map(plain_name, typed))
    return [name for name in channels if plain_name(name) in wanted]


def content_id(message: Message) -> str:
    """An id for a message that has none, made from what it says."""
    said = f"{message.time}\n{message.author}\n{message.text}"
    return blake2b(said.encode(errors="replace"), digest_size=6).hexdigest()


def without_suffixes(id: str) -> str:
    """The id without whatever `unused_id` may have added. A source's own id can end alike."""
    return _SUFFIXES.sub("", id) if "~" in id else id


def unused_id(id: str, is_used: Callable[[str], bool]) -> str:
    """The id itself, or the first of `id~2`, `id~3` and so on that is free."""
    if not is_used(id):
        return id
    return next(free for number in count(2) if not is_used(free := f"{id}~{number}"))

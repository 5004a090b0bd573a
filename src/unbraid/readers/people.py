"""Authors and their reactions, as objects that messages share."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from unbraid.chat import Person, Reaction

_LOOKS = dict.fromkeys([0xFE0F, *range(0x1F3FB, 0x1F400)])  # Presentation, and skin tones.


@lru_cache(maxsize=1 << 16)
def person_of(id: Any, author: Any = None, *names: Any) -> Person | None:
    """The person with this id, whose other names are those that differ from `author`."""
    others = tuple(dict.fromkeys(str(name) for name in names if name and name != author))
    has_id = id not in (None, "")
    return Person(str(id) if has_id else None, others) if has_id or others else None


@lru_cache(maxsize=4096)
def emoji_of(name: str) -> str:
    """One spelling for `:+1:`, `thumbsup`, `+1::skin-tone-3` and 👍🏽. An unknown name stays."""
    if not name.isascii():
        return name.translate(_LOOKS) or name
    from rich.emoji import Emoji, NoEmoji

    name = name.partition("::")[0].strip(":") or name
    try:
        return str(Emoji(name.lower())).translate(_LOOKS)
    except NoEmoji:
        return name


def reactions_of(found: Iterable[tuple[Any, Any, Iterable[Any]]]) -> tuple[Reaction, ...]:
    """From (emoji or its name, count, who reacted), with an entry for each emoji."""
    by_emoji: dict[str, Reaction] = {}
    for name, count, who in found:
        emoji, people = emoji_of(str(name)), tuple(str(id) for id in who if id is not None)
        _, total, earlier = by_emoji.get(emoji) or Reaction(emoji, 0)
        total += len(people) if count is None else int(count)
        by_emoji[emoji] = Reaction(emoji, total, earlier + people)
    return tuple(reaction for reaction in by_emoji.values() if reaction.total > 0)

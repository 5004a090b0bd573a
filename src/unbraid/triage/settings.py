"""A community's own keywords, bots and team, from one TOML file."""

import math
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from unbraid.chat import Message
from unbraid.chat.bots import is_bot
from unbraid.errors import UnbraidError
from unbraid.triage.phrases import Phrases, words_of

# A weight is worth that many hours of waiting.
DEFAULT_KEYWORDS: Mapping[str, float] = {
    **dict.fromkeys(("outage", "data loss", "lost data", "emergency", "security", "hacked"), 8),
    **dict.fromkeys(("vulnerability", "breach", "is down", "are down", "went down"), 8),
    **dict.fromkeys(("urgent", "urgently", "asap", "critical", "production", "prod"), 5),
    **dict.fromkeys(("urgente", "dringend", "срочно", "至急", "緊急", "紧急", "긴급"), 5),
    **dict.fromkeys(("blocker", "blocked", "locked out", "corrupted", "won't boot"), 3),
    **dict.fromkeys(("crash", "crashes", "crashed", "crashing", "broken", "regression"), 2),
    **dict.fromkeys(("error", "fails", "failed", "failing"), 1),
    # The longest phrase wins, so these hide the keyword inside them.
    **dict.fromkeys(("not urgent", "nothing urgent", "not critical", "not a blocker"), 0),
}
_LARGEST_NUMBER = 1_000_000


@dataclass(frozen=True)
class Settings:
    """What triage needs to know about a community. `keywords` add to the built-in ones."""

    keywords: Mapping[str, float] = field(default_factory=dict)
    bots: Sequence[str] = ()
    team: Sequence[str] = ()
    default_keywords: bool = True
    points_per_hour: float | None = None  # Set, it makes waiting a straight line with no cap.
    lapse_days: float = 14.0

    def __post_init__(self) -> None:
        for name in ("bots", "team"):
            names = getattr(self, name)
            if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
                raise UnbraidError(f'"{name}" must be a list of names, such as ["ana", "bo"].')
        if not isinstance(self.default_keywords, bool):
            raise UnbraidError('"default_keywords" must be true or false.')
        if self.points_per_hour is not None:
            _check_number('"points_per_hour"', self.points_per_hour, 0)
        _check_number('"lapse_days"', self.lapse_days, 0)
        if not isinstance(self.keywords, Mapping):
            raise UnbraidError('"keywords" must be a table: [keywords], then lines like refund = 5')
        for keyword, weight in self.keywords.items():
            if keyword in ("bots", "team", "lapse_days", "points_per_hour", "default_keywords"):
                raise UnbraidError(f'"{keyword}" is under [keywords]. Move it above that line.')
            if not words_of(keyword):
                raise UnbraidError(f'the keyword "{keyword}" has no word in it.')
            _check_number(f'the weight of "{keyword}"', weight, -_LARGEST_NUMBER)

    @classmethod
    def load(cls, path: str | Path) -> "Settings":
        """Read a TOML file."""
        try:
            values = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
            known = [setting.name for setting in fields(cls)]
            if unknown := [name for name in values if name not in known]:
                raise UnbraidError(f'no setting is called "{unknown[0]}". Use {", ".join(known)}.')
            return cls(**values)
        except OSError as error:
            raise UnbraidError(f"{path}: cannot be read: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise UnbraidError(f"{path}: is not TOML in UTF-8: {error}") from error
        except UnbraidError as error:
            raise UnbraidError(f"{path}: {error}") from error

    def is_person(self, message: Message) -> bool:
        """Whether a message is neither an event nor a bot's."""
        name = _fold(message.author)
        if message.system or name in self._bots:
            return False
        return not is_bot(message) or (name in self._team and not message.bot)

    def in_team(self, author: str) -> bool:
        return _fold(author) in self._team

    def mark_bots(self, messages: Iterable[Message]) -> Iterator[Message]:
        """The same messages, with `bot` set on those of the bots named here."""
        for message in messages:
            if self._bots and _fold(message.author) in self._bots:
                message = message.copy()
                message.bot = True
            yield message

    def keywords_in(self, words: list[str]) -> dict[str, float]:
        """The keywords among a message's words, with their weights."""
        return dict(weighted for _, _, weighted in self._phrases.find(words) if weighted[1])

    @cached_property
    def _phrases(self) -> Phrases[tuple[str, float]]:
        weights = {**(DEFAULT_KEYWORDS if self.default_keywords else {}), **self.keywords}
        return Phrases({keyword: (keyword, weight) for keyword, weight in weights.items()})

    @cached_property
    def _bots(self) -> frozenset[str]:
        return frozenset(_fold(name) for name in self.bots)

    @cached_property
    def _team(self) -> frozenset[str]:
        return frozenset(_fold(name) for name in self.team)


@lru_cache(maxsize=4096)
def _fold(author: str) -> str:
    return author.strip().removeprefix("@").casefold()


def _check_number(what: str, value: Any, least: float) -> None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or math.isnan(value) or not least <= value <= _LARGEST_NUMBER:
        raise UnbraidError(f"{what} must be a number from {least:,} to {_LARGEST_NUMBER:,}.")

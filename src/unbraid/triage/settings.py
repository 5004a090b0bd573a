"""A community's own keywords, bots and team, from one TOML file."""

import math
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from unbraid.chat import Message
from unbraid.chat.bots import may_relay, named_like_a_bot, relayed
from unbraid.errors import UnbraidError
from unbraid.triage.phrases import Phrases, words_of

_LARGEST_NUMBER = 1_000_000

Speaker = tuple[str, str, str]  # Identity (as in `Message.who`), name and text.


@dataclass(frozen=True)
class Settings:
    """What triage needs to know about a community."""

    keywords: Mapping[str, float] = field(default_factory=dict)
    bots: Sequence[str] = ()
    team: Sequence[str] = ()
    # If set, priority grows linearly with the wait, with no cap.
    points_per_hour: float | None = None
    default_keywords: bool = True  # Whether the model's sense of urgency adds to `keywords`.
    lapse_days: float = 14.0
    model: str | None = None  # The path of a model that `unbraid train` adapted.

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
        if not isinstance(self.model, str | None):
            raise UnbraidError('"model" must be a path in quotes, such as "ours.model".')
        if not isinstance(self.keywords, Mapping):
            raise UnbraidError('"keywords" must be a table: [keywords], then lines like refund = 5')
        for keyword, weight in self.keywords.items():
            if keyword in _NAMES and (keyword != "model" or isinstance(weight, str)):
                raise UnbraidError(f'"{keyword}" is under [keywords]. Move it above that line.')
            if not words_of(keyword):
                raise UnbraidError(f'the keyword "{keyword}" has no word in it.')
            _check_number(f'the weight of "{keyword}"', weight, -_LARGEST_NUMBER)

    @classmethod
    def load(cls, path: str | Path) -> "Settings":
        """Read a TOML file."""
        try:
            values = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
            if unknown := [name for name in values if name not in _NAMES]:
                raise UnbraidError(f'no setting is called "{unknown[0]}". Use {", ".join(_NAMES)}.')
            if isinstance(values.get("model"), str):
                # A store keeps the settings, and may be opened from any folder.
                values["model"] = str((Path(path).parent / values["model"]).resolve())
            return cls(**values)
        except OSError as error:
            raise UnbraidError(f"{path}: cannot be read: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise UnbraidError(f"{path}: is not TOML in UTF-8: {error}") from error
        except UnbraidError as error:
            raise UnbraidError(f"{path}: {error}") from error

    def speaker(self, message: Message) -> Speaker | None:
        """The person who wrote a message. None for an event or a bot's message."""
        author = message.author
        if message.system or (self.bots and _fold(author) in self._bots):
            return None
        if message.bot or may_relay(author):
            if (found := relayed(message)) is not None:
                name, text = found
                return None if _fold(name) in self._bots else (name, name, text)
            if message.bot or (named_like_a_bot(author) and not self.in_team(author)):
                return None
        return message.who, author, message.text

    def is_person(self, message: Message) -> bool:
        return self.speaker(message) is not None

    def in_team(self, author: str) -> bool:
        return _fold(author) in self._team

    def mark_bots(self, messages: Iterable[Message]) -> Iterator[Message]:
        """The same messages, with `bot` set on those of the bots named here."""
        for message in messages:
            if self._bots and _fold(message.author) in self._bots:
                message = message.copy()
                message.bot = True
            yield message

    def keywords_in(self, text: str) -> dict[str, float]:
        """The keywords in a message, with their weights."""
        return dict(self._phrases.find(words_of(text)))

    @cached_property
    def _phrases(self) -> Phrases[tuple[str, float]]:
        return Phrases({keyword: (keyword, weight) for keyword, weight in self.keywords.items()})

    @cached_property
    def _bots(self) -> frozenset[str]:
        return frozenset(_fold(name) for name in self.bots)

    @cached_property
    def _team(self) -> frozenset[str]:
        return frozenset(_fold(name) for name in self.team)


_NAMES = [setting.name for setting in fields(Settings)]


@lru_cache(maxsize=4096)
def _fold(author: str) -> str:
    return author.strip().removeprefix("@").casefold()


def _check_number(what: str, value: Any, least: float) -> None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or math.isnan(value) or not least <= value <= _LARGEST_NUMBER:
        raise UnbraidError(f"{what} must be a number from {least:,} to {_LARGEST_NUMBER:,}.")

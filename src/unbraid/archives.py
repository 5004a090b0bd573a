"""`ask` and `faq` for any chat: a store is searched, and anything else is read and split first."""

import datetime as dt
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Unpack

from unbraid.api import only_store, stream
from unbraid.chat import Message, Time, group_threads
from unbraid.chat.identity import Visibility
from unbraid.chat.naming import listed, named
from unbraid.methods.base import Method
from unbraid.readers import Source
from unbraid.readers.options import ReadOptions
from unbraid.search import Archive, Match, Recurring, Searchable
from unbraid.store import Store
from unbraid.triage import Settings

logger = logging.getLogger(__name__)


class OpenOptions(ReadOptions, total=False):
    method: str | Method | None
    ignore_replies: bool
    settings: Settings | None
    progress: Callable[[Iterable[Message]], Iterable[Message]]


def ask(
    source: Source, question: str, *, limit: int = 5, **options: Unpack[OpenOptions]
) -> list[Match]:
    """How a question was answered before, best first. None if nothing fits.

    `options` are those of `unbraid.split`, and the triage `settings`.
    """
    with opened(source, **options) as (archive, channels):
        return archive.ask(question, limit=limit, channels=channels)


def faq(
    source: Source,
    *,
    limit: int | None = None,
    to_publish: bool = False,
    **options: Unpack[OpenOptions],
) -> list[Recurring]:
    """The questions that keep coming back, the most often asked first.

    `to_publish` leaves out private channels, unless `channels` names them or there is no other.
    `options` are as for `ask`.
    """
    with opened(source, **options) as (archive, channels):
        if to_publish and channels is None:
            channels = _not_private(archive)
        return archive.faq(channels=channels, limit=limit)


@contextmanager
def opened(
    source: Source,
    *,
    method: str | Method | None = None,
    settings: Settings | None = None,
    at: Time | None = None,
    channels: str | Iterable[str] = (),
    progress: Callable[[Iterable[Message]], Iterable[Message]] = iter,
    **options: Any,
) -> Iterator[tuple[Store | Archive, list[str] | None]]:
    """The chat, ready to search, and the full names of the `channels`, if any were chosen."""
    chosen = listed(channels)
    if path := only_store(source):
        with Store(path, read_only=True) as store:
            names = [channel.name for channel in store.channels()]
            is_as_stored = not (
                any(options.values()) or method or settings or isinstance(at, dt.time)
            )
            if is_as_stored and all(named([name], names) for name in chosen):
                yield store, named(chosen, names) if chosen else None
                return
            settings = settings or store.settings
    threads = group_threads(progress(stream(source, method, channels=chosen, **options)))
    archive = Archive(threads, settings, at)
    yield archive, list(archive.channels()) if chosen else None


def _not_private(archive: Searchable) -> list[str] | None:
    with archive.shelf() as shelf:
        channels = shelf.channels()
    kept = [name for name, each in channels.items() if each.info.visibility != Visibility.PRIVATE]
    if len(kept) == len(channels) or len(channels) == 1:
        return None
    logger.info("Private channels and direct messages are left out. --channel names one.")
    return kept

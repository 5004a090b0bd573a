"""Choose the conversation to reply to, in a store or in any chat."""

import datetime as dt
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unbraid.api import stream
from unbraid.chat import Message, Thread, Time, group_threads
from unbraid.drafting.reply import Draft, draft_reply
from unbraid.errors import UnbraidError
from unbraid.methods.base import Method
from unbraid.readers import Source
from unbraid.readers.naming import plain_name
from unbraid.store import Store, is_store
from unbraid.topics import DEFAULT_SHORT_PROMPT
from unbraid.triage import OPEN_STATES, Settings, rank

if TYPE_CHECKING:
    from unbraid.llm.client import LLM


def draft(
    source: Source,
    thread: str | None = None,
    *,
    llm: "LLM | None" = None,
    method: str | Method = "model",
    settings: Settings | None = None,
    at: Time | None = None,
    similar: int = 3,
    answers_from: str | Iterable[str] = (),
    channels: str | Iterable[str] = (),
    short_prompt: str = DEFAULT_SHORT_PROMPT,
    progress: Callable[[Iterable[Message]], Iterable[Message]] = iter,
    **options: Any,
) -> Draft | None:
    """Draft for the conversation that has the message `thread`, or else for the most urgent one.

    Earlier answers come from its own channel, and from those in `answers_from`. Returns None if
    nothing waits for an answer. `channels` and `options` are those of `unbraid.stream`.
    """
    shared, channels = _listed(answers_from), _listed(channels)
    drafting: dict[str, Any] = {
        "similar": similar,
        "answers_from": shared,
        "short_prompt": short_prompt,
    }
    if isinstance(source, str | Path) and is_store(source):
        with Store(source, read_only=True) as store:
            if _queue_holds(store, settings, at, channels, options):
                _require_channels(shared, [channel.name for channel in store.channels()])
                chosen = _from_store(store, channels[0] if channels else None, thread, at)
                return draft_reply(chosen, store, llm, **drafting) if chosen else None
            settings = settings or store.settings
    to_read = channels and channels + shared
    threads = group_threads(progress(stream(source, method, channels=to_read, **options)))
    _require_channels(shared, dict.fromkeys(t.channel for t in threads))
    asked = set(map(plain_name, channels))
    candidates = [t for t in threads if not asked or plain_name(t.channel) in asked]
    chosen = _from_threads(candidates, thread, at, settings, source)
    return draft_reply(chosen, threads, llm, settings=settings, **drafting) if chosen else None


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _require_channels(names: list[str], present: Iterable[str]) -> None:
    known = set(map(plain_name, present))
    for name in names:
        if plain_name(name) not in known:
            raise UnbraidError(f'--answers-from: no channel is called "{name}".')


def _queue_holds(
    store: Store,
    settings: Settings | None,
    at: Time | None,
    channels: list[str],
    options: dict[str, Any],
) -> bool:
    """Whether nothing asks for the store to be read or ranked otherwise than it has been."""
    if any(options.values()) or settings or isinstance(at, dt.time):
        return False
    return not channels or any(channels == [channel.name] for channel in store.channels())


def _from_store(
    store: Store, channel: str | None, id: str | None, at: Time | None
) -> Thread | None:
    if id is not None:
        having = [name for name in store.channels_with(id) if channel in (None, name)]
        return store.thread(_only_channel(having, id, store.path), id)
    head = store.queue(channel, OPEN_STATES, limit=1, at=at).conversations
    rows = [first.row for first in head if first.row and first.row.priority]
    return store.thread(rows[0].channel, rows[0].thread) if rows else None


def _from_threads(
    threads: list[Thread], id: str | None, at: Time | None, settings: Settings | None, source: Any
) -> Thread | None:
    if id is not None:
        having = {t.channel: t for t in threads if any(m.id == id for m in t.messages)}
        return having[_only_channel(list(having), id, source)]
    rows = rank(threads, at=at, settings=settings)
    if not rows or not rows[0].priority:
        return None
    return next(t for t in threads if (t.channel, t.id) == (rows[0].channel, rows[0].thread))


def _only_channel(channels: Sequence[str], id: str, source: Any) -> str:
    if len(channels) == 1:
        return channels[0]
    where = f"{source}: " if isinstance(source, str | Path) else ""
    if not channels:
        raise UnbraidError(
            f'{where}no conversation has the id "{id}". `unbraid triage` lists them.'
        )
    raise UnbraidError(
        f'{where}{len(channels)} channels have the id "{id}", such as "{channels[0]}" and '
        f'"{channels[1]}". Choose one with --channel.'
    )

"""Choose the conversation to reply to, in a store or in any chat."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unbraid.archives import opened
from unbraid.chat import Thread, Time
from unbraid.chat.naming import listed, named
from unbraid.drafting.reply import Draft, draft_reply
from unbraid.errors import UnbraidError
from unbraid.readers import Source
from unbraid.search import Archive
from unbraid.store import Store
from unbraid.topics import DEFAULT_SHORT_PROMPT
from unbraid.triage import OPEN_STATES, Row

if TYPE_CHECKING:
    from unbraid.llm.client import LLM


def draft(
    source: Source,
    thread: str | None = None,
    *,
    llm: "LLM | None" = None,
    at: Time | None = None,
    similar: int = 3,
    answers_from: str | Iterable[str] = (),
    channels: str | Iterable[str] = (),
    short_prompt: str = DEFAULT_SHORT_PROMPT,
    **options: Any,
) -> Draft | None:
    """Draft for the conversation that has the message `thread`, or else for the most urgent one.

    `channels` narrows that choice. Returns None if nothing waits for an answer. `options` are
    those of `unbraid.split`, and the triage `settings`.
    """
    shared = listed(answers_from)
    # Every channel is read, since a public one may hold the answer.
    with opened(source, at=at, **options) as (archive, _):
        with archive.shelf() as shelf:
            present = list(shelf.channels())
        _required("--answers-from", shared, present)
        within = _required("--channel", listed(channels), present) or None
        if thread is None:
            chosen = _most_urgent(archive, within, at)
        else:
            chosen = _with_message(archive, within or present, thread, source)
        if chosen is None:
            return None
        return draft_reply(
            chosen, archive, llm, similar=similar, answers_from=shared, short_prompt=short_prompt
        )


def _required(option: str, names: list[str], present: list[str]) -> list[str]:
    for name in names:
        if not named([name], present):
            raise UnbraidError(f'{option}: no channel is called "{name}".')
    return named(names, present)


def _most_urgent(
    archive: Archive | Store, within: list[str] | None, at: Time | None
) -> Thread | None:
    rows: list[Row]
    if isinstance(archive, Store):
        names: Sequence[str | None] = within or (None,)
        queues = (archive.queue(name, OPEN_STATES, limit=1, at=at) for name in names)
        rows = [first.row for queue in queues for first in queue.conversations if first.row]
    else:
        rows = [row for row in archive.rows if within is None or row.channel in within]
    first = max(rows, key=lambda row: row.priority, default=None)
    return archive.thread(first.channel, first.thread) if first and first.priority else None


def _with_message(archive: Archive | Store, within: list[str], id: str, source: Any) -> Thread:
    if isinstance(archive, Store):
        having = {name: archive.thread(name, id) for name in archive.channels_with(id)}
    else:
        having = {t.channel: t for t in archive.threads if any(m.id == id for m in t.messages)}
    return having[_only_channel([name for name in having if name in within], id, source)]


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

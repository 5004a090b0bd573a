"""An inbox for whatever a command was given: a store as it is, or exports in a temporary one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Unpack

from unbraid.api import only_store
from unbraid.chat import Message
from unbraid.chat.naming import named
from unbraid.errors import UnbraidError
from unbraid.inbox.inbox import Inbox
from unbraid.methods.base import Method
from unbraid.readers import Source, read
from unbraid.readers.options import ReadOptions
from unbraid.store import Channel
from unbraid.triage import Settings

_NAMES_LISTED = 20


@contextmanager
def inbox_of(
    source: Source,
    method: str | Method | None = None,
    *,
    settings: Settings | None = None,
    ignore_replies: bool = False,
    progress: Callable[[Iterable[Message]], Iterable[Message]] = iter,
    **options: Unpack[ReadOptions],
) -> Iterator[Inbox]:
    """A store is never changed. `options` are those of `unbraid.read`.

    All of a store's channels stay in it, so choose among them with `channels_named`.
    """
    changes_it = ignore_replies or any(options.get(name) for name in ("bots", "since", "until"))
    if path := only_store(source):
        with Inbox(path, settings=settings, create=False, read_only=True) as inbox:
            if method is None and not changes_it:
                yield inbox
                return
            settings = inbox.settings
    with Inbox(None, method, settings=settings, ignore_replies=ignore_replies) as inbox:
        inbox.load(progress(read(source, **options)))
        yield inbox


def channels_named(channels: Iterable[Channel], names: Iterable[str]) -> list[str]:
    """The labels of the channels with these names, in any case and with or without a "#"."""
    known = [channel.name for channel in channels]
    labels = []
    for name in names:
        found = named([name], known)
        if not found:
            listed = ", ".join(f'"{each}"' for each in known[:_NAMES_LISTED])
            listed += ", ..." * (len(known) > _NAMES_LISTED)
            raise UnbraidError(f'No channel is called "{name}". There are: {listed or "none"}.')
        labels += found
    return labels

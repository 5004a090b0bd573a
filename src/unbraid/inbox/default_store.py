"""The store that `serve` uses without --db. It is kept only if a person has worked in it."""

import datetime as dt
import logging
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path
from platformdirs.unix import Unix

from unbraid.chat import ChannelInfo, Message, by_channel
from unbraid.errors import UnbraidError
from unbraid.inbox import channel_match
from unbraid.inbox.spool import BLOCK, Spool
from unbraid.store import Store
from unbraid.store.messages import format_time

logger = logging.getLogger(__name__)

# The inbox that was started with no file. Format 1 gave it this name too.
_WITHOUT_FILES = "inbox-3abb7fa5d43f.db"


@contextmanager
def default_store(chat: Spool | None) -> Iterator[Path]:
    """The kept store that has some of this chat, or else a new one.

    It is in the user's data folder from the start, so a decision outlasts a crash. A store with
    no decision is removed at the end, or by the next run if this one is killed.
    """
    folder = user_data_path("unbraid", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in kept_stores():
        _remove_if_unwanted(path)
    if chat is None:
        having = [path for path in kept_stores() if path.name == _WITHOUT_FILES]
        new = folder / _WITHOUT_FILES
    else:
        having = [path for path in kept_stores() if _holds_some_of(path, chat)]
        new = folder / f"inbox-{secrets.token_hex(6)}.db"
    path = next(filter(_has_decisions, having), new)
    if path.exists():
        logger.info("Going on with your corrections in %s", path)
    else:
        logger.info(
            "Without --db, this inbox is kept only if you correct or close something in it."
        )
    try:
        with FileLock(f"{path}-serving-{secrets.token_hex(4)}", mode=0o600):
            yield path
    finally:
        _remove_if_unwanted(path)
    if path.exists():
        logger.info("Your corrections are kept in %s", path)


def kept_stores() -> list[Path]:
    """The stores kept without --db, latest first. Format 1 used the Unix folder on every system."""
    folders = {user_data_path("unbraid", appauthor=False), Unix("unbraid").user_data_path}
    paths = [path for folder in folders for path in folder.glob("inbox-*.db")]
    return sorted(paths, key=lambda path: -path.stat().st_mtime)


def forget_in_copies(authors: Sequence[str], erased: Iterable[Message]) -> None:
    """Erase people from each kept store that holds any of these messages of theirs."""
    wanted = {
        # With a date, the time and the words are enough, and a name may change.
        (format_time(m.time), m.text, None if isinstance(m.time, dt.datetime) else m.author)
        for m in erased
        if not m.system
    }
    for path in kept_stores() if wanted else ():
        try:
            if path.stat().st_size and _holds_any(path, wanted):
                with Store(path, create=False) as copy:
                    copy.forget(*authors)
                logger.info("Erased them from the kept inbox %s too.", path)
        except UnbraidError as error:
            logger.warning("The kept inbox %s may still have their messages. %s", path, error)


def _holds_any(path: Path, wanted: set[tuple[str | None, str, str | None]]) -> bool:
    with Store(path, read_only=True) as store, store.database.reading() as connection:
        query = "SELECT time, text, iif(time LIKE '____-%', NULL, author) FROM messages"
        return not wanted.isdisjoint(connection.execute(query))


def _holds_some_of(path: Path, chat: Spool) -> bool:
    with (
        suppress(UnbraidError),
        Store(path, read_only=True) as store,
        store.database.reading() as connection,
    ):
        remaining = iter(chat)
        while block := list(islice(remaining, BLOCK)):
            for name, messages in by_channel(block).items():
                info = channel_match.as_stored(messages[0].channel_info or ChannelInfo(name=name))
                same_place = channel_match.in_same_folder(connection, info)
                if same_place or channel_match.with_id(connection, info):
                    return True
                if channel_match.overlapping(connection, info._replace(id=None), messages):
                    return True
    return False


def _has_decisions(path: Path) -> bool:
    try:
        with Store(path, read_only=True) as store:
            return store.has_decisions()
    except UnbraidError:
        return path.exists() and path.stat().st_size > 0  # What cannot be read is left alone.


def _remove_if_unwanted(path: Path) -> None:
    """Remove a store that no server uses and that holds no decision."""
    for mark in path.parent.glob(f"{path.name}-serving-*"):
        try:
            FileLock(mark, blocking=False).acquire().lock.release()
        except Timeout:
            return
        mark.unlink(missing_ok=True)
    if not _has_decisions(path):
        for file in path.parent.glob(f"{path.name}*"):
            file.unlink(missing_ok=True)

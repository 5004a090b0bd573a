"""Post the replies that people have sent from the inbox, each of them once.

An attempt is noted in the store before it is made. If no answer comes, or the process dies, the
channel itself shows whether it went through: our account then has a message with those words.
"""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import SequenceMatcher

from unbraid.chat import Message, seconds
from unbraid.chat.bots import named_like_a_bot
from unbraid.chat.changes import Change
from unbraid.errors import UnbraidError
from unbraid.inbox import replies
from unbraid.inbox.replies import MAYBE_POSTED, Reply, ReplyState
from unbraid.live.health import sentence
from unbraid.live.mirror import MISSHAPEN, Mirror
from unbraid.live.service import Service, Unanswered
from unbraid.retrying import Transient, async_retrying
from unbraid.store import channels

_POLL_SECONDS = 0.1
_RETRIES = 4
_LONGEST_PAUSE = 120
_SECONDS_FOR_AN_ECHO = 3
_SECONDS_THAT_CLOCKS_DIFFER = 120
# A service rewrites links and mentions.
_LIKENESS = 0.8


class _Withdrawn(Exception):
    """The reply is no longer to be posted."""


class Sender:
    def __init__(self, service: Service, mirror: Mirror) -> None:
        self._service, self._mirror, self._database = service, mirror, mirror.database
        self._returned: dict[str, str] = {}  # The id that each reply was given, by its key.

    async def run(self) -> None:
        posting: dict[str, asyncio.Task[None]] = {}  # One at a time in each channel.
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            for channel in [name for name, task in posting.items() if task.done()]:
                posting.pop(channel).result()
            for reply, to in self._due() if self._mirror.connected_at else ():
                if reply.channel not in posting:
                    posting[reply.channel] = asyncio.create_task(self._send(reply, to))

    @contextmanager
    def recognising(self, changes: Sequence[Change]) -> Iterator[None]:
        """Find people's replies among changes that are about to be stored, and note them as sent.

        The account that posts them is a bot's, but they must count as a person's answer.
        """
        found: dict[str, str] = {}
        for message in changes:
            is_ours = isinstance(message, Message) and message.who == self._service.me
            if isinstance(message, Message) and is_ours and (reply := self._match(message, found)):
                message.bot, message.reply_to = False, message.reply_to or reply.to
                if named_like_a_bot(message.author):
                    message.author = "team"
                if reply.state is not ReplyState.SENT:
                    found[reply.key] = message.id
        yield
        for key, id in found.items():
            replies.note_sent(self._database, key, id)

    def _match(self, message: Message, taken: dict[str, str]) -> Reply | None:
        info = message.channel_info
        with self._database.reading() as connection:
            candidates = replies.select(
                connection,
                "app = ? AND source_id = ? AND (replies.id = ? OR (state != 'sent' AND tried))",
                *(self._service.app, info and info.id, message.id),
            )
        for reply in candidates:
            if message.id in (reply.id, self._returned.get(reply.key)):
                return reply
        for reply in candidates:
            is_free = reply.key not in self._returned and taken.get(reply.key) in (None, message.id)
            if is_free and _is_echo(reply, message):
                return reply
        return None

    def _due(self) -> Iterator[tuple[Reply, Message | None]]:
        mirror = self._mirror
        with self._database.reading() as connection:
            waiting = replies.select(connection, "state = 'sending' AND app = ?", self._service.app)
            for reply in waiting:
                table = channels.named(connection, reply.channel)
                # After a crash, history must first show whether the last attempt went through.
                ready = mirror.caught_up if reply.tried else mirror.channels
                if reply.state is ReplyState.SENDING and table.info.id in ready:
                    target = table.find(reply.to) if reply.to else None
                    yield reply, target.message if target else None

    async def _send(self, reply: Reply, to: Message | None) -> None:
        state = ReplyState.FAILED
        try:
            if reply.tried and not self._service.has_history:
                raise Unanswered("unbraid stopped while it was sending this")
            if to is None:
                raise UnbraidError("the message that it answers has been deleted")
            attempts = async_retrying(_RETRIES, longest_pause=_LONGEST_PAUSE)
            posted: Message = await attempts(self._attempt, reply, to)
        except _Withdrawn:
            return
        # A client that was closed under it raises RuntimeError.
        except (Unanswered, RuntimeError, *MISSHAPEN) as error:
            await asyncio.sleep(_SECONDS_FOR_AN_ECHO if self._service.has_history else 0)
            state, cause = ReplyState.UNSURE, f"{MAYBE_POSTED} The cause: {error}"
        except (Transient, UnbraidError) as error:
            cause = f"It was not posted: {error}"
        else:
            self._returned[reply.key] = posted.id
            self._mirror.put([posted], live=True)
            await self._mirror.flush()
            await asyncio.to_thread(replies.note_sent, self._database, reply.key, posted.id)
            del self._returned[reply.key]
            return
        cause = sentence(cause).rstrip(".") + "."
        await asyncio.to_thread(replies.note_failure, self._database, reply.key, state, cause)

    async def _attempt(self, reply: Reply, to: Message) -> Message:
        if not self._mirror.connected_at:
            raise Transient("the connection is lost")
        if not await asyncio.to_thread(replies.note_attempt, self._database, reply, time.time()):
            raise _Withdrawn
        try:
            return await self._service.post(to, reply.text, f"{reply.key} {reply.time}")
        except Unanswered as error:
            error.retries = 0
            raise
        except Transient:
            await asyncio.to_thread(replies.note_attempt, self._database, reply, None)
            raise


def _is_echo(reply: Reply, message: Message) -> bool:
    if not reply.tried or not message.time:
        return False
    if abs(seconds(message.time) - reply.tried) > _SECONDS_THAT_CLOCKS_DIFFER:
        return False
    sent, heard = (re.findall(r"\w+|[^\w\s\u200b]", text) for text in (reply.text, message.text))
    shared = SequenceMatcher(None, sent, heard, autojunk=False).get_matching_blocks()
    return sum(block.size for block in shared) >= _LIKENESS * len(sent)

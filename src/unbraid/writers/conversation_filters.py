"""Choose among conversations once they are split."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import filterfalse
from typing import TYPE_CHECKING

from unbraid.chat import Message
from unbraid.chat.bots import is_bot
from unbraid.errors import UnbraidError

if TYPE_CHECKING:
    from unbraid.triage import Settings
    from unbraid.writers.assessed import Assessed

# Those of `triage.State`, which `unbraid split --help` should not have to load.
STATES = ("unanswered", "waiting", "answered", "chatter", "done")


@dataclass(frozen=True, slots=True)
class Filters:
    """`states` tests the whole conversation. The sizes count what `no_bots` leaves of it."""

    states: frozenset[str] = frozenset()
    no_bots: bool = False
    min_size: int = 1
    max_size: int | None = None
    settings: "Settings | None" = None

    def __post_init__(self) -> None:
        if self.max_size is not None and self.max_size < self.min_size:
            raise UnbraidError(
                f"No conversation has at least {self.min_size} and at most {self.max_size} "
                "messages."
            )

    def conversations(self, messages: Iterable[Message]) -> "Iterator[Assessed]":
        """The chosen conversations."""
        from unbraid.writers.assessed import assessed

        for conversation in assessed(messages, self.settings):
            if self.states and conversation.state not in self.states:
                continue
            if self.no_bots:
                conversation = conversation.keeping(filterfalse(is_bot, conversation.messages))
            if conversation.messages and self._fits(len(conversation.messages)):
                yield conversation

    def messages(self, messages: Iterable[Message]) -> Iterable[Message]:
        """The chosen messages, in the order in which they came."""
        if not self.states and self.no_bots:
            messages = filterfalse(is_bot, messages)
        if self.states or self.min_size > 1 or self.max_size is not None:
            return self._in_chosen_conversations(messages)
        return messages

    def _in_chosen_conversations(self, messages: Iterable[Message]) -> Iterator[Message]:
        from unbraid.writers.spool import replayable

        with replayable(messages) as (first_pass, second_pass):
            if self.states:
                starts = (each.messages[0] for each in self.conversations(first_pass))
                chosen = {(message.channel, message.thread) for message in starts}
            else:
                sizes = Counter((message.channel, message.thread) for message in first_pass)
                chosen = {key for key, size in sizes.items() if self._fits(size)}
            kept = (each for each in second_pass if (each.channel, each.thread) in chosen)
            yield from filterfalse(is_bot, kept) if self.no_bots else kept

    def _fits(self, size: int) -> bool:
        return size >= self.min_size and (self.max_size is None or size <= self.max_size)


def parse_states(given: str | Iterable[str]) -> frozenset[str]:
    """The states in one name, several, or names with commas between them."""
    listed = [given] if isinstance(given, str) else given
    states = frozenset(name.strip().lower() for each in listed for name in each.split(","))
    for unknown in sorted(states.difference(STATES)):
        raise UnbraidError(f'There is no state "{unknown}". Choose from {", ".join(STATES)}.')
    return states

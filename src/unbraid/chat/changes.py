"""What a live source can say besides a new message. An edit is a `Message` with a known id."""

from dataclasses import dataclass

from unbraid.chat.identity import ChannelInfo, Reaction
from unbraid.chat.message import Message


@dataclass(frozen=True, slots=True)
class Deleted:
    channel: ChannelInfo
    id: str


@dataclass(frozen=True, slots=True)
class Reacted:
    """One person added a reaction to a message, or took it back."""

    channel: ChannelInfo
    id: str
    emoji: str
    who: str
    added: bool = True

    def applied_to(self, reactions: tuple[Reaction, ...]) -> tuple[Reaction, ...]:
        """The message's reactions afterwards. A repeated event changes nothing."""
        by_emoji = {reaction.emoji: reaction for reaction in reactions}
        _, total, people = by_emoji.get(self.emoji, Reaction(self.emoji, 0))
        if self.added and self.who not in people:
            total, people = total + 1, (*people, self.who)
        elif not self.added and (self.who in people or total > len(people)):
            total, people = total - 1, tuple(who for who in people if who != self.who)
        by_emoji[self.emoji] = Reaction(self.emoji, total, people)
        return tuple(reaction for reaction in by_emoji.values() if reaction.total)


@dataclass(frozen=True, slots=True)
class ChannelChanged:
    """A channel was renamed, or made private or public."""

    channel: ChannelInfo


Change = Message | Deleted | Reacted | ChannelChanged

"""Which conversation each message of a chunk is in, and the moves that the critic may make."""

from dataclasses import dataclass
from functools import cached_property

from unbraid.chat import Message
from unbraid.llm.question import Unusable
from unbraid.methods.base import Stretch

# A thread's id, or the number of a conversation that the critic made.
Conversation = str | int


@dataclass(frozen=True)
class Assignment:
    stretch: Stretch  # As the first method placed it.
    conversations: tuple[Conversation, ...]  # For each message before the stretch's stop.
    made: int = 0

    @classmethod
    def of(cls, stretch: Stretch) -> "Assignment":
        return cls(stretch, tuple(message.thread for message in stretch.messages[: stretch.stop]))

    @property
    def state(self) -> tuple[int, ...]:
        """Equal for assignments that differ only in what their conversations are called."""
        numbers: dict[Conversation, int] = {}
        return tuple(numbers.setdefault(name, len(numbers)) for name in self.conversations)

    def is_fixed(self, index: int) -> bool:
        """Whether a message was reviewed before, or is placed by the source's own links."""
        return index < self.stretch.start or self.stretch.anchors[index] is not None

    def can_change(self) -> bool:
        return any(not self.is_fixed(index) for index in range(1, self.stretch.stop))

    def move(self, index: int, target: Conversation | None) -> "Assignment":
        """Move a message, with the replies that the source ties to it. None starts anew."""
        if self.is_fixed(index):
            raise Unusable("that utterance is fixed, and cannot be moved")
        target = self.made if target is None else target
        messages, anchors = self.stretch.messages, self.stretch.anchors
        conversations = list(self.conversations)
        moved: set[int] = set()
        for later in range(index, self.stretch.stop):
            if later == index or id(anchors[later]) in moved:
                moved.add(id(messages[later]))
                conversations[later] = target
            elif anchors[later] is messages[later] and conversations[later] == target:
                raise Unusable("that conversation must begin with its present first utterance")
        return Assignment(self.stretch, tuple(conversations), self.made + 1)

    def apply_to(self, stretch: Stretch) -> None:
        """Write the result to the real messages. The assignment itself holds only copies."""
        for index in stretch.undecided():
            draft, conversation = self.stretch.messages[index], self.conversations[index]
            # Latest first. An anchor can be all that is left of a conversation before the window.
            fellows = [
                stretch.messages[earlier]
                for earlier in reversed(range(index))
                if self.conversations[earlier] == conversation
            ] or [anchor for anchor in self._older_anchors if anchor.thread == conversation]
            parent = next((fellow for fellow in fellows if fellow.id == draft.parent), None)
            kept = conversation == draft.thread and (parent or not (fellows or draft.parent))
            parent = parent or next(iter(fellows), None)
            stretch.link(index, parent, draft.confidence if kept else None)

    @cached_property
    def _older_anchors(self) -> list[Message]:
        inside = set(map(id, self.stretch.messages))
        anchors = self.stretch.anchors[self.stretch.start : self.stretch.stop]
        return [anchor for anchor in anchors if anchor and id(anchor) not in inside]

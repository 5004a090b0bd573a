"""What became of the messages that were handed to a feed."""

from dataclasses import dataclass, field

from unbraid.chat import Message
from unbraid.inbox.intake import Plan, Way
from unbraid.store.imports import Run, Span


@dataclass(slots=True)
class Receipt:
    """What became of some messages."""

    added: int = 0
    edited: int = 0
    unchanged: int = 0  # Known already, or erased earlier.
    runs: list[Run] = field(default_factory=list)  # An import's new messages,
    known: list[Span] = field(default_factory=list)  # and those that were stored already.
    import_number: int | None = None
    # These two stay empty for an import, which can be of any size.
    messages: list[Message] = field(default_factory=list)  # Each as it is stored.
    changed: list[Message] = field(default_factory=list)  # Those that moved, are new or are edited.

    def count(self, plans: list[Plan]) -> None:
        for plan in plans:
            new = len(plan.inserted) + len(plan.appended)
            self.added += new
            if plan.run.way is Way.IMPORTED:
                self.known += plan.known_spans()
            if new and plan.run.way is Way.IMPORTED:
                # They were saved in one transaction, so nothing has a number between theirs.
                numbers = [stored.number for stored in (*plan.inserted, *plan.appended)]
                self.runs.append((plan.run.channel, min(numbers), max(numbers)))
            self.edited += len(plan.edits)
            self.unchanged += len(plan.outcomes) - new - len(plan.edits)

    def list_messages(self, plans: list[Plan], moved: list[Message]) -> None:
        latest = {(message.channel, message.id): message for message in moved}
        changed = dict(latest)
        for plan in plans:
            differing = {*plan.inserted, *plan.appended, *plan.edits}
            for stored in filter(None, plan.outcomes):
                key = stored.message.channel, stored.message.id
                # A copy, because the placer's window goes on changing its own.
                self.messages.append(message := latest.get(key, stored.message).copy())
                if stored in differing:
                    changed.pop(key, None)
                    changed[key] = message
        self.changed += changed.values()

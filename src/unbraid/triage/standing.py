"""A conversation's triage state, updated one message at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from unbraid.chat import Message
from unbraid.triage.effects import take_in, take_marks
from unbraid.triage.model import BUNDLED, checksum
from unbraid.triage.ranking import is_urgent, points_of
from unbraid.triage.readings import Reading
from unbraid.triage.requests import Request
from unbraid.triage.settings import Settings


class State(StrEnum):
    UNANSWERED = "unanswered"
    WAITING = "waiting"
    ANSWERED = "answered"
    CHATTER = "chatter"
    DONE = "done"


# Stores rebuild their standings when this changes. Raise the number whenever a rule changes.
RULES = f"5-{checksum(BUNDLED)}"

OPEN_STATES = (State.UNANSWERED, State.WAITING)

_MESSAGES_AT_ONCE = 1024


@dataclass(slots=True)
class Standing:
    """A conversation so far. It holds no text and stays small, so a store can keep it."""

    people: list[str] = field(default_factory=list)
    started: float = 0.0
    last: float = 0.0
    first_reply_seconds: float | None = None
    closed: bool = False
    # The last is the current one. While `asked` is false, it is only the likeliest question.
    requests: list[Request] = field(default_factory=list)
    asked: bool = False
    # What the model needs to read the next message.
    turns: int = 0
    latest: list[str] = field(default_factory=list)
    memory: str = ""

    def __post_init__(self) -> None:
        if self.requests:  # From JSON they come as dictionaries.
            self.requests = [Request(**r) if isinstance(r, dict) else r for r in self.requests]

    @property
    def request(self) -> Request | None:
        """The most urgent that is owed a reply, or else the latest that has an answer."""
        if not self.asked:
            return None
        if len(self.requests) == 1:
            return self.requests[0]
        owed = [request for request in self.requests if request.owed_since is not None]
        if owed and not self.closed:
            return max(reversed(owed), key=lambda request: request.urgency)
        return max(self.requests, key=lambda r: (r.confidence == 1, bool(r.answer), r.asked_at))

    @property
    def state(self) -> State:
        if self.closed:
            return State.DONE
        if (request := self.request) is None:
            return State.CHATTER
        if request.owed_since is None:
            return State.ANSWERED
        return State.WAITING if len(self.people) > 1 else State.UNANSWERED

    @property
    def points(self) -> float:
        """The part of the priority that does not change with time."""
        request = self.request
        return 0.0 if self.closed or not request else points_of(request)

    @property
    def urgent(self) -> bool:
        """Whether it is worth an alert: it sounds serious, or the community's keywords say so."""
        request = self.request
        return request is not None and self.state in OPEN_STATES and is_urgent(request)

    @property
    def owed_since(self) -> float | None:
        request = self.request
        return None if self.closed or not request else request.owed_since

    @property
    def asker(self) -> str | None:
        return request.asker if (request := self.request) else None

    @property
    def question(self) -> str | None:
        return request.question if (request := self.request) else None

    @property
    def answer(self) -> str | None:
        return request.answer if (request := self.request) else None

    @property
    def answer_confidence(self) -> float:
        return request.confidence if (request := self.request) else 0.0


# A standing, the messages that follow it in its conversation, and each one's clock in seconds.
Update = tuple[Standing, Sequence[Message], Sequence[float]]


def rules(settings: Settings) -> str:
    """`RULES`, and the weights of the model that these settings name."""
    return f"{RULES}-{checksum(settings.model)}" if settings.model else RULES


def update_standings(updates: Iterable[Update], settings: Settings) -> None:
    """Bring many standings up to date. Doing so in two steps gives the same as in one."""
    for block in _blocks(updates):
        _update(block, settings)


def _blocks(updates: Iterable[Update]) -> Iterator[list[Update]]:
    """Batch the updates to the model's preferred size, with no standing twice in a batch."""
    block: dict[int, Update] = {}
    size = 0
    for update in updates:
        standing, messages, clocks = update
        for at in range(0, len(messages), _MESSAGES_AT_ONCE):
            if size >= _MESSAGES_AT_ONCE or id(standing) in block:
                yield list(block.values())
                block, size = {}, 0
            if len(messages) > _MESSAGES_AT_ONCE:
                piece = slice(at, at + _MESSAGES_AT_ONCE)
                update = standing, messages[piece], clocks[piece]
            block[id(standing)] = update
            size += len(update[1])
    if block:
        yield list(block.values())


def _update(block: list[Update], settings: Settings) -> None:
    from unbraid.triage.model import file, network
    from unbraid.triage.model.turns import take_turn, turn_features

    speakers, texts, turns, pauses, lengths = [], [], [], [], []
    for standing, messages, clocks in block:
        people, latest, before = standing.people, standing.latest, standing.turns
        last, position = standing.last, before
        for message, clock in zip(messages, clocks, strict=True):
            # A deleted message keeps its row but not its words, and is no reply.
            is_blank = position and not message.text.strip()
            speakers.append(speaker := None if is_blank else settings.speaker(message))
            if speaker:
                if not position:
                    standing.started = last = clock
                texts.append(speaker[2])
                turns.append(take_turn(speaker[0], people, latest, position))
                pauses.append(clock - last)
                position += 1
                if clock > last:
                    last = clock
        standing.last, standing.turns = last, position
        lengths.append(position - before)

    readings: Iterator[Reading] = iter(())
    if texts:
        memories = [standing.memory for standing, _, _ in block]
        features = turn_features(turns, pauses)
        readings = network.read(file.load(settings.model), texts, features, lengths, memories)
        for (standing, _, _), memory, length in zip(block, memories, lengths, strict=True):
            standing.memory = memory if length else standing.memory

    spoken = iter(speakers)
    for standing, messages, clocks in block:
        for message, clock, speaker in zip(messages, clocks, spoken, strict=False):
            if speaker:
                take_in(standing, message, speaker, clock, next(readings), settings)
            if message.reactions or message.accepted or message.solved:
                take_marks(standing, message, speaker)

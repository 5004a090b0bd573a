"""Who owes what in one conversation, worked out a message at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from unbraid.chat import Message
from unbraid.triage.acts import Act, Reading, read_message
from unbraid.triage.ranking import priority as priority
from unbraid.triage.settings import Settings


class State(StrEnum):
    UNANSWERED = "unanswered"
    WAITING = "waiting"
    ANSWERED = "answered"
    CHATTER = "chatter"
    DONE = "done"


# Stores keep standings, and work them out again when this changes. Change it with any rule or cue.
RULES = "2"

OPEN_STATES = (State.UNANSWERED, State.WAITING)
BASE_POINTS = {State.UNANSWERED: 2.0, State.WAITING: 1.0}

# Each keyword counts once and only the heaviest count, so that piling them up buys little.
_KEYWORDS_COUNTED = 3
_LEAST_POINTS = 0.1
_PEOPLE_REMEMBERED = 20
_INSISTS = (Act.QUESTION, Act.FAILURE, Act.ME_TOO)
_NO_ANSWER = (Act.GREETING, Act.ME_TOO)


@dataclass(slots=True)
class Standing:
    """A conversation so far. It holds no text and stays small, so a store can keep it."""

    people: list[str] = field(default_factory=list)
    started: float = 0.0
    last: float = 0.0
    asker: str | None = None
    question: str | None = None  # The id of the message that asked.
    answer: str | None = None  # The id of the message that best answers it.
    answer_confidence: float = 0.0  # That it is a real, useful answer.
    asker_name: str | None = None
    asked_at: float = 0.0
    first_reply_seconds: float | None = None
    owed_since: float | None = None
    pending: bool = False  # Nobody has replied since the asker last asked, so thanks are early.
    asked_back: bool = False  # The last reply was a question, so the asker's next word answers it.
    satisfied: bool = False
    closed: bool = False
    keywords: dict[str, float] = field(default_factory=dict)

    def add(self, message: Message, clock: float, settings: Settings) -> None:
        """Take in the next message, written at `clock` seconds."""
        if message.accepted:
            self.answer, self.answer_confidence = message.id, 1.0
        if not settings.is_person(message):
            return
        if self.closed and not message.closed:
            # Whoever writes after a done mark starts a new wait.
            self.owed_since, self.pending, self.satisfied = None, False, False
        self.closed, reopens = message.closed, self.closed and not message.closed
        author = message.who
        reading = read_message(message.text)
        act = reading.act
        if not self.people:
            self.started = self.last = clock
        self.last = max(clock, self.last)

        if author == self.asker:
            self._hear_asker(reading, clock)
        elif self._raises_a_question(author, reading, reopens) and not settings.in_team(
            message.author
        ):
            if self.asker is None:
                self.asked_at = clock
            self.asker, self.asker_name, self.question = author, message.author, message.id
            self.owed_since, self.pending, self.satisfied, self.keywords = clock, True, False, {}
        elif self.asker is not None and act not in _NO_ANSWER:
            self.owed_since, self.pending, self.asked_back = None, False, act is Act.QUESTION
            if self.answer is None and act is Act.STATEMENT:
                self.answer, self.answer_confidence = message.id, 0.5
            if self.first_reply_seconds is None:
                self.first_reply_seconds = max(clock - self.asked_at, 0.0)

        if author == self.asker and (found := settings.keywords_in(reading.words)):
            heaviest = sorted((self.keywords | found).items(), key=lambda item: -abs(item[1]))
            self.keywords = dict(heaviest[:_KEYWORDS_COUNTED])
        if author not in self.people and len(self.people) < _PEOPLE_REMEMBERED:
            self.people.append(author)

    @property
    def state(self) -> State:
        if self.closed:
            return State.DONE
        if self.asker is None:
            return State.CHATTER
        if self.owed_since is None:
            return State.ANSWERED
        return State.WAITING if len(self.people) > 1 else State.UNANSWERED

    @property
    def points(self) -> float:
        """The part of the priority that does not grow with time."""
        if self.state not in OPEN_STATES:
            return 0.0
        return max(BASE_POINTS[self.state] + sum(self.keywords.values()), _LEAST_POINTS)

    def _raises_a_question(self, author: str, reading: Reading, reopens: bool) -> bool:
        if reopens:
            return reading.asks
        if self.asker is not None:
            # A helper's question is part of helping, but a newcomer's after the thanks is new.
            newcomer = self.satisfied and author not in self.people
            return newcomer and reading.act in (Act.QUESTION, Act.FAILURE)
        if self.people in ([], [author]):
            return reading.asks
        # Once people are talking, "there was a bug" is only talk.
        return reading.act is Act.QUESTION or (
            reading.act is Act.FAILURE and author not in self.people
        )

    def _hear_asker(self, reading: Reading, clock: float) -> None:
        act = reading.act
        if act is Act.THANKS and self.asked_back and reading.says_more:
            act = Act.STATEMENT  # "Thanks for looking, it is an Intel card."
        if act is Act.SOLVED or (act is Act.THANKS and not self.pending):
            self.owed_since, self.pending, self.satisfied = None, False, True
        elif act in _INSISTS or act is Act.REPORT or (act is Act.STATEMENT and not self.satisfied):
            # Asking again does not restart the wait.
            self.owed_since = clock if self.owed_since is None else self.owed_since
            self.pending, self.satisfied = self.pending or act in _INSISTS, False


# A standing, the messages that follow it in its conversation, and each one's clock in seconds.
Update = tuple[Standing, Sequence[Message], Sequence[float]]


def update_standings(updates: Iterable[Update], settings: Settings) -> None:
    """Bring many standings up to date. Doing so in two steps gives the same as in one."""
    for standing, messages, clocks in updates:
        for message, clock in zip(messages, clocks, strict=True):
            standing.add(message, clock, settings)

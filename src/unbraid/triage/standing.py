"""Who owes what in one conversation, worked out a message at a time."""

from dataclasses import dataclass, field
from enum import StrEnum

from unbraid.chat import Message
from unbraid.triage.acts import Act, read_message
from unbraid.triage.settings import Settings


class State(StrEnum):
    UNANSWERED = "unanswered"
    WAITING = "waiting"
    ANSWERED = "answered"
    CHATTER = "chatter"
    DONE = "done"


# Stores keep standings, and work them out again when this changes. Change it with any rule or cue.
RULES = "1"

OPEN_STATES = (State.UNANSWERED, State.WAITING)
BASE_POINTS = {State.UNANSWERED: 2.0, State.WAITING: 1.0}

# Each keyword counts once and only the heaviest count, so that piling them up buys little.
_KEYWORDS_COUNTED = 3
_LEAST_POINTS = 0.1
_PEOPLE_REMEMBERED = 20
_ASKS = (Act.QUESTION, Act.FAILURE, Act.REPORT, Act.ME_TOO)
_NO_ANSWER = (Act.GREETING, Act.ME_TOO)


@dataclass(slots=True)
class Standing:
    """A conversation so far. It holds no text and stays small, so a store can keep it."""

    people: list[str] = field(default_factory=list)
    started: float = 0.0
    last: float = 0.0
    asker: str | None = None
    question: str | None = None  # The id of the message that asked.
    asked_at: float = 0.0
    first_reply_seconds: float | None = None
    owed_since: float | None = None
    asked_back: bool = False  # The last reply was a question, so the asker's next word answers it.
    satisfied: bool = False
    closed: bool = False
    keywords: dict[str, float] = field(default_factory=dict)

    def add(self, message: Message, clock: float, settings: Settings) -> None:
        """Take in the next message, written at `clock` seconds."""
        if not settings.is_person(message):
            return
        author = message.author
        act, words = read_message(message.text)
        if not self.people:
            self.started = self.last = clock
        self.last = max(clock, self.last)

        if author == self.asker:
            self._hear_asker(act, clock)
        elif self._raises_a_question(author, act) and not settings.in_team(author):
            if self.asker is None:
                self.asked_at = clock
            self.asker, self.question = author, message.id
            self.owed_since, self.satisfied, self.keywords = clock, False, {}
        elif self.asker is not None and act not in _NO_ANSWER:
            self.owed_since, self.asked_back = None, act is Act.QUESTION
            if self.first_reply_seconds is None:
                self.first_reply_seconds = max(clock - self.asked_at, 0.0)

        if author == self.asker and (found := settings.keywords_in(words)):
            heaviest = sorted((self.keywords | found).items(), key=lambda item: -abs(item[1]))
            self.keywords = dict(heaviest[:_KEYWORDS_COUNTED])
        if author not in self.people and len(self.people) < _PEOPLE_REMEMBERED:
            self.people.append(author)
        self.closed = message.closed
        if self.closed:
            # Whoever writes next starts a new wait.
            self.owed_since, self.satisfied = None, False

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

    def _raises_a_question(self, author: str, act: Act) -> bool:
        if self.asker is None:
            # Once people are talking, "there was a bug" is only talk.
            return act in _ASKS and (act is not Act.REPORT or self.people in ([], [author]))
        if self.closed:
            return act in _ASKS
        return self.satisfied and author not in self.people and act in (Act.QUESTION, Act.FAILURE)

    def _hear_asker(self, act: Act, clock: float) -> None:
        replied_to = self.first_reply_seconds is not None
        says_more = act in (Act.REPORT, Act.STATEMENT) and not self.satisfied
        if act is Act.SOLVED or (replied_to and act is Act.THANKS):
            self.owed_since, self.satisfied = None, True
        elif says_more or act in (Act.QUESTION, Act.FAILURE, Act.ME_TOO):
            # Asking again does not restart the wait.
            self.owed_since = clock if self.owed_since is None else self.owed_since
            self.satisfied = False

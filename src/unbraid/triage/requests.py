"""One person's request in a conversation: whether a reply is owed, and what answered it."""

from dataclasses import dataclass, field
from enum import StrEnum

from unbraid.triage.readings import Act, Reading

# Each keyword counts once and only the heaviest count, so that piling them up buys little.
_KEYWORDS_COUNTED = 3
# A doubtful answer with a low confidence serves search better than none.
_MAY_ANSWER, _MAY_BE_BEST = 0.35, 0.15
# Each later reply discounts the best answer's score by up to this share. So an equally good one
# takes over, while a weak afterthought barely counts.
_SUPERSEDED = 0.25


class Event(StrEnum):
    """What last happened to a request."""

    ASKED = "asked"
    FOLLOWED_UP = "followed up"
    REPLIED = "replied"
    ASKED_BACK = "asked back"
    CLOSED = "closed"
    MARKED = "marked"  # By a reaction, or as the source's own "solved".
    DRIFTED = "drifted"


@dataclass(slots=True)
class Request:
    asker: str
    name: str
    question: str  # The id of the message that asked.
    clear: float  # The probability that it did ask.
    asked_at: float
    owed_since: float | None = None
    chance: float = 0.0  # The probability that a reply is owed.
    event: str = Event.ASKED.value
    replied: bool = False
    urgency: int = 0
    keywords: dict[str, float] = field(default_factory=dict)
    answer: str | None = None
    best: float = 0.0  # How likely it is that no reply is better. 1 if a person marked it.
    confidence: float = 0.0  # That `answer` is a real, useful one. 1 if a person chose it.

    def owe(self, clock: float, chance: float) -> None:
        # Asking again does not restart the wait.
        if self.owed_since is None:
            self.owed_since = clock
        self.chance = round(chance, 2)
        if self.replied:
            self.event = Event.FOLLOWED_UP.value

    def settle(self, event: Event) -> None:
        if self.owed_since is not None or event is not Event.DRIFTED:
            self.event = event.value
        self.owed_since = None
        if event is Event.CLOSED or event is Event.MARKED:
            self.urgency = 0

    def count_keywords(self, found: dict[str, float]) -> None:
        heaviest = sorted((self.keywords | found).items(), key=lambda item: -abs(item[1]))
        self.keywords = dict(heaviest[:_KEYWORDS_COUNTED])

    def offer(self, id: str, reading: Reading) -> None:
        """Consider a reply as the answer."""
        may_answer = reading.answers > _MAY_ANSWER or reading.best > _MAY_BE_BEST
        if self.best == 1 or not may_answer:
            return
        self.best = round(self.best * (1 - _SUPERSEDED * reading.best), 3)
        if self.answer is None or reading.best > self.best:
            self.answer, self.best = id, round(min(reading.best, 0.99), 3)
            self.confidence = round(0.8 * max(reading.answers * reading.best, 0.01) ** 0.5, 2)

    def judge_answer(self, act: int) -> None:
        """Adjust the confidence in the answer by the asker's first message after it."""
        if self.answer is None or self.best == 1:
            return
        if act == Act.CLOSES:
            self.confidence = min(round(0.5 + self.confidence / 2, 2), 0.95)
        elif act == Act.PERSISTS:
            self.confidence = max(round(self.confidence * 0.6, 2), 0.01)
            self.best = round(self.best * 0.7, 3)

    def choose(self, id: str, confidence: float) -> None:
        if confidence >= self.confidence:
            self.answer, self.best, self.confidence = id, 1.0, confidence

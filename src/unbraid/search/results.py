"""What `ask` and `faq` give."""

from dataclasses import dataclass
from typing import Any

from unbraid.chat import Message, Time
from unbraid.triage import Row


@dataclass(frozen=True, slots=True)
class Match:
    """An answered conversation that fits a question."""

    row: Row
    score: float  # From 0 to 1.
    question: Message
    answer: Message

    @property
    def url(self) -> str | None:
        """A link to the answer, if the source has links."""
        return self.answer.url or self.question.url

    def to_dict(self) -> dict[str, Any]:
        """The row that `ask --to jsonl` prints."""
        return self.row.to_dict() | {
            "score": self.score,
            "question_text": self.question.text,
            "answer_text": self.answer.text,
            "url": self.url,
        }


@dataclass(frozen=True, slots=True)
class Recurring:
    """A question that keeps coming back."""

    question: Message
    answer: Message | None  # The best that it got, in the conversation of `question`.
    last_asked: Time | None
    threads: list[tuple[str, str]]  # The channel and id of each conversation, newest first.
    people: list[str]  # In the conversation of `question`.

    @property
    def count(self) -> int:
        return len(self.threads)

    def to_dict(self) -> dict[str, Any]:
        """The row that `faq --to jsonl` prints."""
        return {
            "question": self.question.text,
            "answer": self.answer and self.answer.text,
            "count": self.count,
            "last_asked": self.last_asked and self.last_asked.isoformat(),
            "threads": [{"channel": channel, "thread": id} for channel, id in self.threads],
            "url": (self.answer and self.answer.url) or self.question.url,
        }

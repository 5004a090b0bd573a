"""What a chat model must offer, wherever it runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

from unbraid.errors import UnbraidError
from unbraid.retrying import Transient

# "refused" is the model's own choice, and "filtered" that of a content filter in front of it.
Ending = Literal["complete", "cut off", "refused", "filtered"]


@dataclass(frozen=True, slots=True)
class Request:
    """A system turn and a user turn."""

    instructions: str
    text: str  # Chat goes here and nowhere else, each piece through `quoting.quote`.
    max_tokens: int
    # The JSON Schema of the answer: a flat object whose fields are integers or string enums.
    schema: dict[str, Any] | None = None
    temperature: float = 0


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    ending: Ending = "complete"
    # None where the model does not say.
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class PromptTooLong(UnbraidError):
    """The prompt does not fit in the model's context. A shorter one might."""


class Crowded(Transient):
    """The model's context is full, but might not be with fewer requests at once."""


class ChatModel(ABC):
    name: str  # As the user would recognise it in a message.
    parallel: int = 1  # How many requests it takes at once.

    @property
    @abstractmethod
    def identity(self) -> str:
        """Whatever decides its answers besides the request. Cached answers are filed under it."""

    @abstractmethod
    def complete(self, request: Request) -> Reply:
        """Try once. Raise `Transient` if another try may succeed, or else `UnbraidError`."""

"""What a chat model must offer, wherever it runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

from unbraid.errors import UnbraidError


@dataclass(frozen=True, slots=True)
class Request:
    """A system turn and a user turn, to be answered at temperature 0."""

    instructions: str
    text: str  # Chat goes here and nowhere else, each piece through `quoting.quote`.
    max_tokens: int
    # The JSON Schema of the answer: a flat object whose fields are integers or string enums.
    schema: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    ending: Literal["complete", "cut off", "refused"] = "complete"
    # None where the model does not say.
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class PromptTooLong(UnbraidError):
    """The prompt does not fit in the model's context. A shorter one might."""


class ChatModel(ABC):
    name: str  # As the user would recognise it in a message.
    parallel: int = 1  # How many requests it takes at once.

    @property
    @abstractmethod
    def identity(self) -> str:
        """Whatever decides its answers besides the request. Cached answers are filed under it."""

    @abstractmethod
    def complete(self, request: Request) -> Reply:
        """Answer, or raise `UnbraidError` for a fault that trying again will not mend."""

"""What a run has asked of an LLM."""

from dataclasses import dataclass


@dataclass(slots=True)
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated: bool = False  # Whether some of the tokens were not counted by the model itself.
    cached: int = 0  # Answers that came from the cache, and cost nothing.
    answered: int = 0  # Questions that got a usable answer.
    unanswered: int = 0  # Questions that got none, even when asked again.

    def __str__(self) -> str:
        about = "about " if self.estimated else ""
        line = (
            f"{self.calls:,} {'call' if self.calls == 1 else 'calls'}, "
            f"{about}{self.prompt_tokens:,} prompt tokens, "
            f"{about}{self.completion_tokens:,} completion tokens"
        )
        return f"{line}; {self.cached:,} more answered by the cache" if self.cached else line

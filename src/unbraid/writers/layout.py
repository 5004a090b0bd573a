"""Where the output is going, and how long its pieces may be."""

from dataclasses import dataclass

from unbraid.errors import UnbraidError

# About 1,000 tokens.
DEFAULT_MAX_CHARS = 4000
LEAST_MAX_CHARS = 20


@dataclass(frozen=True, slots=True)
class Layout:
    max_chars: int = DEFAULT_MAX_CHARS
    colour: bool = False
    width: int | None = None  # Of the terminal. None leaves lines as long as they are.
    download: bool = False  # A file that a person will open, as opposed to a pipe.

    def __post_init__(self) -> None:
        if self.max_chars < LEAST_MAX_CHARS:
            raise UnbraidError(f"A chunk needs room for at least {LEAST_MAX_CHARS} characters.")

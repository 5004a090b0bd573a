"""The paper's loop: one question for each message, about a window of the ones before it."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial

from unbraid.llm.client import LLM
from unbraid.llm.question import Question
from unbraid.methods.base import Stretch
from unbraid.methods.llm_method import CHUNK, LLMMethod, part_of
from unbraid.methods.model import Model
from unbraid.methods.prompts import Prompts
from unbraid.methods.prompts.chat_lines import recent_lines

WINDOW = 100


class MessageByMessage(LLMMethod):
    def __init__(
        self, llm: LLM, fallback: Model, *, prompts: Prompts | None = None, window: int = WINDOW
    ) -> None:
        super().__init__(llm, prompts)
        self.history = max(window, fallback.history)
        self._fallback = fallback
        self._window = window

    @abstractmethod
    def _question(self, stretch: Stretch, shown: range, lines: list[str]) -> Question[int]:
        """Ask about the last of the `shown` indexes.

        The answer is the index of its parent, or its own if it starts a conversation.
        """

    def place(self, stretch: Stretch) -> None:
        if self.llm.dry_run:
            # Every answer is missing, so the model ranks the whole stretch at once.
            for index, options in self._fallback.rank(stretch):
                if not self._link_by_asking(stretch, index):
                    stretch.link(index, *options[0])
            return
        for index in stretch.undecided():
            if not self._link_by_asking(stretch, index):
                # Without look-ahead, so that a live channel gets the same answer as a file.
                self._fallback.place(part_of(stretch, index, index + 1, self.history, 0))

    def _link_by_asking(self, stretch: Stretch, index: int) -> bool:
        parent: int | None = index
        if index:
            withhold = partial(self._withhold, stretch, index)
            parent = self._answer(partial(self._ask, stretch, index), if_declined=withhold)
            if parent is not None:
                stretch.notes["last accepted"] = stretch.offset + index
        if parent is not None:
            stretch.link(index, None if parent == index else stretch.messages[parent])
        return parent is not None

    def _withhold(self, stretch: Stretch, index: int) -> None:
        """Keep what a filter objects to out of later prompts, or it would block each of them.

        It is among the messages that came since the last prompt that was answered.
        """
        position = stretch.offset + index
        oldest = position - self._window
        suspects = range(max(stretch.notes.get("last accepted", -1) + 1, oldest), position + 1)
        earlier = stretch.notes.get("withheld", ())
        stretch.notes["withheld"] = {*suspects, *(p for p in earlier if p >= oldest)}

    def _ask(self, stretch: Stretch, index: int, tokens: int) -> int | None:
        first, withheld = max(index - self._window, 0), stretch.notes.get("withheld", ())
        window = [
            replace(message, text="…") if position in withheld else message
            for position, message in enumerate(
                stretch.messages[first : index + 1], stretch.offset + first
            )
        ]
        lines = recent_lines(window, tokens, keep=CHUNK)
        shown = _steadied(range(index + 1 - len(lines), index + 1), stretch.offset)
        return self.llm.ask(self._question(stretch, shown, lines[-len(shown) :]))


def _steadied(shown: range, offset: int) -> range:
    """Start a full window at a multiple of ten, so that ten prompts in a row begin alike.

    Servers read a beginning that they have seen much faster, and OpenAI charges less for it.
    """
    surplus = -(offset + shown.start) % 10
    return shown[surplus:] if len(shown) > CHUNK + 10 else shown

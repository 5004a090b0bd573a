"""What the methods that ask an LLM have in common."""

import logging
import threading
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from unbraid.llm.client import LLM
from unbraid.llm.question import Question
from unbraid.methods.base import Batch, Method, Stretch
from unbraid.methods.model import Model
from unbraid.methods.side_by_side import side_by_side
from unbraid.methods.transcript import recent_lines

logger = logging.getLogger(__name__)

CHUNK = 50  # The paper's unit of work.
WINDOW = 100


class Asking(Method):
    """Asks `llm`, about several channels at once."""

    batch_size = 20  # Small, so that results appear while a slow server works.
    _otherwise = "the bundled model decided"

    def __init__(self, llm: LLM, wording: str) -> None:
        self.llm = llm
        self.wording = wording
        self.questions = 0
        self.unanswered = 0
        self._counting = threading.Lock()

    def pipe(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        if self.llm.dry_run or self.llm.model.parallel == 1:
            return super().pipe(batches)
        placed = side_by_side(chain.from_iterable(batches), self.place, self.llm.model.parallel)
        return ([stretch] for stretch in placed)

    def finish(self) -> None:
        self.llm.require_an_answer()
        if self.unanswered:
            logger.warning(
                "The LLM gave no usable answer to %d of %d questions, so %s.",
                *(self.unanswered, self.questions, self._otherwise),
            )

    def _count(self, *, answered: bool) -> None:
        with self._counting:
            self.questions += 1
            self.unanswered += not (answered or self.llm.dry_run)


class MessageByMessage(Asking):
    """The paper's loop: one question for each message, about a window of the ones before it."""

    def __init__(
        self, llm: LLM, fallback: Model, *, wording: str = "chat", window: int = WINDOW
    ) -> None:
        super().__init__(llm, wording)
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
            parent = self.llm.within_context(partial(self._ask, stretch, index))
            self._count(answered=parent is not None)
        if parent is not None:
            stretch.link(index, None if parent == index else stretch.messages[parent])
        return parent is not None

    def _ask(self, stretch: Stretch, index: int, tokens: int) -> int | None:
        window = stretch.messages[max(index - self._window, 0) : index + 1]
        lines = recent_lines(window, tokens, keep=CHUNK)
        shown = _steadied(range(index + 1 - len(lines), index + 1), stretch.offset)
        return self.llm.ask(self._question(stretch, shown, lines[-len(shown) :]))


def part_of(stretch: Stretch, start: int, stop: int, history: int, look_ahead: int) -> Stretch:
    """The stretch that the engine would hand a method to place only these messages."""
    first, end = max(start - history, 0), stop + look_ahead
    return Stretch(
        stretch.messages[first:end],
        stretch.anchors[first:end],
        start - first,
        stop - first,
        stretch.offset + first,
        stretch.last and end >= len(stretch.messages),
        stretch.notes,
    )


def _steadied(shown: range, offset: int) -> range:
    """Start a full window at a multiple of ten, so that ten prompts in a row begin alike.

    Servers read a beginning that they have seen much faster, and OpenAI charges less for it.
    """
    surplus = -(offset + shown.start) % 10
    return shown[surplus:] if len(shown) > CHUNK + 10 else shown

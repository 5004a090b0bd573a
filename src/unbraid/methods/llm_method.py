"""What the methods that ask an LLM have in common: counting, and what to do without an answer."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from unbraid.errors import UnbraidError
from unbraid.llm.client import LLM, Declined
from unbraid.llm.question import Answer
from unbraid.llm.waiting import Cancelled, limit
from unbraid.methods.base import Batch, Method, Stretch
from unbraid.methods.parallel_channels import place_in_parallel
from unbraid.methods.prompts import Prompts, load_prompts

logger = logging.getLogger(__name__)

CHUNK = 50  # The paper's unit of work.

# Messages queue up while a live run waits. So it gets two quick retries, and then leaves a failing
# LLM alone for a time that doubles.
_LONGEST_LIVE_PAUSE = 1.5
_FIRST_REST, _LONGEST_REST = 10.0, 300.0


class LLMMethod(Method):
    """Asks `llm`, about several channels at once. With `live` set, no fault of the LLM stops it."""

    batch_size = 20  # Small, so that results appear while a slow server works.
    _otherwise = "the bundled model decided"

    def __init__(self, llm: LLM, prompts: Prompts | None) -> None:
        self.llm = llm
        self.prompts = prompts or load_prompts()
        self.questions = 0
        self.unanswered = 0
        self._lock = threading.Lock()
        self._was_declined = False
        self._rest = 0.0
        self._resting_until = 0.0

    def pipe(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        if self.llm.dry_run or self.llm.model.parallel == 1:
            return super().pipe(batches)
        stretches = chain.from_iterable(batches)
        placed = place_in_parallel(stretches, self.place, self.llm.model.parallel)
        return ([stretch] for stretch in placed)

    def finish(self) -> None:
        if not self.live:
            self.llm.require_an_answer()
        if self.unanswered:
            logger.warning(
                "The LLM gave no usable answer to %d of %d questions, so %s.",
                *(self.unanswered, self.questions, self._otherwise),
            )

    def _answer(
        self, attempt: Callable[[int], Answer | None], if_declined: Callable[[], None] | None = None
    ) -> Answer | None:
        """What `attempt` makes of the LLM's answer, or None if the method must do without."""
        answer = None
        try:
            answer = self._try_live(attempt) if self.live else self._try(attempt)
        except Declined as error:
            if not self._was_declined:
                self._was_declined = True
                logger.warning("%s Wherever that happened, %s.", error, self._otherwise)
            if if_declined:
                if_declined()
        with self._lock:
            self.questions += 1
            self.unanswered += answer is None and not self.llm.dry_run
        return answer

    def _try(self, attempt: Callable[[int], Answer | None]) -> Answer | None:
        try:
            return self.llm.within_context(attempt)
        except UnbraidError as error:
            if self.llm.has_cached_answers and not isinstance(error, Declined):
                kept = "The answers so far are in the cache, and a rerun goes on from there."
                error.args = (f"{error} {kept}",)
            raise

    def _try_live(self, attempt: Callable[[int], Answer | None]) -> Answer | None:
        if time.monotonic() < self._resting_until:
            return None
        try:
            with limit(seconds=self.llm.live_timeout, longest_pause=_LONGEST_LIVE_PAUSE):
                answer = self.llm.within_context(attempt)
        except (Declined, Cancelled):
            raise
        except UnbraidError as error:
            self._rest_after(error)
            return None
        if self._rest and answer is not None:
            self._rest = 0
            logger.info("%s answers again.", self.llm.model.name)
        return answer

    def _rest_after(self, error: UnbraidError) -> None:
        with self._lock:
            if time.monotonic() >= self._resting_until:
                self._rest = min(2 * self._rest or _FIRST_REST, _LONGEST_REST)
                self._resting_until = time.monotonic() + self._rest
                logger.warning("%s Going on without the LLM for %.0f s.", error, self._rest)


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


def with_copies(stretch: Stretch) -> Stretch:
    """The stretch with copies of the messages that are to be placed, for trying things out.

    The originals must stay unplaced, because the engine emits a message once it has a thread.
    """
    copies = {id(message): message.copy() for message in stretch.messages[stretch.start :]}
    return replace(
        stretch,
        messages=[copies.get(id(message), message) for message in stretch.messages],
        anchors=[copies.get(id(anchor), anchor) for anchor in stretch.anchors],
    )

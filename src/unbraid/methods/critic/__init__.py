"""The self-critic (section 3.1.3 of the paper): an LLM mends what another method has split."""

import threading
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from unbraid.llm.client import LLM
from unbraid.methods.base import Method, Stretch
from unbraid.methods.critic.assignment import Assignment
from unbraid.methods.critic.step import next_assignment
from unbraid.methods.llm_method import CHUNK, LLMMethod, part_of, with_copies
from unbraid.methods.prompts import Prompts

STEPS = 20


class Critic(LLMMethod):
    """Reviews each channel in chunks of 50 messages, with the chunk before as context.

    A chunk is reviewed once, when `method` has had its look-ahead for all of it. Until then a
    live channel gets the places that `method` gives.
    """

    batch_size = CHUNK
    _otherwise = "the critic ended its review there"

    def __init__(
        self, method: Method, llm: LLM, *, prompts: Prompts | None = None, steps: int = STEPS
    ) -> None:
        super().__init__(llm, prompts)
        self.method = method
        self.steps = steps
        self.history = max(method.history, CHUNK)
        # So a chunk is ready for review just when the engine settles its first message.
        self.look_ahead = CHUNK - 1 + method.look_ahead
        self._one_at_a_time = nullcontext() if isinstance(method, LLMMethod) else threading.Lock()

    def place(self, stretch: Stretch) -> None:
        self.method.live = self.live
        total = len(stretch.messages)
        first = stretch.start + -(stretch.offset + stretch.start) % CHUNK
        placed = next((i for i in range(first, total) if not stretch.messages[i].thread), total)
        open_from = placed - self.method.look_ahead
        while first < (total if stretch.last else total - self.look_ahead):
            stop = min(first + CHUNK, total)
            chunk = part_of(stretch, first, stop, self.history, self.method.look_ahead)
            draft = with_copies(chunk)
            self._place_roughly(replace(draft, start=draft.start + max(open_from - first, 0)))
            self._review(Assignment.of(draft)).apply_to(chunk)
            first = stop
        self._place_roughly(replace(stretch, start=max(first, open_from)))

    def finish(self) -> None:
        self.method.finish()
        super().finish()

    def _place_roughly(self, stretch: Stretch) -> None:
        if stretch.start < stretch.stop:
            with self._one_at_a_time:
                self.method.place(stretch)

    def _review(self, assignment: Assignment) -> Assignment:
        if not assignment.can_change():
            return assignment
        seen: set[tuple[int, ...]] = set()
        while assignment.state not in seen and len(seen) < self.steps:
            seen.add(assignment.state)
            mended = self._answer(partial(next_assignment, self.llm, assignment, self.prompts))
            assignment = mended or assignment
        return assignment

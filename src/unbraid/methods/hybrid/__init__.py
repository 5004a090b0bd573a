"""The bundled model decides what it is sure of, and an LLM chooses for the rest."""

import logging
from functools import partial

from unbraid.llm.client import LLM
from unbraid.methods.base import Stretch
from unbraid.methods.hybrid.budget import FOLLOWED_FOR, Budget, expected_followers
from unbraid.methods.hybrid.question import offered_parents, which_conversation
from unbraid.methods.llm_method import LLMMethod
from unbraid.methods.model import Model
from unbraid.methods.prompts import Prompts

logger = logging.getLogger(__name__)

SHARE = 0.25


class Hybrid(LLMMethod):
    """Sends the LLM at most `share` of each channel's messages: those where it can mend the most.

    A message is asked about once, when it has its look-ahead. Until then a live channel gets the
    model's choice.
    """

    batch_size = 128

    def __init__(
        self, llm: LLM, model: Model, *, prompts: Prompts | None = None, share: float = SHARE
    ) -> None:
        super().__init__(llm, prompts)
        self.history = model.history
        # So that a message's followers have had the model's look-ahead too.
        self.look_ahead = model.look_ahead + FOLLOWED_FOR
        self._model = model
        self._share = share

    def place(self, stretch: Stretch) -> None:
        budget = stretch.notes.setdefault("budget", Budget(self._share))
        ready = len(stretch.messages) - (0 if stretch.last else self.look_ahead)
        followers = expected_followers(self._model, stretch, min(ready, stretch.stop))
        for index, options in self._model.rank(stretch):
            chosen = None
            if index and index < ready:
                to_come = stretch.anchors[index + 1 : index + 1 + self.look_ahead].count(None)
                if budget.covers(options[0].confidence, followers[index], to_come):
                    parents = offered_parents(stretch, index, options, self.history)
                    chosen = self._answer(partial(self._ask, stretch, index, parents))
            if chosen is None:
                stretch.link(index, *options[0])
            else:
                stretch.link(index, None if chosen == index else stretch.messages[chosen])

    def finish(self) -> None:
        super().finish()
        if not self.questions:
            logger.info("The LLM was not asked: the chat is too short for its share to be a call.")

    def _ask(self, stretch: Stretch, index: int, parents: list[int], tokens: int) -> int | None:
        first = max(index - self.history, 0)
        question = which_conversation(
            self.prompts["hybrid"], stretch.messages, first, index, parents, tokens
        )
        return self.llm.ask(question)

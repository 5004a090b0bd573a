"""The bundled model decides what it is sure of, and an LLM chooses for the rest."""

import logging
from dataclasses import dataclass
from functools import partial

from unbraid.chat import Message
from unbraid.llm.client import LLM
from unbraid.methods.asking import Asking
from unbraid.methods.base import Stretch
from unbraid.methods.direct_assignment import which_conversation
from unbraid.methods.model import Model
from unbraid.methods.transcript import recent_lines

logger = logging.getLogger(__name__)

SHARE = 0.25
_CONVERSATIONS_OFFERED = 4
_LATEST_SHOWN = 3
_LEAST_DOUBT = 0.005  # Confidences have two decimals.


class Hybrid(Asking):
    """Sends the LLM at most `share` of each channel's messages: those the model is least sure of.

    A message is asked about once, when the model has had its look-ahead for it. Until then a
    live channel gets the model's choice.
    """

    batch_size = 128

    def __init__(
        self, llm: LLM, model: Model, *, wording: str = "chat", share: float = SHARE
    ) -> None:
        super().__init__(llm, wording)
        self.history = model.history
        self.look_ahead = model.look_ahead
        self._model = model
        self._share = share

    def place(self, stretch: Stretch) -> None:
        allowance = stretch.notes.setdefault("allowance", _Allowance(self._share))
        ready = len(stretch.messages) - (0 if stretch.last else self.look_ahead)
        for index, options in self._model.rank(stretch):
            best = options[0]
            chosen = None
            offered = [option.parent for option in options if option.parent]
            if 0 < index < ready and allowance.covers(best.confidence, has_choice=bool(offered)):
                ask = partial(self._ask, stretch, index, offered[:_CONVERSATIONS_OFFERED])
                chosen = self.llm.within_context(ask)
                self._count(answered=chosen is not None)
            if chosen is None:
                stretch.link(index, best.parent, best.confidence)
            else:
                stretch.link(index, None if chosen == index else stretch.messages[chosen])

    def finish(self) -> None:
        super().finish()
        if not self.questions:
            logger.info("The LLM was not asked: no message was doubtful enough for its share.")

    def _ask(self, stretch: Stretch, index: int, parents: list[Message], tokens: int) -> int | None:
        messages = stretch.messages
        members: dict[str, list[int]] = {parent.thread: [] for parent in parents}
        parent_in: dict[str, int] = {}
        for earlier in range(max(index - self.history, 0), index):
            message = messages[earlier]
            if message.thread in members:
                members[message.thread].append(earlier)
                if any(message is parent for parent in parents):
                    parent_in[message.thread] = earlier
        # How each conversation began, the line that the model links to, and how it stands now.
        shown = {i for indexes in members.values() for i in indexes[:1] + indexes[-_LATEST_SHOWN:]}
        ordered = [*sorted(shown.union(parent_in.values())), index]
        *lines, next_line = recent_lines([messages[i] for i in ordered], tokens, keep=len(ordered))
        # In order of their start, so that the order does not give the model's ranking away.
        conversations: dict[str, list[str]] = {}
        for earlier, line in zip(ordered[-1 - len(lines) : -1], lines, strict=True):
            conversations.setdefault(messages[earlier].thread, []).append(line)
        answers = [index, *(parent_in[thread] for thread in conversations)]
        return self.llm.ask(
            which_conversation(list(conversations.values()), next_line, answers, self.wording)
        )


@dataclass(slots=True)
class _Allowance:
    """Picks the least sure messages of a stream, without ever going over its share.

    Each message earns `share` of a call. Each call that is saved up halves the doubt that earns
    one, so the bar finds the level that suits the channel, and few go unspent.
    """

    share: float
    saved: float = 0.0

    def covers(self, confidence: float, *, has_choice: bool) -> bool:
        self.saved += self.share
        doubt = max(1 - confidence, _LEAST_DOUBT)
        ask = has_choice and self.saved >= 1 and doubt >= (1 - self.share) * 0.5**self.saved
        self.saved -= ask
        return ask

"""Thread detection by perplexity: a message joins the thread after which it surprises least."""

import logging
import math
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.methods.base import Method, Stretch
from unbraid.topics import check_short_prompt

if TYPE_CHECKING:
    from unbraid.methods.perplexity.open_threads import OpenThreads

RULES = ("conditional", "paper")
DEFAULT_SHORT_PROMPT = "nmf"  # The paper's, and the one that the shipped thresholds were fitted on.
DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

# In Ubuntu's training logs, 97% of replies go to one of the 8 threads last active in 30 messages.
_MOST_OPEN_THREADS = 8
_QUIET_AFTER_MESSAGES = 30
# Only a message's first tokens are scored. Scoring more did not improve accuracy.
_TOKENS_SCORED = 24

_log = logging.getLogger(__name__)


class Perplexity(Method):
    """Scores each message after every open thread. The lowest score wins, unless above `threshold`.

    With the rule "paper" the score is the perplexity of the thread with the message. With
    "conditional" it is the message's surprise after the thread less its surprise alone, in nats.
    """

    history = 100
    batch_size = 8

    def __init__(
        self,
        local_llm: str | Path | None = None,
        *,
        rule: str = "conditional",
        threshold: float | None = None,
        short_prompt: str = DEFAULT_SHORT_PROMPT,
        cached: bool = True,
    ) -> None:
        from unbraid.llm.local import LocalModel

        if rule not in RULES:
            raise UnbraidError(
                f'There is no perplexity rule "{rule}". Choose {" or ".join(RULES)}.'
            )
        if threshold is not None and math.isnan(threshold):
            raise UnbraidError("The perplexity threshold must be a number.")
        self.model = LocalModel(local_llm or DEFAULT_MODEL)
        check_short_prompt(short_prompt)
        self.rule = rule
        self._given_threshold = threshold
        self._short_prompt = short_prompt
        self._cached = cached

    @cached_property
    def threshold(self) -> float:
        """The one given, or the one fitted for this model, or else one fitted on a sample now."""
        from unbraid.methods.perplexity.fitting import best_threshold, sample_cases
        from unbraid.methods.perplexity.thresholds import find_threshold

        if self._given_threshold is not None:
            return self._given_threshold
        if (fitted := find_threshold(self.model, self.rule)) is not None:
            return fitted
        _log.info(
            "%s has no threshold yet, so one is fitted on a small built-in sample. "
            "`unbraid fit-threshold` fits a better one on your chat, and keeps it.",
            self.model.name,
        )
        return best_threshold(self.scores, sample_cases(self.history)).threshold

    @cached_property
    def threads(self) -> "OpenThreads":
        from unbraid.methods.perplexity.open_threads import OpenThreads

        return OpenThreads(self.model, self._short_prompt, cached=self._cached)

    def place(self, stretch: Stretch) -> None:
        for index in stretch.undecided():
            threshold = self.threshold
            earlier = stretch.messages[max(index - self.history, 0) : index]
            scores = self.scores(earlier, stretch.messages[index])
            parent, lowest = min(scores, key=lambda pair: pair[1], default=(None, math.inf))
            stretch.link(index, parent if lowest <= threshold else None)

    def scores(self, earlier: list[Message], message: Message) -> list[tuple[Message, float]]:
        """For each thread that is open in `earlier`: its last message, and the score after it."""
        from unbraid.llm.local_weights import explaining_memory

        threads = self._open_threads(earlier)
        if not threads:
            return []
        with explaining_memory(self.model.name):
            self.threads.forget_changed(earlier)
            if self.rule == "paper":
                readings = self.threads.read(threads, message)
                scores = [reading.perplexity for reading in readings]
            else:
                *readings, alone = self.threads.read([*threads, []], message, _TOKENS_SCORED)
                scores = [reading.surprise - alone.surprise for reading in readings]
        return [(thread[-1], score) for thread, score in zip(threads, scores, strict=True)]

    def _open_threads(self, earlier: list[Message]) -> list[list[Message]]:
        """The threads that have not gone quiet, the last active first."""
        active = dict.fromkeys(m.thread for m in reversed(earlier[-_QUIET_AFTER_MESSAGES:]))
        return [
            [message for message in earlier if message.thread == thread]
            for thread in list(active)[:_MOST_OPEN_THREADS]
        ]

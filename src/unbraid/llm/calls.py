"""Get one request through to a model: a few at a time, with retries, and within its context."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from unbraid.errors import UnbraidError
from unbraid.llm.base import ChatModel, Crowded, PromptTooLong, Reply, Request
from unbraid.llm.quoting import estimate_tokens
from unbraid.llm.waiting import POLL_SECONDS, longest_pause, pause
from unbraid.retrying import LONGEST_PAUSE, Transient, retrying

logger = logging.getLogger(__name__)

RETRIES = 10  # Their pauses add up to four minutes, which outlasts a restart or a rate limit.


class Caller:
    """Safe to share between threads."""

    def __init__(self, model: ChatModel, retries: int) -> None:
        self._model = model
        self._retries = retries
        self._most_at_once = model.parallel
        self._under_way = 0
        self._slot_freed = threading.Condition()
        self._smallest_too_long: float = math.inf

    def call(self, request: Request) -> Reply:
        size = estimate_tokens(request.instructions + request.text) + request.max_tokens
        if size >= self._smallest_too_long:
            raise self._too_long()
        try:
            return self._retry(request)
        except PromptTooLong as error:
            self._smallest_too_long = min(self._smallest_too_long, size)
            raise self._too_long() from error

    def _retry(self, request: Request) -> Reply:
        longest = min(longest_pause(), LONGEST_PAUSE)
        policy = retrying(
            self._retries, longest_pause=longest, announce=self._announce, sleep=pause
        )
        try:
            return policy(self._try, request)
        except Transient as fault:
            if isinstance(fault, Crowded) and fault.tries > RETRIES:
                # It has failed even as the only call, so it is too long.
                raise PromptTooLong from fault
            times = "once" if fault.tries == 1 else f"{fault.tries} times"
            asked = f" It asks for a pause of {fault.wait:,.0f} s." if fault.wait else ""
            raise UnbraidError(f"{self._model.name}: {fault}{asked} (Tried {times}.)") from fault

    def _try(self, request: Request) -> Reply:
        with self._slot() as allowed:
            try:
                return self._model.complete(request)
            except Crowded:
                self._make_room(max(allowed // 2, 1))
                raise

    @contextmanager
    def _slot(self) -> Iterator[int]:
        """Wait for a free slot. Yields the concurrency limit at the moment that it was granted."""
        with self._slot_freed:
            pause()
            while self._under_way >= self._most_at_once:
                self._slot_freed.wait(POLL_SECONDS)
                pause()
            self._under_way += 1
            allowed = self._most_at_once
        try:
            yield allowed
        finally:
            with self._slot_freed:
                self._under_way -= 1
                self._slot_freed.notify()

    def _make_room(self, most_at_once: int) -> None:
        with self._slot_freed:
            if most_at_once < self._most_at_once:
                self._most_at_once = most_at_once
                logger.warning(
                    "%s ran out of context with several calls at once, so it now gets %d at a "
                    "time. A larger context would be quicker (llama-server: -c).",
                    *(self._model.name, most_at_once),
                )

    def _announce(self, fault: Transient, seconds: float) -> None:
        if seconds > 3:
            logger.info("%s: %s Trying again in %.0f s.", self._model.name, fault, seconds)

    def _too_long(self) -> PromptTooLong:
        return PromptTooLong(
            f"{self._model.name}: a prompt and answer of about {self._smallest_too_long:,} tokens "
            "do not fit in the model's context. Give the server a larger context "
            "(llama-server: -c 4096), or choose another model."
        )

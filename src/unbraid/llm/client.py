"""A chat model as the rest of unbraid uses it: cached, counted, and with its answers checked."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from unbraid.errors import UnbraidError
from unbraid.llm.base import ChatModel, PromptTooLong, Reply, Request
from unbraid.llm.cache import Cache
from unbraid.llm.calls import RETRIES, Caller
from unbraid.llm.question import (
    Answer,
    Question,
    Unusable,
    fault,
    fields_of,
    schema_of,
    whole_text,
    without_thinking,
)
from unbraid.llm.quoting import estimate_tokens
from unbraid.llm.usage import Usage

logger = logging.getLogger(__name__)

# With the instructions and an answer, this fits the 4,096 tokens that Ollama often allows.
PROMPT_TOKENS = 3000
LIVE_TIMEOUT = 30.0  # The seconds that a live run waits for one question.
_FEWEST_PROMPT_TOKENS = 150
_STRUCTURED_ANSWER_TOKENS = 64
_UNANSWERED_IN_A_ROW = 20
_TEMPERATURE_FOR_ANOTHER = 0.8


class Declined(UnbraidError):
    """The model, or a content filter, will not answer about something in this prompt."""


class Written(str):
    """Text that an LLM wrote."""

    cut_off = False  # Whether it reached the limit of tokens before its end.


class LLM:
    """Safe to share between threads. In a dry run it counts what it would ask, and asks nothing."""

    def __init__(
        self,
        model: ChatModel,
        cache: Cache | None = None,
        *,
        prompt_tokens: int = PROMPT_TOKENS,
        retries: int = RETRIES,
        live_timeout: float = LIVE_TIMEOUT,
        dry_run: bool = False,
    ) -> None:
        self.model = model
        self.usage = Usage()
        self.dry_run = dry_run
        self.prompt_tokens = prompt_tokens
        self.live_timeout = live_timeout
        self._cache = cache
        self._lock = threading.Lock()
        self._caller = Caller(model, retries)
        self._shortest_announced = prompt_tokens
        self._failures: list[tuple[list[Request], str]] = []  # Since the last usable answer.

    def write(
        self, instructions: str, text: str, *, max_tokens: int = 400, again: bool = False
    ) -> Written:
        """Free text, which ends early if it reaches `max_tokens`. No text at all is an error.

        `again` asks for another text than the cached one, and caches that in its place.
        `waiting.limit` gives a call a deadline, or a way to cancel it.
        """
        temperature = _TEMPERATURE_FOR_ANOTHER if again else 0
        request = Request(instructions, text, max_tokens, temperature=temperature)
        reply = self._complete(request, fresh=again)
        if reply is None:
            return Written()
        if reply.ending in ("refused", "filtered") or not reply.text:
            self._forget([request])
            raise UnbraidError(f"{self.model.name} wrote nothing: {fault(reply)}.")
        written = Written(reply.text)
        written.cut_off = reply.ending == "cut off"
        return written

    def reason(self, instructions: str, text: str, *, max_tokens: int) -> str | None:
        """Free text that reaches its conclusion, or None if a second try does not either."""
        reasoning = self._try_twice(Request(instructions, text, max_tokens), whole_text)
        if reasoning is None and self.dry_run:
            return "abc" * _usual_length(max_tokens)  # Stands in for it in the next prompt.
        return reasoning

    def ask(self, question: Question[Answer]) -> Answer | None:
        """The answer, or None if a second try, told what was wrong, is unusable too.

        Like `reason`, it raises `Declined` if the trouble lies in what the prompt quotes.
        """
        request = Request(
            question.instructions, question.text, _STRUCTURED_ANSWER_TOKENS, schema_of(question)
        )
        answer = self._try_twice(request, lambda reply: question.read(fields_of(reply, question)))
        if answer is not None:
            with self._lock:
                self.usage.answered += 1
                self._failures.clear()
        return answer

    def within_context(self, attempt: Callable[[int], Answer]) -> Answer:
        """Call `attempt` with the tokens that its chat may take, and with fewer if need be."""
        tokens = self.prompt_tokens
        while True:
            try:
                answer = attempt(tokens)
            except PromptTooLong:
                tokens = tokens * 2 // 3
                if tokens < _FEWEST_PROMPT_TOKENS:
                    raise
            else:
                self._announce_shortening(tokens)
                return answer

    @property
    def has_cached_answers(self) -> bool:
        """Whether a rerun would go on from where this run stands."""
        return bool(self._cache and self.usage.calls)

    def require_an_answer(self) -> None:
        """At the end of a run: fail if questions were asked and none was answered."""
        with self._lock:
            if self._failures and not self.usage.answered:
                self._give_up("any question")

    def _announce_shortening(self, tokens: int) -> None:
        with self._lock:
            if tokens < self._shortest_announced:
                self._shortest_announced = tokens
                logger.warning(
                    "%s cannot take the longest prompts, so they are shortened from %s tokens of "
                    "chat to %s. Answers may be worse. Give the server a larger context.",
                    *(self.model.name, f"{self.prompt_tokens:,}", f"{tokens:,}"),
                )

    def _try_twice(self, first: Request, read: Callable[[Reply], Answer]) -> Answer | None:
        tried: list[Request] = []
        problem, refused = "", False
        for _ in range(2):
            note = f"\n\nYour last answer could not be used: {problem}. Answer again, briefly."
            tried.append(replace(first, text=first.text + note) if problem else first)
            reply = self._complete(tried[-1])
            if reply is None:
                return None
            if reply.ending == "filtered":
                raise Declined(f"{self.model.name}: {fault(reply)}.")
            try:
                return read(reply)
            except Unusable as error:
                problem, refused = str(error), reply.ending == "refused"
        with self._lock:
            self.usage.unanswered += 1
            self._failures.append((tried, problem))
            if len(self._failures) >= _UNANSWERED_IN_A_ROW:
                self._give_up(f"{len(self._failures)} questions in a row")
            if self.usage.unanswered == 1:
                logger.warning("%s left a question unanswered: %s.", self.model.name, problem)
        if refused:
            raise Declined(f"{self.model.name}: {problem}.")
        return None

    def _complete(self, request: Request, *, fresh: bool = False) -> Reply | None:
        """The model's reply, from the cache if it is there. None only in a dry run."""
        size = estimate_tokens(request.instructions + request.text)
        if self._cache and not fresh and (reply := self._cache.get(request)):
            with self._lock:
                self.usage.cached += 1
        elif self.dry_run:
            fields = len(request.schema["required"]) if request.schema else 0
            self._count(Reply(""), size, fields * 8 or _usual_length(request.max_tokens))
            return None
        else:
            reply = self._caller.call(request)
            self._count(reply, size, estimate_tokens(reply.text))
            if self._cache:
                self._cache.put(request, reply)
        return replace(reply, text=without_thinking(reply.text))

    def _count(self, reply: Reply, prompt_estimate: int, completion_estimate: int) -> None:
        with self._lock:
            self.usage.calls += 1
            if reply.prompt_tokens is None or reply.completion_tokens is None:
                self.usage.estimated = True
                self.usage.prompt_tokens += prompt_estimate
                self.usage.completion_tokens += completion_estimate
            else:
                self.usage.prompt_tokens += reply.prompt_tokens
                self.usage.completion_tokens += reply.completion_tokens

    def _give_up(self, which: str) -> NoReturn:
        failures, self._failures = self._failures, []
        # Drop the bad answers from the cache, or a rerun would replay them after the server is
        # fixed.
        self._forget([request for requests, _ in failures for request in requests])
        raise UnbraidError(
            f"{self.model.name} gave no usable answer to {which}. The last time, "
            f"{failures[-1][1]}. Check that the server supports JSON Schema answers, try a larger "
            "model, or add --reasoning-model if this one thinks before it answers."
        )

    def _forget(self, requests: list[Request]) -> None:
        if self._cache and not self.dry_run:
            self._cache.drop(requests)


def _usual_length(max_tokens: int) -> int:
    """A dry run's guess at the tokens of a free answer."""
    return max_tokens // 2

"""What the model has read of each open thread, so that it reads only what is new."""

import math
from dataclasses import dataclass, field
from operator import attrgetter

from unbraid.chat import Message
from unbraid.llm.local import LocalModel
from unbraid.llm.local_scoring import Context, Scorer
from unbraid.llm.local_transcript import Transcript
from unbraid.topics import MESSAGES_READ, topic_words

# Shortening changes a prompt's start, so all of it must be read again. Letting it grow from
# 4 messages to 8 in between spreads that cost.
_MESSAGES_IN_A_LONG_THREAD = 8
_MESSAGES_KEPT = 4
_THREADS_REMEMBERED = 24

_content = attrgetter("id", "author", "text", "thread")


@dataclass(frozen=True, slots=True)
class Reading:
    """A message's scores after one thread."""

    surprise: float  # Minus the log probability of the message.
    perplexity: float  # Of the thread and the message together.


@dataclass(slots=True)
class _Prompt:
    context: Context
    first: list[Message] = field(default_factory=list)  # The topic words come from these.
    shown: list[Message] = field(default_factory=list)  # The last messages, which it holds.


class OpenThreads:
    """A prompt and its key-value cache for each recently active thread."""

    def __init__(self, model: LocalModel, short_prompt: str, *, cached: bool = True) -> None:
        self._short_prompt = short_prompt
        self._transcript = Transcript(model)
        self.scorer = Scorer(model.network, self._transcript.heading, cached=cached)
        self._prompts: dict[tuple[str, str], _Prompt] = {}
        self._last_batch: list[Context] = []

    def forget_changed(self, earlier: list[Message]) -> None:
        """Drop each prompt that holds a message which has since been edited or moved."""
        now = {(message.channel, message.id): _content(message) for message in earlier}
        self._prompts = {
            key: prompt
            for key, prompt in self._prompts.items()
            if all(now.get((m.channel, m.id)) in (None, _content(m)) for m in prompt.shown)
        }

    def read(
        self, threads: list[list[Message]], message: Message, most_tokens: int | None = None
    ) -> list[Reading]:
        """Read a message's first tokens after each thread. An empty thread gives no context."""
        before = [self._context(thread) if thread else self.scorer.start for thread in threads]
        tokens = self._transcript.message(message)[:most_tokens]
        self._last_batch = self.scorer.extend(before, tokens)
        heading = len(self.scorer.start.tokens)
        return [
            Reading(
                old.log_probability - new.log_probability,
                math.exp(-new.log_probability / (len(new.tokens) - heading)),
            )
            for old, new in zip(before, self._last_batch, strict=True)
        ]

    def _context(self, thread: list[Message]) -> Context:
        """The thread's prompt, brought up to its last message."""
        key = (thread[-1].channel, thread[-1].thread)
        prompt = self._prompts.pop(key, None)
        known = _messages_known(prompt.shown, thread) if prompt else 0
        if prompt is None or not known:
            prompt = _Prompt(self.scorer.start)
        if unread := thread[known:]:
            self._add(prompt, [message.copy() for message in unread])
        self._prompts[key] = prompt
        if len(self._prompts) > _THREADS_REMEMBERED:
            del self._prompts[next(iter(self._prompts))]
        return prompt.context

    def _add(self, prompt: _Prompt, messages: list[Message]) -> None:
        prompt.first += messages[: MESSAGES_READ - len(prompt.first)]
        prompt.shown += messages
        tokens = [token for message in messages for token in self._transcript.message(message)]
        room = self._transcript.longest - self._transcript.longest_line
        is_long = self._short_prompt != "none" and len(prompt.shown) > _MESSAGES_IN_A_LONG_THREAD
        if is_long or len(prompt.context.tokens) + len(tokens) > room:
            prompt.context, tokens = self.scorer.start, self._shorten(prompt)
        prompt.context = self._extend(prompt.context, tokens)

    def _shorten(self, prompt: _Prompt) -> list[int]:
        """The topic words and the last messages, in at most half of the model's context."""
        words = topic_words(prompt.first, self._short_prompt)
        topic = self._transcript.line(f"Topic: {', '.join(words)}") if words else []
        last = prompt.shown if self._short_prompt == "none" else prompt.shown[-_MESSAGES_KEPT:]
        lines = [self._transcript.message(message) for message in last]
        while len(topic) + sum(map(len, lines)) > self._transcript.longest // 2:
            del lines[0]
        prompt.shown = last[-len(lines) :]
        return topic + [token for line in lines for token in line]

    def _extend(self, context: Context, tokens: list[int]) -> Context:
        """Append tokens, reusing the cache from when the message was scored after this thread."""
        wanted = (*context.tokens, *tokens)
        for tried in self._last_batch:
            length = len(tried.tokens)
            if length > len(context.tokens) and tried.tokens == wanted[:length]:
                context = tried
        if rest := wanted[len(context.tokens) :]:
            [context] = self.scorer.extend([context], rest)
        return context.compact()


def _messages_known(shown: list[Message], thread: list[Message]) -> int:
    """How many of the thread's messages a prompt covers: 0 unless it ends as they do."""
    for count in range(len(thread), 0, -1):
        overlap = zip(reversed(shown), reversed(thread[:count]), strict=False)
        if all(_content(old) == _content(new) for old, new in overlap):
            return count
    return 0

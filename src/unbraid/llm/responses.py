"""What a chat server's HTTP response means. Servers that copy OpenAI's API differ most here."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from unbraid.llm.base import Ending, Reply
from unbraid.retrying import Transient, retry_after

_PAST_THE_CONTEXT = re.compile(
    r"context.(length|size|window)"  # OpenAI, llama-server, LM Studio
    r"|(prompt|input) is too long"  # Anthropic, Bedrock
    r"|maximum model length|max_model_len"  # vLLM
    r"|input token count.*exceeds"  # Gemini
    r"|`inputs` (tokens|must have less)",  # Text Generation Inference
    re.I,
)
# Azure's two codes, then OpenAI's, Alibaba's, and Gemini's own finish reasons.
_FILTERED = re.compile(
    r"content_filter|ResponsibleAIPolicyViolation|content_policy_violation|invalid_prompt"
    r"|data_inspection_failed|^(SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII)$"
)
_RETRY_DELAY = re.compile(r"retryDelay\W+([0-9]+(?:\.[0-9]+)?)s")


@dataclass(frozen=True, slots=True)
class Failure:
    """An error that a server sent."""

    status: int
    message: str
    codes: str  # Its code, its type and the parameter that it blames.
    wait: float | None  # The seconds that it asks the client to wait.

    @property
    def is_filter(self) -> bool:
        return self.status < 500 and bool(_FILTERED.search(self.codes))

    @property
    def is_past_the_context(self) -> bool:
        return self.status == 413 or (self.status != 429 and self.mentions(_PAST_THE_CONTEXT))

    @property
    def is_crowding(self) -> bool:
        """llama-server's slots share one context, and all fail if together they fill it."""
        return self.status == 500 and "Context size has been exceeded" in self.message

    def mentions(self, pattern: str | re.Pattern[str]) -> bool:
        return bool(re.search(pattern, f"{self.codes} {self.message}"))


def parse(text: str) -> Any:
    """The body's JSON, or None. Gemini wraps an error in a list."""
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return body[0] if isinstance(body, list) and body else body


def failure_in(status: int, headers: Mapping[str, str], text: str) -> Failure | None:
    body = parse(text)
    error = _get(body, "error") or body
    if status < 300:
        if not _get(body, "error") or _get(body, "choices"):
            return None
        # A gateway such as OpenRouter has sent its 200 before the model behind it fails.
        code = _get(error, "code")
        status = code if type(code) is int and 400 <= code < 600 else 502
    message = _get(error, "message") or _get(error, "detail") or error or text or "no reason given"
    codes = [_get(error, name) for name in ("code", "type", "param")]
    codes.append(_get(error, "innererror", "code"))
    delay = _RETRY_DELAY.search(text)  # Gemini's stands in the body.
    wait = retry_after(headers) or (float(delay[1]) if delay else None)
    return Failure(status, str(message), " ".join(str(code) for code in codes if code), wait)


def reply_in(text: str) -> Reply:
    body = parse(text)
    choice = _get(body, "choices", 0)
    if not isinstance(choice, dict) or not choice.keys() & {"message", "finish_reason"}:
        raise Transient(
            "the server's answer is not a chat completion. Check --base-url.", retries=1
        )
    counts = [_get(body, "usage", f"{part}_tokens") for part in ("prompt", "completion")]
    return Reply(
        _text_of(_get(choice, "message", "content")).encode(errors="replace").decode(),
        _ending_of(choice),
        *(count if type(count) is int else None for count in counts),
    )


def _ending_of(choice: dict[str, Any]) -> Ending:
    reason = str(choice.get("finish_reason"))
    if reason == "length":
        return "cut off"
    # Gemini leaves the message out, whatever reason it gives.
    if _FILTERED.search(reason) or not choice.get("message"):
        return "filtered"
    return "refused" if _get(choice, "message", "refusal") else "complete"


def _text_of(content: Any) -> str:
    if isinstance(content, list):  # Mistral's reasoning models send their thinking as a part.
        return "".join(_text_of(_get(part, "text")) for part in content)
    return content if isinstance(content, str) else ""


def _get(value: Any, *path: str | int) -> Any:
    """What stands at a path in JSON of unknown shape, or None."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value

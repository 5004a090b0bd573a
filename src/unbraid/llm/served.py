"""A chat model on OpenAI or a compatible server, such as llama.cpp, vLLM or Ollama."""

import json
import logging
import threading
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from unbraid.errors import UnbraidError
from unbraid.llm.address import Address
from unbraid.llm.base import ChatModel, Crowded, PromptTooLong, Reply, Request
from unbraid.llm.question import without_thinking
from unbraid.llm.quoting import estimate_tokens
from unbraid.llm.responses import Failure, failure_in, reply_in
from unbraid.llm.truncation import TruncationDetector
from unbraid.llm.waiting import run_within
from unbraid.retrying import Transient

if TYPE_CHECKING:
    import httpx2

logger = logging.getLogger(__name__)

# Ollama knows only the old name, OpenAI's reasoning models only the new, and Azure refuses both
# together. So one is sent: the first that the server has not rejected.
_LIMITS = ("max_tokens", "max_completion_tokens")
_SAMPLING = ("temperature", *_LIMITS)
_TOKENS_FOR_THINKING = 4096
_SECONDS_TO_CONNECT = 10


class ServedModel(ChatModel):
    """It learns from the server's answers which fields to leave out, and whether it thinks."""

    def __init__(
        self, model: str, address: Address, *, parallel: int, timeout: float, reasoning: bool
    ) -> None:
        self.name = f"{model} at {address.url}"
        self.parallel = parallel
        self._model = model
        self._address = address
        self._timeout = timeout
        self._reasoning = reasoning
        self._left_out = set(_SAMPLING if reasoning else ["max_tokens"] * address.is_openai)
        self._thinking_tokens = 0
        self._reached = False
        self._truncation = TruncationDetector()
        self._warned_of_cutting = False
        self._lock = threading.Lock()

    @property
    def identity(self) -> str:
        return f"{self.name}, reasoning" if self._reasoning else self.name

    def complete(self, request: Request) -> Reply:
        thinking_tokens = self._thinking_tokens
        body = self._body(request, thinking_tokens)
        response = self._post(body)
        if failure := failure_in(response.status_code, response.headers, response.text):
            if failure.is_filter:
                return Reply("", "filtered", 0, 0)
            if self._leave_out_rejected(body, failure):
                return self.complete(request)
            raise self._explain(failure)
        reply = reply_in(response.text)
        self._check_all_was_read(request, reply)
        only_thought = reply.ending == "cut off" and not without_thinking(reply.text)
        if only_thought and not thinking_tokens and body.keys() & _LIMITS:
            if not self._thinking_tokens:
                logger.info("%s thinks before it answers, so it gets more tokens.", self.name)
            self._thinking_tokens = _TOKENS_FOR_THINKING
            return self.complete(request)
        return reply

    def _body(self, request: Request, thinking_tokens: int) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": request.instructions},
                {"role": "user", "content": request.text},
            ],
            "temperature": request.temperature,
            "store": False,
        }
        if limit := next((name for name in _LIMITS if name not in self._left_out), None):
            body[limit] = request.max_tokens + thinking_tokens
        if request.schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": request.schema},
            }
        return {name: value for name, value in body.items() if name not in self._left_out}

    def _post(self, body: dict[str, Any]) -> "httpx2.Response":
        import httpx2

        with self._lock:
            client = self._client
        url = f"{self._address.url}/chat/completions"
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            response = run_within(self._timeout, partial(client.post, url, content=content))
        except (TimeoutError, httpx2.ReadTimeout) as error:
            raise Transient(
                f"no answer in {self._timeout:g} s. A slow server needs a longer --llm-timeout.",
                retries=2,  # Each of these may be paid for.
            ) from error
        except httpx2.RequestError as error:
            raise Transient(
                f"cannot be reached: {self._said(error)}. Is the server running?",
                # One that has never answered is more likely misnamed than restarting.
                retries=None if self._reached else 3,
            ) from error
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise UnbraidError(f"{self.name}: that is no valid address ({error}).") from error
        self._reached = True
        return response

    def _leave_out_rejected(self, body: dict[str, Any], failure: Failure) -> bool:
        if failure.status not in (400, 422) or failure.is_past_the_context:
            return False
        for name in (*_SAMPLING, "store"):
            if name in body and failure.mentions(rf"\b{name}\b"):
                if name not in self._left_out:
                    logger.info('%s does not take "%s", so it is left out.', self.name, name)
                # A model with a fixed temperature reasons, and would spend a short limit on that.
                self._left_out.update(_SAMPLING if name == "temperature" else [name])
                return True
        return False

    def _explain(self, failure: Failure) -> Exception:
        status = failure.status
        said = f"HTTP {status}: {self._said(failure.message)}"
        if failure.is_crowding:
            return Crowded(f"the server's context is full ({said}).")
        if failure.is_past_the_context:
            return PromptTooLong(said)
        if status == 402 or "insufficient_quota" in failure.codes:
            cause = f"the account's quota is used up ({said}). Add credit, then run this again."
        elif status in (408, 409, 429) or status >= 500:
            state = "limits the rate" if status == 429 else "failed"
            return Transient(f"the server {state} ({said}).", wait=failure.wait)
        elif status in (401, 403):
            state = "refused the API key" if self._address.key else "wants an API key"
            cause = f"the server {state} ({said}). Set {self._address.key_variable}."
        elif status == 404:
            cause = f"not found ({said}). Check --llm, and --base-url, which often ends in /v1."
        elif status < 400:
            cause = (
                f"the server redirects (HTTP {status}), and chat goes only where you send it. "
                "Give the final address with --base-url."
            )
        else:
            cause = f"the server refused the request ({said})."
        return UnbraidError(f"{self.name}: {cause}")

    def _said(self, words: object) -> str:
        """A server's words, short and without the key, which some repeat."""
        text = str(words).replace(self._address.key, "…") if self._address.key else str(words)
        return " ".join(text.split())[:300].rstrip(".")

    def _check_all_was_read(self, request: Request, reply: Reply) -> None:
        sent, read = estimate_tokens(request.instructions + request.text), reply.prompt_tokens
        if self._address.is_openai or not read:
            return
        with self._lock:
            cut = self._truncation.was_cut(sent, read)
            # A low count is no proof of cutting: some servers do not count the tokens that they had
            # cached.
            if (cut or read < min(sent * 0.3, sent - 700)) and not self._warned_of_cutting:
                self._warned_of_cutting = True
                logger.warning(
                    "%s read only %d tokens of a longer prompt, so it %s cutting prompts short. "
                    "Give the server a larger context (Ollama: OLLAMA_CONTEXT_LENGTH=8192), "
                    "or lower --prompt-tokens.",
                    *(self.name, read, "is" if cut else "may be"),
                )
        if cut:
            raise PromptTooLong(f"the server read only {read:,} tokens")

    @cached_property
    def _client(self) -> "httpx2.Client":
        import httpx2

        address = self._address
        if address.is_openai and not address.key:
            raise UnbraidError(
                f"{self.name}: OpenAI needs a key. Set OPENAI_API_KEY, or name another server "
                "with --base-url."
            )
        try:
            return httpx2.Client(
                headers={"Content-Type": "application/json", **address.headers},
                timeout=httpx2.Timeout(self._timeout, connect=_SECONDS_TO_CONNECT),
                limits=httpx2.Limits(max_connections=None),
                follow_redirects=False,
                # A proxy from the environment would take chat for this machine off it.
                trust_env=not (address.is_loopback and address.url.startswith("http:")),
            )
        except (ImportError, ValueError, httpx2.InvalidURL) as error:
            raise UnbraidError(
                f"{self.name}: the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used. "
                'Check its address. A SOCKS proxy needs: pip install "httpx2[socks]"'
            ) from error

"""A chat model on OpenAI or a compatible server, such as llama.cpp, vLLM or Ollama."""

import logging
import random
import re
import threading
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any

from unbraid.errors import UnbraidError
from unbraid.llm.address import Address
from unbraid.llm.base import ChatModel, PromptTooLong, Reply, Request
from unbraid.llm.quoting import estimate_tokens
from unbraid.llm.stopping import pause

if TYPE_CHECKING:
    import openai

logger = logging.getLogger(__name__)

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 120.0
_SAMPLING = ("temperature", "max_completion_tokens")
_PLAIN_HEADERS = ("host", "accept", "content-length", "content-type", "user-agent")
_PAST_THE_CONTEXT = re.compile(r"context.(length|size|window)|(prompt|input) is too long", re.I)


class _Passing(Exception):
    """A fault that another try may not meet."""

    def __init__(self, cause: str, *, wait: float | None = None, retries: int | None = None):
        super().__init__(cause)
        self.wait = wait  # What the server asked for.
        self.retries = retries  # A limit of its own, below the general one.


class ServedModel(ChatModel):
    def __init__(
        self,
        model: str,
        address: Address,
        *,
        parallel: int,
        timeout: float,
        retries: int,
        reasoning: bool,
    ) -> None:
        self.name = f"{model} at {address.url}"
        self.parallel = parallel
        self._model = model
        self._address = address
        self._timeout = timeout
        self._retries = retries
        self._reasoning = reasoning
        self._left_out = set(_SAMPLING if reasoning else ())
        self._reached = False
        self._warned_of_cutting = False
        self._connecting = threading.Lock()

    @property
    def identity(self) -> str:
        return f"{self.name}, reasoning" if self._reasoning else self.name

    def complete(self, request: Request) -> Reply:
        faults: Counter[int | None] = Counter()
        while True:
            try:
                reply = self._try(request)
            except _Passing as fault:
                faults[fault.retries] += 1
                tries = faults.total()
                wait = fault.wait
                if wait is None:
                    wait = min(_FIRST_WAIT * 2 ** min(tries - 1, 8), _LONGEST_WAIT)
                    wait *= random.uniform(0.75, 1)
                spent = fault.retries is not None and faults[fault.retries] > fault.retries
                if spent or tries > self._retries or wait > _LONGEST_WAIT:
                    times = "once" if tries == 1 else f"{tries} times"
                    raise UnbraidError(f"{self.name}: {fault} (Tried {times}.)") from fault
                if wait > 2:
                    logger.info("%s: %s Trying again in %.0f s.", self.name, fault, wait)
                pause(wait)
            else:
                self._warn_if_cut(request, reply)
                return reply

    def _try(self, request: Request) -> Reply:
        import openai

        body = self._body(request)
        with self._connecting:
            completions = self._client.chat.completions
        try:
            completion = completions.create(**body)
        except openai.APITimeoutError as error:
            raise _Passing(
                f"no answer in {self._timeout:g} s. A slow server needs a longer --llm-timeout.",
                retries=2,  # Each of these may be paid for.
            ) from error
        except openai.APIConnectionError as error:
            raise _Passing(
                f"cannot be reached: {self._said(error.__cause__)}. Is the server running?",
                retries=None if self._reached else 3,
            ) from error
        except openai.APIStatusError as error:
            self._reached = True
            if self._leave_out_rejected(body, error):
                return self._try(request)
            raise self._explain(error) from error
        except (ValueError, RecursionError):
            completion = None  # The body was not JSON.
        self._reached = True
        return _reply_in(completion)

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": request.instructions},
                {"role": "user", "content": request.text},
            ],
            "temperature": 0,
            "max_completion_tokens": request.max_tokens,
            "store": False,
        }
        if request.schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": request.schema},
            }
        return {name: value for name, value in body.items() if name not in self._left_out}

    def _leave_out_rejected(self, body: dict[str, Any], error: "openai.APIStatusError") -> bool:
        if error.status_code not in (400, 422) or _is_past_the_context(error):
            return False
        for name in (*_SAMPLING, "store"):
            if name in body and re.search(rf"\b{name}\b", error.message):
                if name not in self._left_out:
                    logger.info('%s does not take "%s", so it is left out.', self.name, name)
                # A model with a fixed temperature reasons, and would spend a short limit on that.
                self._left_out.update(_SAMPLING if name == "temperature" else [name])
                return True
        return False

    def _explain(self, error: "openai.APIStatusError") -> Exception:
        status = error.status_code
        detail = error.body.get("message") if isinstance(error.body, dict) else None
        said = f"HTTP {status}: {self._said(detail or error.body or 'no reason given')}"
        if status == 413 or (status != 429 and _is_past_the_context(error)):
            return PromptTooLong(said)
        if status == 402 or "insufficient_quota" in (error.code, error.type):
            cause = f"the account's quota is used up ({said}). Add credit, then run this again."
        elif status in (408, 409, 429) or status >= 500:
            wait = error.response.headers.get("retry-after", "")
            asked = float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait, re.ASCII) else None
            state = "limits the rate" if status == 429 else "failed"
            return _Passing(f"the server {state} ({said}).", wait=asked)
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

    def _warn_if_cut(self, request: Request, reply: Reply) -> None:
        # Ollama can drop part of a prompt that is past its context, and answer as if all was well.
        sent = estimate_tokens(request.instructions + request.text)
        read = reply.prompt_tokens
        if read and sent > 1000 and read < sent * 0.4 and not self._warned_of_cutting:
            self._warned_of_cutting = True
            logger.warning(
                "%s read %d tokens of a prompt of about %d, so it may be cutting prompts short. "
                "Give the server a larger context, or lower --prompt-tokens.",
                *(self.name, read, sent),
            )

    @cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        address = self._address
        if address.is_openai and not address.key:
            raise UnbraidError(
                f"{self.name}: OpenAI needs a key. Set OPENAI_API_KEY, or name another server "
                "with --base-url."
            )
        return openai.OpenAI(
            base_url=address.url,
            api_key=address.key or "none",
            timeout=self._timeout,
            max_retries=0,  # The SDK would also retry an exhausted quota.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                # A proxy from the environment would take chat for this machine off it.
                trust_env=not (address.is_loopback and address.url.startswith("http:")),
                event_hooks={"request": [] if address.is_openai else [self._keep_plain_headers]},
            ),
        )

    def _keep_plain_headers(self, request: Any) -> None:
        """The SDK adds headers from several OPENAI_ variables, whatever the server."""
        for name in set(request.headers).difference(_PLAIN_HEADERS):
            del request.headers[name]
        if self._address.key:
            request.headers["Authorization"] = f"Bearer {self._address.key}"


def _is_past_the_context(error: "openai.APIStatusError") -> bool:
    return bool(_PAST_THE_CONTEXT.search(f"{error.code} {error.type} {error.message}"))


def _reply_in(completion: Any) -> Reply:
    # The SDK checks nothing: a web page comes back as a string, and {} as an object of Nones.
    try:
        choice = completion.choices[0]
        text = choice.message.content if isinstance(choice.message.content, str) else ""
        refused = choice.message.refusal or choice.finish_reason == "content_filter"
    except (AttributeError, LookupError, TypeError) as error:
        raise _Passing(
            "the server's answer is not a chat completion. Check --base-url.", retries=1
        ) from error
    counts = [
        getattr(completion.usage, f"{part}_tokens", None) for part in ("prompt", "completion")
    ]
    return Reply(
        text.encode(errors="replace").decode(),
        "refused" if refused else "cut off" if choice.finish_reason == "length" else "complete",
        *(count if type(count) is int else None for count in counts),
    )

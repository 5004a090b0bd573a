"""Open an LLM from its settings."""

from pathlib import Path

from unbraid.errors import UnbraidError
from unbraid.llm.address import find_address
from unbraid.llm.base import ChatModel
from unbraid.llm.cache import Cache, default_folder
from unbraid.llm.calls import RETRIES
from unbraid.llm.client import LIVE_TIMEOUT, LLM, PROMPT_TOKENS
from unbraid.llm.served import ServedModel

_TIMEOUT = 120.0
HOW_TO_NAME_ONE = (
    "Name one with --llm NAME (and --base-url URL, unless it is on OpenAI), "
    "or with --local-llm NAME."
)


def open_llm(
    llm: str | None = None,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    local_llm: str | Path | None = None,
    cache_dir: str | Path | None = None,
    no_cache: bool = False,
    prompt_tokens: int = PROMPT_TOKENS,
    llm_parallel: int = 4,
    llm_timeout: float | None = None,
    llm_retries: int = RETRIES,
    reasoning_model: bool = False,
    dry_run: bool = False,
) -> LLM:
    """The model called `llm` on a server, or `local_llm` in this process.

    The settings are those of the command line. Nothing is loaded or sent before the first question.
    """
    if llm and local_llm:
        raise UnbraidError("--llm and --local-llm each name the LLM. Give one of them.")
    if base_url is not None and not llm:
        raise UnbraidError("--base-url needs --llm NAME: the model to ask on that server.")
    if no_cache and cache_dir is not None:
        raise UnbraidError("--cache-dir and --no-cache contradict each other. Give one of them.")
    if not (prompt_tokens >= 200 and llm_parallel >= 1 and llm_retries >= 0):
        raise UnbraidError(
            "--prompt-tokens must be at least 200, --llm-parallel 1 and --llm-retries 0."
        )
    if llm_timeout is not None and not 0 < llm_timeout <= 86_400:
        raise UnbraidError("--llm-timeout must be above 0 seconds, and at most a day.")
    if dry_run and not local_llm:
        llm = llm or "an unnamed model"
    model: ChatModel
    if llm:
        model = ServedModel(
            llm,
            find_address(base_url, api_key),
            parallel=llm_parallel,
            timeout=llm_timeout or _TIMEOUT,
            reasoning=reasoning_model,
        )
    elif local_llm:
        from unbraid.llm.local import LocalModel

        model = LocalModel(local_llm)
    else:
        raise UnbraidError(f"This needs an LLM. {HOW_TO_NAME_ONE}")
    cache = None if no_cache else Cache(cache_dir or default_folder(), model)
    if cache and dry_run and not cache.path.exists():
        cache = None
    return LLM(
        model,
        cache,
        prompt_tokens=prompt_tokens,
        retries=llm_retries,
        live_timeout=llm_timeout or LIVE_TIMEOUT,
        dry_run=dry_run,
    )

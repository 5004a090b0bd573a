"""The settings of `open_llm`, as types for the code that passes them on."""

from pathlib import Path
from typing import TypedDict


class CallSettings(TypedDict, total=False):
    """How an LLM is called, whichever it is."""

    base_url: str | None
    api_key: str | None
    cache_dir: str | Path | None
    no_cache: bool
    prompt_tokens: int
    llm_parallel: int
    llm_timeout: float
    llm_retries: int
    reasoning_model: bool
    dry_run: bool


class LLMSettings(CallSettings, total=False):
    llm: str
    local_llm: str | Path

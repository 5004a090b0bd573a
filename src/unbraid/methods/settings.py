"""The settings of `load_method`, as a type for the code that passes them on."""

from pathlib import Path
from typing import TypedDict


class MethodSettings(TypedDict, total=False):
    """All but those of the LLM, which are `unbraid.llm.settings.LLMSettings`."""

    model: str | Path
    granularity: float
    workers: int
    cluster: str
    wording: str
    prompts: str | Path
    llm_window: int
    llm_share: float
    critic: bool
    critic_steps: int
    perplexity_rule: str
    perplexity_threshold: float
    short_prompt: str

"""Build a method from its name and settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from unbraid.errors import UnbraidError
from unbraid.llm.settings import CallSettings
from unbraid.methods.base import Method

if TYPE_CHECKING:
    from unbraid.llm.client import LLM

_LLM_METHODS = ("best-response", "direct-assignment", "hybrid")
METHOD_NAMES = ("model", "best-response", "direct-assignment", "perplexity", "hybrid")
_LONGEST_WINDOW = 2000


def load_method(
    name: str = "model",
    *,
    model: str | Path | None = None,
    granularity: float = 0.0,
    workers: int = 1,
    cluster: str | None = None,
    llm: "str | LLM | None" = None,
    local_llm: str | Path | None = None,
    wording: str | None = None,
    prompts: str | Path | None = None,
    llm_window: int | None = None,
    llm_share: float | None = None,
    critic: bool = False,
    critic_steps: int | None = None,
    perplexity_rule: str | None = None,
    perplexity_threshold: float | None = None,
    short_prompt: str | None = None,
    **llm_settings: Unpack[CallSettings],
) -> Method:
    """The method called `name`. The settings are those of the command line.

    `llm` is a model's name, with the `llm_settings` of `open_llm`, or what `open_llm` returned.
    """
    for key in llm_settings.keys() - CallSettings.__optional_keys__:
        raise TypeError(f"load_method() got an unexpected keyword argument '{key}'")
    if name not in METHOD_NAMES:
        raise UnbraidError(f'There is no method "{name}". Choose from {", ".join(METHOD_NAMES)}.')
    asks, perplexity = asks_an_llm(name, critic), name == "perplexity"
    if not perplexity:
        _refuse(
            "applies only to --method perplexity",
            perplexity_rule=perplexity_rule,
            perplexity_threshold=perplexity_threshold,
            short_prompt=short_prompt,
        )
    else:
        _refuse(
            "does not apply to --method perplexity, which runs --local-llm in one process",
            model=model,
            granularity=granularity or None,
            cluster=cluster,
            workers=None if workers == 1 else workers,
        )
    if name != "hybrid":
        _refuse("applies only to --method hybrid", llm_share=llm_share)
    if name not in ("best-response", "direct-assignment"):
        _refuse("applies only to best-response and direct-assignment", llm_window=llm_window)
    if not critic:
        _refuse("applies only to --critic", critic_steps=critic_steps)
    if not asks:
        _refuse(
            f"does nothing with --method {name}. "
            f"Add --critic, or choose {' or '.join(_LLM_METHODS)}",
            llm=llm,
            local_llm=None if perplexity else local_llm,
            wording=wording,
            prompts=prompts,
            # A script may well name its cache folder whatever the method.
            **{key: value for key, value in llm_settings.items() if "cache" not in key},
        )
    _check_values(llm_window, llm_share, critic_steps)

    if asks:
        from unbraid.methods.prompts import load_prompts

        instructions = load_prompts(wording or "chat", prompts)
        chat_llm = _open(llm, None if perplexity and llm else local_llm, llm_settings)
    if perplexity:
        from unbraid.methods.perplexity import Perplexity

        settings = _given(
            rule=perplexity_rule, threshold=perplexity_threshold, short_prompt=short_prompt
        )
        method: Method = Perplexity(local_llm, **settings)
    else:
        from unbraid.methods.model import Model

        method = Model(model, granularity=granularity, workers=workers, cluster=cluster)
    if name in _LLM_METHODS:
        settings = _given(prompts=instructions, window=llm_window, share=llm_share)
        method = _llm_method(name)(chat_llm, method, **settings)
    if critic:
        from unbraid.methods.critic import Critic

        method = Critic(method, chat_llm, prompts=instructions, **_given(steps=critic_steps))
    return method


def as_method(method: str | Method | None) -> Method:
    """Let a caller name a method that needs no settings. None is the bundled model."""
    return (
        method if isinstance(method, Method) else load_method("model" if method is None else method)
    )


def asks_an_llm(name: str, critic: bool) -> bool:
    return critic or name in _LLM_METHODS


def _llm_method(name: str) -> Any:
    from unbraid.methods.best_response import BestResponse
    from unbraid.methods.direct_assignment import DirectAssignment
    from unbraid.methods.hybrid import Hybrid

    return dict(zip(_LLM_METHODS, (BestResponse, DirectAssignment, Hybrid), strict=True))[name]


def _open(llm: "str | LLM | None", local_llm: str | Path | None, settings: CallSettings) -> "LLM":
    from unbraid.llm.choose import open_llm

    if llm is None or isinstance(llm, str):
        return open_llm(llm, local_llm=local_llm, **settings)
    _refuse("cannot change an LLM that is already open", local_llm=local_llm, **settings)
    return llm


def _check_values(window: int | None, share: float | None, steps: int | None) -> None:
    if window is not None and not 1 <= window <= _LONGEST_WINDOW:
        raise UnbraidError(f"--llm-window must be from 1 to {_LONGEST_WINDOW:,} messages.")
    if share is not None and not 0 <= share <= 1:
        raise UnbraidError("--llm-share must be from 0 to 1: 0.2 sends a fifth of the messages.")
    if steps is not None and steps < 1:
        raise UnbraidError("--critic-steps must be at least 1.")


def _given(**settings: Any) -> dict[str, Any]:
    return {
        key: value for key, value in settings.items() if value is not None and value is not False
    }


def _refuse(reason: str, /, **settings: Any) -> None:
    for key in _given(**settings):
        raise UnbraidError(f"--{key.replace('_', '-')} {reason}.")

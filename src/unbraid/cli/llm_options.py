"""The options that name an LLM, shared by the commands that split or draft."""

import logging
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

import click

from unbraid.cli.options import Command, add_options, given
from unbraid.llm.settings import LLMSettings

if TYPE_CHECKING:
    from unbraid.llm.client import LLM

logger = logging.getLogger(__name__)

# A command's argument `llm` is the open LLM, so click knows the option by another name.
_PARAMETERS = {name: name for name in LLMSettings.__annotations__} | {"llm": "llm_name"}


@dataclass
class _Opened:
    """The running command's LLM, which its method and its drafts share."""

    llm: "LLM | None" = None


def llm_settings() -> LLMSettings:
    """The LLM's settings that the user gave."""
    values = given(_PARAMETERS.values())
    return cast(LLMSettings, {key: values[p] for key, p in _PARAMETERS.items() if p in values})


def without_llm_settings(arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if key not in _PARAMETERS.values()}


_OPTIONS = (
    click.option("--llm", "llm_name", metavar="NAME", help="A model on OpenAI or at --base-url."),
    click.option(
        "--base-url",
        metavar="URL",
        help="A server that is compatible with OpenAI's. Its key goes in UNBRAID_API_KEY.",
    ),
    click.option(
        "--local-llm",
        metavar="NAME",
        help="A Hugging Face name or a folder, run in this process.",
    ),
    click.option(
        "--cache-dir",
        metavar="DIR",
        help="Where LLM answers are kept.  [default: ~/.cache/unbraid]",
    ),
    click.option("--no-cache", is_flag=True, help="Neither use nor keep LLM answers."),
    click.option("--prompt-tokens", type=int, help="The most chat in one prompt.  [default: 3000]"),
    click.option("--llm-parallel", type=int, help="Calls to make at once.  [default: 4]"),
    click.option(
        "--llm-timeout", type=float, help="Seconds for one call.  [default: 120, or 30 when live]"
    ),
    click.option("--llm-retries", type=int, help="Retries of a failed call.  [default: 10]"),
    click.option(
        "--reasoning-model",
        is_flag=True,
        help="The LLM thinks before it answers: send it no temperature and no token limit.",
    ),
)


def add_llm_settings(command: Command) -> Command:
    """Add the options, unless the command has them already."""
    if "has_llm_settings" in vars(command):
        return command
    vars(command)["has_llm_settings"] = True
    return add_options(command, _OPTIONS)


def llm_options(command: Command) -> Command:
    """Add the options, and call the command with `llm`, or None if the user named none.

    Beside `method_options`, in either order, the method and the command share one LLM.
    """

    @wraps(command)
    def with_llm(**arguments: Any) -> None:
        command(llm=chosen_llm(), **without_llm_settings(arguments))

    vars(with_llm)["takes_llm"] = True
    return add_llm_settings(with_llm)


def command_takes_llm() -> bool:
    """Whether the running command has a use for an LLM besides splitting."""
    return hasattr(click.get_current_context().command.callback, "takes_llm")


def chosen_llm() -> "LLM | None":
    """The LLM that the options name. What it used is reported as the command ends."""
    context = click.get_current_context()
    opened, settings = context.ensure_object(_Opened), llm_settings()
    if opened.llm is None and settings.keys() & {"llm", "base_url", "local_llm", "dry_run"}:
        from unbraid.llm.choose import open_llm

        if "llm" in settings and context.params.get("method_name") == "perplexity":
            settings.pop("local_llm", None)  # That one is for perplexity.
        llm = opened.llm = open_llm(**settings)
        context.call_on_close(lambda: _report_usage(llm))
    return opened.llm


def _report_usage(llm: "LLM") -> None:
    if (llm.usage.calls or llm.usage.cached) and not llm.dry_run:
        logger.info("LLM: %s.", llm.usage)

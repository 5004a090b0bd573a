"""The options that name an LLM, shared by the commands that split or draft."""

import logging
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from unbraid.llm.client import LLM

logger = logging.getLogger(__name__)
Command = Callable[..., None]


def setting(group: str, *names: str, **attributes: Any) -> Callable[[Command], Command]:
    """An option that is gathered for `given` when the user gives it, not passed to the command.

    The library keeps the defaults, and so can tell which settings were asked for.
    """

    def gather(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value is not None and value is not False:
            context.meta.setdefault(f"unbraid.{group}", {})[option.name] = value

    return click.option(*names, expose_value=False, callback=gather, **attributes)


def given(group: str) -> dict[str, Any]:
    """The settings of a group that the user gave, under their Python names."""
    settings: dict[str, Any] = click.get_current_context().meta.setdefault(f"unbraid.{group}", {})
    return settings


def add_options(command: Command, options: Iterable[Callable[[Command], Command]]) -> Command:
    for option in reversed(list(options)):
        command = option(command)
    return command


_OPTIONS = (
    setting("llm", "--llm", metavar="NAME", help="A model on OpenAI or at --base-url."),
    setting(
        "llm",
        "--base-url",
        metavar="URL",
        help="A server that is compatible with OpenAI's. Its key goes in UNBRAID_API_KEY.",
    ),
    setting(
        "llm",
        "--local-llm",
        metavar="NAME",
        help="A Hugging Face name or a folder, run in this process.",
    ),
    setting(
        "llm",
        "--cache-dir",
        metavar="DIR",
        help="Where LLM answers are kept.  [default: ~/.cache/unbraid]",
    ),
    setting("llm", "--no-cache", is_flag=True, help="Neither use nor keep LLM answers."),
    setting(
        "llm", "--prompt-tokens", type=int, help="The most chat in one prompt.  [default: 3000]"
    ),
    setting("llm", "--llm-parallel", type=int, help="Calls to make at once.  [default: 4]"),
    setting("llm", "--llm-timeout", type=float, help="Seconds for one call.  [default: 120]"),
    setting("llm", "--llm-retries", type=int, help="Retries of a failed call.  [default: 6]"),
    setting(
        "llm",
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
        command(llm=chosen_llm(), **arguments)

    vars(with_llm)["takes_llm"] = True
    return add_llm_settings(with_llm)


def command_takes_llm() -> bool:
    """Whether the running command has a use for an LLM besides splitting."""
    return hasattr(click.get_current_context().command.callback, "takes_llm")


def chosen_llm() -> "LLM | None":
    """The LLM that the options name. What it used is reported as the command ends."""
    context = click.get_current_context()
    settings = given("llm").copy()
    named = settings.keys() & {"llm", "base_url", "local_llm", "dry_run"}
    if named and "unbraid.open_llm" not in context.meta:
        from unbraid.llm.choose import open_llm

        if "llm" in settings and given("method").get("method") == "perplexity":
            settings.pop("local_llm", None)  # That one is for perplexity.
        llm = context.meta["unbraid.open_llm"] = open_llm(**settings)
        context.call_on_close(lambda: _report_usage(llm))
    return context.meta.get("unbraid.open_llm")


def _report_usage(llm: "LLM") -> None:
    if (llm.usage.calls or llm.usage.cached) and not llm.dry_run:
        logger.info("LLM: %s.", llm.usage)

"""The options that choose a method, shared by every command that splits."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

import click

from unbraid.cli.llm_options import (
    add_llm_settings,
    chosen_llm,
    command_takes_llm,
    llm_settings,
    without_llm_settings,
)
from unbraid.cli.options import Command, add_options, given
from unbraid.methods.base import Batch, Method, Stretch
from unbraid.methods.choose import METHOD_NAMES, asks_an_llm, load_method
from unbraid.methods.perplexity import RULES
from unbraid.methods.prompts import WORDINGS
from unbraid.methods.settings import MethodSettings
from unbraid.topics import SHORT_PROMPTS

if TYPE_CHECKING:
    from unbraid.llm.client import LLM

_PARAMETERS = ("method_name", *MethodSettings.__annotations__)
_OPTIONS = (
    click.option(
        "--method",
        "method_name",
        type=click.Choice(METHOD_NAMES),
        help="How to split.  [default: model]",
    ),
    click.option("--model", metavar="PATH", help="Weights made by `unbraid train`."),
    click.option(
        "--granularity",
        type=float,
        help="Try 1 for more and smaller conversations, or -1 for fewer.  [default: 0]",
    ),
    click.option("--workers", type=click.IntRange(min=1), help="Processes on this machine."),
    click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to score on."),
    click.option("--critic", is_flag=True, help="Let the LLM review and mend the method's result."),
    click.option("--critic-steps", type=int, help="The most turns for 50 messages.  [default: 20]"),
    click.option(
        "--llm-share",
        type=float,
        help="The most that hybrid sends to the LLM, from 0 to 1.  [default: 0.25]",
    ),
    click.option(
        "--llm-window", type=int, help="Earlier messages that the LLM sees.  [default: 100]"
    ),
    click.option(
        "--wording",
        type=click.Choice(WORDINGS),
        help="Prompts for chat, or for interleaved scripts.  [default: chat]",
    ),
    click.option("--prompts", metavar="FILE", help="A TOML file of your own prompts for the LLM."),
    click.option(
        "--perplexity-rule",
        type=click.Choice(RULES),
        help="What perplexity scores: the new message, or the whole thread.  "
        "[default: conditional]",
    ),
    click.option(
        "--perplexity-threshold",
        type=float,
        help="The score above which a message starts a conversation.  [default: fitted]",
    ),
    click.option(
        "--short-prompt",
        type=click.Choice(SHORT_PROMPTS),
        help="How topic words are found.  [default: keywords for drafts, nmf for perplexity]",
    ),
)

dry_run_option = click.option(
    "--dry-run",
    is_flag=True,
    help="Print the LLM calls and tokens that splitting would take, and do nothing else.",
)


def method_settings() -> MethodSettings:
    """The method's settings that the user gave."""
    return cast(MethodSettings, given(MethodSettings.__annotations__))


def any_method_option() -> bool:
    """Whether the user named a method, an LLM or a setting of either."""
    return bool(given(_PARAMETERS) or llm_settings())


def method_options(command: Command) -> Command:
    """Add the options, and call the command with the finished `method`.

    That is None if the user chose nothing about splitting, so that a store keeps its own places.
    """

    @wraps(command)
    def with_method(**arguments: Any) -> None:
        own = {key: value for key, value in arguments.items() if key not in _PARAMETERS}
        command(method=_chosen_method(arguments["method_name"]), **without_llm_settings(own))

    return add_options(add_llm_settings(with_method), _OPTIONS)


def _chosen_method(name: str | None) -> Method | None:
    settings, of_llm = method_settings(), llm_settings()
    if name != "perplexity" and command_takes_llm():
        settings.pop("short_prompt", None)  # Drafts have short prompts too.
    llm_is_for_splitting = of_llm.keys() - {"cache_dir", "no_cache"} and not command_takes_llm()
    if not (name or settings or llm_is_for_splitting):
        return None
    name = name or "model"
    llm = chosen_llm() if asks_an_llm(name, "critic" in settings) else None
    if llm is None and not command_takes_llm():
        return load_method(name, **settings, **of_llm)  # It says why those do not apply.
    local_llm = of_llm.get("local_llm") if name == "perplexity" else None
    method = load_method(name, llm=llm, local_llm=local_llm, **settings)
    return _DryRun(method, llm) if llm and llm.dry_run else method


class _DryRun(Method):
    """Goes through the whole input, then ends the command before it has anything to write."""

    def __init__(self, method: Method, llm: "LLM") -> None:
        self.history, self.look_ahead = method.history, method.look_ahead
        self._method = method
        self._llm = llm

    def place(self, stretch: Stretch) -> None:
        self._method.place(stretch)

    def pipe(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        deque(super().pipe(batches), maxlen=0)
        click.echo(f"Dry run: {self._llm.usage}.")
        if "critic" in method_settings():
            click.echo("That is if the critic changes nothing. Each change takes two more calls.")
        raise click.exceptions.Exit

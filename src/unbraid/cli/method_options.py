"""The options that choose a method, shared by every command that splits."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import click

from unbraid.cli.llm_options import (
    Command,
    add_llm_settings,
    add_options,
    chosen_llm,
    command_takes_llm,
    given,
    setting,
)
from unbraid.methods.base import Batch, Method, Stretch
from unbraid.methods.choose import METHOD_NAMES, WORDINGS, asks_an_llm, load_method
from unbraid.methods.perplexity import RULES
from unbraid.topics import DEFAULT_SHORT_PROMPT, SHORT_PROMPTS

if TYPE_CHECKING:
    from unbraid.llm.client import LLM

_setting = partial(setting, "method")
_OPTIONS = (
    _setting("--method", type=click.Choice(METHOD_NAMES), help="How to split.  [default: model]"),
    _setting("--model", metavar="PATH", help="Weights made by `unbraid train`."),
    _setting("--workers", type=click.IntRange(min=1), help="Processes on this machine."),
    _setting("--cluster", metavar="ADDRESS", help="A Dask scheduler to score on."),
    _setting("--critic", is_flag=True, help="Let the LLM review and mend the method's result."),
    _setting("--critic-steps", type=int, help="The most turns for 50 messages.  [default: 20]"),
    _setting(
        "--llm-share",
        type=float,
        help="The most that hybrid sends to the LLM, from 0 to 1.  [default: 0.25]",
    ),
    _setting("--llm-window", type=int, help="Earlier messages that the LLM sees.  [default: 100]"),
    _setting(
        "--wording",
        type=click.Choice(WORDINGS),
        help="Prompts for chat, or for interleaved scripts.  [default: chat]",
    ),
    _setting(
        "--perplexity-rule",
        type=click.Choice(RULES),
        help="What perplexity scores: the new message, or the whole thread.  "
        "[default: conditional]",
    ),
    _setting(
        "--perplexity-threshold",
        type=float,
        help="The score above which a message starts a conversation.  [default: fitted]",
    ),
    _setting(
        "--short-prompt",
        type=click.Choice(SHORT_PROMPTS),
        help=f"How a long thread's topic words are found.  [default: {DEFAULT_SHORT_PROMPT}]",
    ),
)

dry_run_option = setting(
    "llm",
    "--dry-run",
    is_flag=True,
    help="Print the LLM calls and tokens that splitting would take, and do nothing else.",
)


def method_options(command: Command) -> Command:
    """Add the options, and call the command with the finished `method`."""

    @wraps(command)
    def with_method(**arguments: Any) -> None:
        settings = given("method").copy()
        name, critic = settings.pop("method", "model"), settings.get("critic", False)
        llm = chosen_llm() if asks_an_llm(name, critic) else None
        if llm is None and not command_takes_llm():
            settings |= given("llm")  # For `load_method` to say why they do not apply.
        if name == "perplexity":
            settings["local_llm"] = given("llm").get("local_llm")
        elif command_takes_llm():
            settings.pop("short_prompt", None)  # Drafts have short prompts too.
        settings.setdefault("llm", llm)
        method = load_method(name, **settings)
        command(method=_DryRun(method, llm) if llm and llm.dry_run else method, **arguments)

    return add_options(add_llm_settings(with_method), _OPTIONS)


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
        if given("method").get("critic"):
            click.echo("That is if the critic changes nothing. Each change takes two more calls.")
        raise click.exceptions.Exit

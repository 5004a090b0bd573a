"""The options that `watch` and `serve --watch` share."""

import datetime as dt
import os
import re
from functools import wraps
from typing import TYPE_CHECKING, Any, TypedDict

import click

from unbraid.cli.options import Command, add_options

if TYPE_CHECKING:
    from unbraid.live import Webhook

_URL_VARIABLE = "UNBRAID_NOTIFY_URL"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


class LiveOptions(TypedDict):
    nick: str | None
    allow_replies: bool
    notify: "Webhook | None"


def _duration(context: click.Context, option: click.Parameter, value: str) -> dt.timedelta:
    if not (found := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])", value.strip().lower())):
        raise click.BadParameter("Write it like 30m, 4h or 1d.")
    return dt.timedelta(**{_UNITS[found[2]]: float(found[1])})


_OPTIONS = (
    click.option("--nick", help="The nick, and SASL account, on IRC.  [default: unbraid]"),
    click.option(
        "--allow-replies", is_flag=True, help="Post the replies that people send from the inbox."
    ),
    click.option(
        "--notify",
        metavar="URL",
        help=f"A webhook to tell of urgent and overdue conversations.  [default: {_URL_VARIABLE}]",
    ),
    click.option(
        "--notify-after",
        metavar="TIME",
        default="1h",
        show_default=True,
        callback=_duration,
        help="How long a conversation may wait before it is overdue.",
    ),
    click.option(
        "--notify-format",
        type=click.Choice(["json", "slack", "discord"]),
        help="What the webhook takes.  [default: told from its URL]",
    ),
)


def live_options(command: Command) -> Command:
    """Add the options, and call the command with `live`, the keyword arguments for `Watch`."""

    @wraps(command)
    def with_live(
        nick: str | None,
        allow_replies: bool,
        notify: str | None,
        notify_after: dt.timedelta,
        notify_format: str | None,
        **arguments: Any,
    ) -> None:
        if notify and not arguments["sources"]:
            raise click.UsageError("--notify needs --watch. Or give it to `unbraid watch`.")
        webhook = None
        if arguments["sources"] and (url := notify or os.environ.get(_URL_VARIABLE)):
            from unbraid.live import Webhook

            webhook = Webhook(url, after=notify_after, format=notify_format)
        live = LiveOptions(nick=nick, allow_replies=allow_replies, notify=webhook)
        command(live=live, **arguments)

    return add_options(with_live, _OPTIONS)

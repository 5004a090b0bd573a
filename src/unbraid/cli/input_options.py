"""The options that say how to read the input, shared by every command that reads chat."""

from functools import wraps
from typing import Any

import click

from unbraid.cli.options import Command, add_options
from unbraid.readers.base import DATE_ORDERS, FORMATS

_OPTIONS = (
    click.option(
        "--from",
        "format",
        type=click.Choice(FORMATS, case_sensitive=False),
        metavar="FORMAT",
        help=f"The input's format, instead of detecting it: {', '.join(FORMATS)}.",
    ),
    click.option(
        "--channel",
        "channels",
        metavar="NAME",
        multiple=True,
        help="Only this channel. Repeatable.",
    ),
    click.option(
        "--since",
        metavar="TIME",
        help="Only from then on: 2024-03-05, 2024-03-05T09:30, 09:30, 7d.",
    ),
    click.option("--until", metavar="TIME", help="Only up to then. A date includes that day."),
    click.option(
        "--columns", metavar="FIELD=NAME,...", help="Name unusual columns: text=Body,author=From."
    ),
    click.option(
        "--date-order",
        type=click.Choice(DATE_ORDERS, case_sensitive=False),
        help="How to read a date like 03/04/24, where the file does not show it.",
    ),
    click.option(
        "--pattern",
        metavar="REGEX",
        help=r"Read any other log: '(?P<time>\S+) (?P<author>\w+): (?P<text>.*)'.",
    ),
    click.option(
        "--bot", "bots", metavar="NAME", multiple=True, help="An author that is a bot. Repeatable."
    ),
)
_SETTINGS = ("format", "channels", "since", "until", "columns", "date_order", "pattern", "bots")

ignore_replies_option = click.option(
    "--ignore-replies", is_flag=True, help="Hide the source's own reply links."
)


def input_options(command: Command) -> Command:
    """Add the options, and call the command with `reading`, the keyword arguments for `read`."""

    @wraps(command)
    def with_reading(**arguments: Any) -> None:
        reading = {name: arguments.pop(name) for name in _SETTINGS}
        command(reading=reading, **arguments)

    return add_options(with_reading, _OPTIONS)

"""Helpers for the modules that add a group of options to a command."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

Command = Callable[..., None]


def add_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def given(names: Iterable[str]) -> dict[str, Any]:
    """The options among `names` that the user gave to the running command.

    They must have no default in click. The library holds the defaults instead.
    """
    values = {name: click.get_current_context().params.get(name) for name in names}
    return {key: value for key, value in values.items() if value is not None and value is not False}

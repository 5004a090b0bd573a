"""The options that choose a method, shared by every command that splits."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from unbraid.methods.choose import METHOD_NAMES, load_method

_OPTIONS = (
    click.option(
        "--method",
        type=click.Choice(METHOD_NAMES),
        default="model",
        show_default=True,
        help="How to split.",
    ),
    click.option("--model", metavar="PATH", help="Weights made by `unbraid train`."),
    click.option(
        "--workers", type=click.IntRange(min=1), default=1, help="Processes on this machine."
    ),
    click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to score on."),
)
_SETTINGS = ("model", "workers", "cluster")


def method_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and call the command with the finished `method`."""

    @wraps(command)
    def with_method(*, method: str, **arguments: Any) -> None:
        settings = {name: arguments.pop(name) for name in _SETTINGS}
        command(method=load_method(method, **settings), **arguments)

    for option in reversed(_OPTIONS):
        with_method = option(with_method)
    return with_method

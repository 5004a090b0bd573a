"""The options that say what to write and where, shared by every command that writes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from typing import Any

import click

from unbraid.cli.options import Command
from unbraid.output import choose_format


def text_lines(lines: Iterable[str]) -> Iterator[bytes]:
    return (f"{line}\n".encode(errors="replace") for line in lines)


def output_options(formats: Sequence[str], help: str = "") -> Callable[[Command], Command]:
    """Add --to and -o, and call the command with `to` settled. The first format is the default."""

    def add(command: Command) -> Command:
        @click.option(
            "--to",
            type=click.Choice(formats),
            help=f"{help or 'The format.'}  [default: by the suffix of OUT, else {formats[0]}]",
        )
        @click.option("-o", "--output", metavar="OUT", help="A file, instead of standard output.")
        @wraps(command)
        def with_format(to: str | None, output: str | None, **arguments: Any) -> None:
            command(to=choose_format(output, to, formats), output=output, **arguments)

        return with_format

    return add

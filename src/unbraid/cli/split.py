"""`unbraid split`: chat in, conversations out."""

from typing import Any

import click

from unbraid.cli.method_options import method_options
from unbraid.cli.progress import show_progress
from unbraid.methods.base import Method
from unbraid.writers import FORMATS, write


@click.command("split")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--to", type=click.Choice(FORMATS), help="[default: by the suffix of OUT, else text]")
@click.option("-o", "--output", metavar="OUT", help="A file, instead of standard output.")
@click.option("--ignore-replies", is_flag=True, help="Hide the source's own reply links.")
@method_options
def command(files: tuple[str, ...], method: Method, ignore_replies: bool, **writing: Any) -> None:
    """Split chat into its conversations.

    FILE is a log, an export, a folder or a store, and - is standard input.
    """
    from unbraid.api import stream

    placed = stream(files[0] if len(files) == 1 else files, method, ignore_replies=ignore_replies)
    write(show_progress(placed), inputs=files, **writing)

"""`unbraid serve`: the web inbox and the HTTP API."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.llm_options import llm_options
from unbraid.cli.method_options import method_options
from unbraid.cli.progress import show_progress
from unbraid.cli.triage_options import answers_from_option, settings_option
from unbraid.methods.base import Method

if TYPE_CHECKING:
    from unbraid.triage import Settings


@click.command("serve")
@click.argument("files", metavar="[FILE...]", nargs=-1)
@click.option("--db", metavar="PATH", help="The store to use, or to create.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--token",
    help="What clients must send.  [default: UNBRAID_TOKEN, else one kept in a file for you]",
)
@click.option("--no-token", is_flag=True, help="Let every user of this machine read and change it.")
@answers_from_option
@ignore_replies_option
@settings_option
@input_options
@llm_options
@method_options
def command(
    files: tuple[str, ...],
    db: str | None,
    method: Method,
    ignore_replies: bool,
    reading: dict[str, Any],
    settings: "Settings | None",
    **serving: Any,
) -> None:
    """Open the web inbox and the HTTP API.

    Each FILE is added to the store first. More can be dropped on the page, or posted.
    """
    from unbraid.live import Feed
    from unbraid.readers import read
    from unbraid.store import Store, is_store
    from unbraid.web import serve
    from unbraid.web.keeping import kept_if_corrected

    if db is None and len(files) == 1 and not any(reading.values()) and is_store(files[0]):
        db, files = files[0], ()
    # Standard input is never the same chat twice.
    source = [os.urandom(8).hex() if file == "-" else str(Path(file).resolve()) for file in files]
    with (
        Store(db, settings=settings) if db else kept_if_corrected(f"{source}{reading}", settings)
    ) as store:
        feed = Feed(store, method, ignore_replies=ignore_replies)
        messages = show_progress(read(files, **reading)) if files else ()
        serve(store, feed, messages=messages, **serving)

"""`unbraid serve`: the web inbox and the HTTP API."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.live_options import LiveOptions, live_options
from unbraid.cli.llm_options import llm_options
from unbraid.cli.method_options import method_options
from unbraid.cli.progress import show_progress
from unbraid.cli.triage_options import answers_from_option, settings_option
from unbraid.methods.base import Method
from unbraid.readers.options import ReadOptions

if TYPE_CHECKING:
    from unbraid.llm.client import LLM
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
@click.option(
    "--watch",
    "sources",
    metavar="SOURCE",
    multiple=True,
    help="Follow a live source, as `unbraid watch` does. Repeatable.",
)
@live_options
@answers_from_option
@ignore_replies_option
@settings_option
@input_options
@llm_options
@method_options
def command(
    files: tuple[str, ...],
    db: str | None,
    sources: tuple[str, ...],
    live: LiveOptions,
    method: Method | None,
    ignore_replies: bool,
    reading: ReadOptions,
    settings: "Settings | None",
    llm: "LLM | None",
    answers_from: tuple[str, ...],
    host: str,
    port: int,
    token: str | None,
    no_token: bool,
) -> None:
    """Open the web inbox and the HTTP API.

    Each FILE is added to the store first. More can be dropped on the page, or posted.
    """
    from unbraid.api import only_store
    from unbraid.inbox import Inbox
    from unbraid.inbox.default_store import default_store
    from unbraid.inbox.spool import Spool
    from unbraid.readers import read
    from unbraid.web import serve

    path: str | Path | None = db
    if db is None and (sources or not any(reading.values())) and only_store(files):
        path, files = files[0], ()
    if sources:
        from unbraid.live.watch import Watch, check_sources

        check_sources(sources, Path(path) if path else None, live["nick"])
    with ExitStack() as resources:
        chat = None
        if files:
            chat = resources.enter_context(Spool(show_progress(read(files, **reading))))
        path = path or resources.enter_context(default_store(chat))
        inbox = Inbox(
            path,
            method,
            settings=settings,
            ignore_replies=ignore_replies,
            llm=llm,
            answers_from=answers_from,
            allow_replies=live["allow_replies"],
        )
        resources.enter_context(inbox)
        if sources:
            watch = resources.enter_context(Watch(sources, inbox, **live, **reading))
            resources.enter_context(watch.in_background())
        serve(inbox, messages=chat or (), host=host, port=port, token=token, no_token=no_token)

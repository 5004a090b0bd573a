"""`unbraid watch`: follow chat as it is written."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.live_options import LiveOptions, live_options
from unbraid.cli.method_options import method_options
from unbraid.cli.triage_options import settings_option
from unbraid.output import open_output
from unbraid.readers.options import ReadOptions

if TYPE_CHECKING:
    from unbraid.live import Watch

_SECONDS_TO_STOP = 4


@click.command("watch")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--db", metavar="PATH", help="A store to keep the messages in, and to resume from.")
@click.option(
    "--to",
    type=click.Choice(["text", "jsonl"]),
    help="The live queue, or a row for each message.  [default: text in a terminal, else jsonl]",
)
@click.option("--once", is_flag=True, help="Stop at the present end of the file.")
@live_options
@ignore_replies_option
@settings_option
@input_options
@method_options
def command(
    sources: tuple[str, ...],
    to: str | None,
    live: LiveOptions,
    reading: ReadOptions,
    **options: Any,
) -> None:
    """Follow chat services, growing logs or standard input.

    \b
    SOURCE                            Its secret goes in
    discord://GUILD_ID[/CHANNEL,...]  UNBRAID_DISCORD_TOKEN
    slack://[#channel,...]            UNBRAID_SLACK_TOKEN, UNBRAID_SLACK_APP_TOKEN
    matrix://HOST/#alias:server       UNBRAID_MATRIX_TOKEN
    zulip://HOST/[channel,...]        UNBRAID_ZULIP_EMAIL, UNBRAID_ZULIP_KEY
    telegram://[CHAT,...]             UNBRAID_TELEGRAM_TOKEN
    ircs://HOST/#channel              UNBRAID_IRC_PASSWORD, if it needs one
    an IRC log, a JSON Lines file, or - for standard input

    History is read first: 30 days, unless --since says otherwise. Nothing is posted without
    --allow-replies, and then only what a person sends from the inbox.
    """
    from unbraid.live import Watch
    from unbraid.writers.jsonl import json_lines

    with Watch(sources, **options, **live, **reading) as watch, _stopping_on_signals(watch):
        if to == "text" or (to is None and sys.stdout.isatty()):
            from unbraid.live.view import QueueView

            with QueueView(watch.store) as view:
                for _ in watch:
                    view.refresh()
        else:
            with open_output(None) as out:
                for changed in filter(None, watch):
                    out.writelines(json_lines(message.to_dict() for message in changed))
                    out.flush()


@contextmanager
def _stopping_on_signals(watch: "Watch") -> Iterator[None]:
    """Let Ctrl-C or `kill` end the run with every stored row printed. A second one interrupts."""

    def give_up() -> None:
        # Output that nobody reads would block an ordinary exit too. The store is safe either way.
        watch.store.close()
        os._exit(1)

    def stop(*_: object) -> None:
        watch.stop()
        deadline.start()
        for number in handlers:
            signal.signal(number, signal.default_int_handler)

    deadline = threading.Timer(_SECONDS_TO_STOP, give_up)
    handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        deadline.cancel()
        for number, handler in handlers.items():
            signal.signal(number, handler)

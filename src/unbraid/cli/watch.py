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
from unbraid.cli.method_options import method_options
from unbraid.cli.triage_options import settings_option
from unbraid.output import open_output

if TYPE_CHECKING:
    from unbraid.live import Watch

_SECONDS_TO_STOP = 4


@click.command("watch")
@click.argument("source")
@click.option("--db", metavar="PATH", help="A store to keep the messages in, and to resume from.")
@click.option(
    "--to",
    type=click.Choice(["text", "jsonl"]),
    help="The live queue, or a row for each message.  [default: text in a terminal, else jsonl]",
)
@click.option("--once", is_flag=True, help="Stop at the present end of the file.")
@click.option("--nick", help="The nick, and SASL account, on IRC.  [default: unbraid]")
@ignore_replies_option
@settings_option
@input_options
@method_options
def command(source: str, to: str | None, reading: dict[str, Any], **options: Any) -> None:
    """Follow a growing log, standard input or an IRC channel.

    SOURCE is an IRC log or a JSON Lines file, - for standard input, or an address such as
    'ircs://irc.libera.chat/#channel'. A SASL password goes in UNBRAID_IRC_PASSWORD.
    Nothing is ever posted.
    """
    from unbraid.live import Watch
    from unbraid.writers.jsonl import json_lines

    with Watch(source, **options, **reading) as watch, _stopping_on_signals(watch):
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

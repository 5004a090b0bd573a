"""`unbraid mcp`: the chat as tools for an assistant."""

from threading import Thread
from typing import Any

import click

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.method_options import method_options
from unbraid.cli.triage_options import settings_option
from unbraid.errors import require_extra
from unbraid.readers.options import ReadOptions


@click.command("mcp")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--private",
    metavar="CHANNEL",
    multiple=True,
    help="Share this private channel or direct message too. Repeatable.",
)
@ignore_replies_option
@settings_option
@input_options
@method_options
def command(
    files: tuple[str, ...], private: tuple[str, ...], reading: ReadOptions, **splitting: Any
) -> None:
    """Let an assistant read the chat: an MCP server on standard input and output.

    FILE is a log, an export, a folder or a store. Nothing is changed or posted. Private channels
    and direct messages are left out, unless --private or --channel names them.
    """
    require_extra("mcp", "The MCP server")
    if "-" in files:
        raise click.UsageError("Standard input carries the protocol. Name a file instead of -.")
    from unbraid.inbox.opening import inbox_of
    from unbraid.mcp import create_server

    only = reading["channels"]
    reading["channels"] = only and (*only, *private)
    with inbox_of(files, **splitting, **reading) as inbox:
        server = create_server(inbox, channels=only, private=private)
        # The SDK cannot be interrupted while it waits for input. In a thread of its own, it does
        # not keep Ctrl-C or SIGTERM from deleting the temporary store.
        serving = Thread(target=server.run, daemon=True)
        serving.start()
        serving.join()

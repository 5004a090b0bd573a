"""`unbraid import`: add exports to a store."""

from typing import TYPE_CHECKING

import click

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.method_options import method_options
from unbraid.cli.output_options import output_options
from unbraid.cli.progress import show_progress
from unbraid.cli.triage_options import settings_option
from unbraid.methods.base import Method
from unbraid.output import open_output
from unbraid.readers.options import ReadOptions

if TYPE_CHECKING:
    from unbraid.triage import Settings


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--db", metavar="PATH", required=True, help="The store to add to, or to create.")
@output_options(["text", "jsonl"])
@ignore_replies_option
@settings_option
@input_options
@method_options
def command(
    files: tuple[str, ...],
    db: str,
    to: str,
    output: str | None,
    method: Method | None,
    ignore_replies: bool,
    reading: ReadOptions,
    settings: "Settings | None",
) -> None:
    """Add exports to a store.

    They can overlap and come in any order: a message that the store has already counts once.
    """
    from unbraid.inbox import Inbox
    from unbraid.inbox.spool import Spool
    from unbraid.readers import read
    from unbraid.writers.jsonl import json_lines

    with (
        open_output(output, (*files, db)) as out,
        # Read first, so that a file that is refused leaves no empty store behind.
        Spool(show_progress(read(files, **reading))) as chat,
        Inbox(db, method, settings=settings, ignore_replies=ignore_replies) as inbox,
    ):
        result = inbox.load(chat, show_progress)
        counts = {"new": result.new, "changed": result.changed, "known": result.known}
        if to == "jsonl":
            out.writelines(json_lines([counts]))
        else:
            out.write(f"{', '.join(f'{n:,} {kind}' for kind, n in counts.items())}\n".encode())

"""`unbraid triage`: the conversations that wait for an answer, most urgent first."""

from typing import TYPE_CHECKING

import click

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.method_options import dry_run_option, method_options
from unbraid.cli.output_options import output_options, text_lines
from unbraid.cli.progress import show_progress
from unbraid.cli.triage_options import at_option, settings_of_store, settings_option
from unbraid.methods.base import Method
from unbraid.output import open_output
from unbraid.readers.options import ReadOptions

if TYPE_CHECKING:
    from unbraid.chat import Time
    from unbraid.triage import Settings


@click.command("triage")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@output_options(["text", "jsonl", "csv"])
@click.option("--all", "everything", is_flag=True, help="List what waits for nothing as well.")
@click.option(
    "--sort",
    "order",
    type=click.Choice(["priority", "newest", "longest-wait"]),
    default="priority",
    show_default=True,
)
@ignore_replies_option
@at_option
@settings_option
@input_options
@dry_run_option
@method_options
def command(
    files: tuple[str, ...],
    to: str,
    output: str | None,
    everything: bool,
    order: str,
    ignore_replies: bool,
    at: "Time | None",
    settings: "Settings | None",
    reading: ReadOptions,
    method: Method,
) -> None:
    """List conversations by priority, with their state and the reasons.

    FILE is a log, an export, a folder or a store, and - is standard input.
    """
    from unbraid.api import stream
    from unbraid.chat import group_threads
    from unbraid.triage import rank
    from unbraid.triage.rows import ROW_FIELDS
    from unbraid.triage.text import report
    from unbraid.writers.csv import table
    from unbraid.writers.jsonl import json_lines

    settings = settings or settings_of_store(files)
    with open_output(output, files) as out:
        placed = stream(files, method, ignore_replies=ignore_replies, **reading)
        rows = rank(group_threads(show_progress(placed)), at=at, settings=settings, order=order)
        if to == "jsonl":
            out.writelines(json_lines(row.to_dict() for row in rows))
        elif to == "csv":
            dicts = (row.to_dict() for row in rows)
            out.writelines(table(ROW_FIELDS, dicts, download=output is not None))
        else:
            out.writelines(text_lines(report(rows, everything=everything)))

"""`unbraid faq`"""

from typing import Any

import click

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.method_options import method_options
from unbraid.cli.output_options import output_options, text_lines
from unbraid.cli.progress import show_progress
from unbraid.cli.triage_options import settings_option
from unbraid.output import open_output
from unbraid.readers.options import ReadOptions


@click.command("faq")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1), help="Only this many, the most often asked.")
@output_options(["text", "markdown", "jsonl"])
@ignore_replies_option
@settings_option
@input_options
@method_options
def command(
    files: tuple[str, ...], to: str, output: str | None, reading: ReadOptions, **choices: Any
) -> None:
    """List the questions that keep coming back, each with its best answer.

    FILE is a log, an export, a folder or a store.
    """
    from unbraid.archives import faq
    from unbraid.search.markdown import page
    from unbraid.search.terminal import NOTHING_RECURS, recurring_lines
    from unbraid.writers.jsonl import json_lines

    with open_output(output, files) as out:
        found = faq(
            files, progress=show_progress, to_publish=to == "markdown", **choices, **reading
        )
        if to == "markdown":
            out.write(page(found).encode(errors="replace"))
        elif not found:
            click.echo(NOTHING_RECURS, err=True)
        elif to == "jsonl":
            out.writelines(json_lines(each.to_dict() for each in found))
        else:
            out.writelines(text_lines(recurring_lines(found)))

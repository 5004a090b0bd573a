"""`unbraid draft`"""

from typing import Any

import click

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.llm_options import llm_options
from unbraid.cli.method_options import method_options, method_settings
from unbraid.cli.output_options import output_options, text_lines
from unbraid.cli.progress import show_progress
from unbraid.cli.triage_options import answers_from_option, at_option, settings_option
from unbraid.output import open_output
from unbraid.readers.options import ReadOptions
from unbraid.topics import DEFAULT_SHORT_PROMPT


@click.command("draft")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--thread", metavar="ID", help="The conversation.  [default: the most urgent]")
@click.option(
    "--similar",
    type=click.IntRange(0, 20),
    default=3,
    show_default=True,
    help="How many answered conversations to look for.",
)
@answers_from_option
@output_options(["text", "jsonl"])
@ignore_replies_option
@at_option
@settings_option
@input_options
@llm_options
@method_options
def command(
    files: tuple[str, ...], to: str, output: str | None, reading: ReadOptions, **choices: Any
) -> None:
    """Show how questions like this one were answered, and draft a reply.

    FILE is a log, an export, a folder or a store. With --llm or --local-llm a reply is written
    for you to copy. Nothing is ever posted.
    """
    from unbraid.drafting import draft
    from unbraid.drafting.terminal import report
    from unbraid.writers.jsonl import json_lines

    with open_output(output, files) as out:
        result = draft(
            files[0] if len(files) == 1 else files,
            short_prompt=method_settings().get("short_prompt", DEFAULT_SHORT_PROMPT),
            progress=show_progress,
            **choices,
            **reading,
        )
        if result is None:
            click.echo("Nothing waits for an answer. --thread ID chooses a conversation.", err=True)
        elif to == "jsonl":
            out.writelines(json_lines([result.to_dict()]))
        else:
            out.writelines(text_lines(report(result)))

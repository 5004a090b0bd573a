"""`unbraid ask`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.llm_options import llm_options
from unbraid.cli.method_options import method_options
from unbraid.cli.output_options import output_options, text_lines
from unbraid.cli.progress import show_progress
from unbraid.cli.triage_options import settings_option
from unbraid.output import open_output
from unbraid.readers.options import ReadOptions

if TYPE_CHECKING:
    from unbraid.llm.client import LLM


@click.command("ask")
@click.argument("arguments", metavar="FILE... QUESTION", nargs=-1, required=True)
@click.option(
    "--limit",
    type=click.IntRange(1, 1000),
    default=5,
    show_default=True,
    help="The most conversations to show.",
)
@output_options(["text", "jsonl"])
@ignore_replies_option
@settings_option
@input_options
@llm_options
@method_options
def command(
    arguments: tuple[str, ...],
    to: str,
    output: str | None,
    reading: ReadOptions,
    llm: "LLM | None",
    **choices: Any,
) -> None:
    """Show how a question was answered before.

    FILE is a log, an export, a folder or a store. With --llm or --local-llm an answer is written
    from the conversations that are found.
    """
    from unbraid.archives import ask
    from unbraid.search import write_answer
    from unbraid.search.terminal import NOTHING_FITS, match_lines
    from unbraid.writers.jsonl import json_lines

    *files, question = arguments
    is_unquoted = len(files) > 1 and files[-1] != "-" and files[-1].isalpha()
    if not files or not question.strip() or (is_unquoted and not Path(files[-1]).exists()):
        raise click.UsageError('Give the chat, then the question in quotes: chat.zip "how do I…"')
    with open_output(output, files) as out:
        matches = ask(files, question, progress=show_progress, **choices, **reading)
        if not matches:
            click.echo(NOTHING_FITS, err=True)
            return
        written = write_answer(question, matches, llm) if llm else None
        if to == "text":
            lines = match_lines(matches, written)
            out.writelines(text_lines(lines))
            return
        rows = [match.to_dict() for match in matches]
        if written:
            for row, match in zip(rows, matches, strict=True):
                row |= {"written": written.text, "cited": match in written.cited}
        out.writelines(json_lines(rows))

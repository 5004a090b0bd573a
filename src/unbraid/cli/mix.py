"""`unbraid mix`"""

from typing import Any

import click

from unbraid.cli.input_options import input_options
from unbraid.cli.output_options import output_options
from unbraid.cli.progress import show_progress
from unbraid.output import open_output
from unbraid.readers.options import ReadOptions


@click.command("mix", context_settings={"show_default": True})
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--seed", type=int, default=0, help="The same seed and input give the same output.")
@output_options(
    ["inst", "chat", "jsonl"],
    help="[INST] pairs, pairs of chat turns, or labelled messages for `train` and `eval`.",
)
@click.option("--most-threads", type=click.IntRange(min=1), default=5, help="In one group.")
@input_options
def command(
    files: tuple[str, ...], to: str, output: str | None, reading: ReadOptions, **mixing: Any
) -> None:
    """Interleave separate threads into fine-tuning pairs or labelled chat.

    FILE is labelled chat, an export with threads of its own, or a dump of Reddit comments.
    """
    from unbraid.training.mix import mix
    from unbraid.training.pairs import rows
    from unbraid.writers.jsonl import json_lines

    with open_output(output, files) as stream:
        groups = show_progress(mix(files, **mixing, **reading), "groups")
        stream.writelines(json_lines(rows(groups, to)))

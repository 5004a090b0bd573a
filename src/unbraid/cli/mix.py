"""`unbraid mix`"""

from typing import Any

import click

from unbraid.cli.input_options import input_options
from unbraid.cli.progress import show_progress
from unbraid.output import open_output


@click.command("mix", context_settings={"show_default": True})
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--seed", type=int, default=0, help="The same seed and input give the same output.")
@click.option(
    "--to",
    "form",
    type=click.Choice(["inst", "chat", "jsonl"]),
    default="inst",
    help="[INST] pairs, pairs of chat turns, or labelled messages for `train` and `eval`.",
)
@click.option("-o", "--output", metavar="OUT", help="A file, instead of standard output.")
@click.option("--most-threads", type=click.IntRange(min=1), default=5, help="In one group.")
@input_options
def command(
    files: tuple[str, ...], form: str, output: str | None, reading: dict[str, Any], **mixing: Any
) -> None:
    """Interleave separate threads into fine-tuning pairs or labelled chat.

    FILE is labelled chat, an export with threads of its own, or a dump of Reddit comments.
    """
    import orjson

    from unbraid.training.mix import mix
    from unbraid.training.pairs import rows

    with open_output(output, files) as stream:
        for row in rows(show_progress(mix(files, **mixing, **reading), "groups"), form):
            stream.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))

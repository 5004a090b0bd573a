"""`unbraid split`: chat in, conversations out."""

from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.llm_options import llm_settings
from unbraid.cli.method_options import dry_run_option, method_options, method_settings
from unbraid.cli.output_options import output_options
from unbraid.cli.progress import show_progress
from unbraid.cli.triage_options import settings_of_store, settings_option
from unbraid.methods.base import Method
from unbraid.writers import FORMATS, write
from unbraid.writers.conversation_filters import STATES
from unbraid.writers.layout import DEFAULT_MAX_CHARS, LEAST_MAX_CHARS
from unbraid.writers.wording import count

if TYPE_CHECKING:
    from unbraid.triage import Settings

_SIZE: dict[str, Any] = {"type": click.IntRange(min=1), "metavar": "N"}


@click.command("split")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@output_options(FORMATS)
@click.option(
    "--out-dir",
    metavar="DIR",
    help="A file for each channel, by default in jsonl. A rerun skips what is finished.",
)
@click.option(
    "--state",
    multiple=True,
    metavar="STATE",
    help=f"Only conversations in this state: {', '.join(STATES)}. Repeatable.",
)
@click.option("--min-size", **_SIZE, default=1, help="Leave out conversations of fewer messages.")
@click.option("--max-size", **_SIZE, help="Leave out conversations of more messages.")
@click.option("--no-bots", is_flag=True, help="Leave out what bots wrote.")
@click.option(
    "--pseudonyms",
    is_flag=True,
    help="In the output, replace names, mail addresses, phone numbers and keys.",
)
@click.option(
    "--secret",
    envvar="UNBRAID_SECRET",
    show_envvar=True,
    help="The same secret gives the same pseudonyms on every run.",
)
@click.option(
    "--max-chars",
    type=click.IntRange(min=LEAST_MAX_CHARS),
    default=DEFAULT_MAX_CHARS,
    show_default=True,
    metavar="N",
    help="The longest text of one of --to chunks.",
)
@ignore_replies_option
@settings_option
@input_options
@dry_run_option
@method_options
def command(
    files: tuple[str, ...],
    method: Method | None,
    out_dir: str | None,
    ignore_replies: bool,
    reading: dict[str, Any],
    settings: "Settings | None",
    **writing: Any,
) -> None:
    """Split chat into its conversations.

    FILE is a log, an export, a folder or a store, and - is standard input.
    """
    from unbraid.api import stream

    typed = (
        click.get_current_context().get_parameter_source("secret") is ParameterSource.COMMANDLINE
    )
    if typed and not writing["pseudonyms"]:
        raise click.UsageError("--secret hides nothing without --pseudonyms.")
    if writing["pseudonyms"] and "llm" in llm_settings():
        click.echo("--pseudonyms changes only the output. The LLM gets the real names.", err=True)
    writing["settings"] = settings or settings_of_store(files)
    if out_dir is not None:
        _to_folder(
            files, out_dir, method, ignore_replies=ignore_replies, reading=reading, **writing
        )
        return
    placed = stream(files, method, ignore_replies=ignore_replies, **reading)
    write(show_progress(placed), inputs=files, people=placed.people, **writing)


def _to_folder(
    files: tuple[str, ...], folder: str, method: Method | None, output: str | None, **options: Any
) -> None:
    from unbraid.methods.model import Model
    from unbraid.sharding import split_to_folder

    context = click.get_current_context()
    if output is not None or context.params["dry_run"]:
        raise click.UsageError("--out-dir goes with neither -o nor --dry-run.")
    if context.params["to"] is None:
        options["to"] = "jsonl"
    settings: dict[str, Any] = dict(method_settings())
    options |= {name: settings.pop(name) for name in ("workers", "cluster") if name in settings}
    # Each worker loads the model for itself.
    chosen = settings if method is None or type(method) is Model else method
    written = split_to_folder(files, folder, chosen, progress=show_progress, **options)
    note = f", {written.skipped:,} of them finished earlier" if written.skipped else ""
    click.echo(f"{count(len(written.files), 'file')} in {folder}{note}.", err=True)

"""`unbraid report`: what a period held."""

import shutil
from typing import TYPE_CHECKING, Any

import click

from unbraid.cli.input_options import ignore_replies_option, input_options
from unbraid.cli.llm_options import llm_options
from unbraid.cli.method_options import method_options
from unbraid.cli.output_options import output_options
from unbraid.cli.progress import show_progress
from unbraid.cli.triage_options import at_option, settings_option
from unbraid.output import open_output
from unbraid.readers.options import ReadOptions
from unbraid.reports import FORMATS, render

if TYPE_CHECKING:
    from unbraid.chat import Time
    from unbraid.llm.client import LLM


@click.command("report")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@output_options(FORMATS)
@click.option(
    "--limit",
    type=click.IntRange(0, 1000),
    default=10,
    show_default=True,
    metavar="N",
    help="The most entries in each list.",
)
@click.option("--zone", help="Your time zone, such as Europe/Berlin.  [default: this machine's]")
@ignore_replies_option
@at_option
@settings_option
@input_options
@llm_options
@method_options
def command(
    files: tuple[str, ...],
    to: str,
    output: str | None,
    limit: int,
    zone: str | None,
    at: "Time | None",
    llm: "LLM | None",
    reading: ReadOptions,
    **splitting: Any,
) -> None:
    """Say what a period held: what is still open, the main conversations, and the figures.

    FILE is a log, an export, a folder or a store. --since 7d gives the last week, beside the week
    before. With --llm or --local-llm, the LLM sums up each main conversation.
    """
    from unbraid.inbox.opening import channels_named, inbox_of
    from unbraid.reports import terminal
    from unbraid.reports.period import check_period

    # The rest of the chat is read too, for the period before and for what has waited since then.
    since, until = reading.pop("since"), reading.pop("until")
    check_period(since, until, zone)
    with (
        open_output(output, files) as out,
        inbox_of(files, progress=show_progress, **splitting, **reading) as inbox,
    ):
        channels = channels_named(inbox.channels(), reading["channels"]) or None
        report = inbox.report(
            since=since, until=until, zone=zone, channels=channels, limit=limit, at=at, llm=llm
        )
        if to == "text" and out.isatty():
            page = terminal.render(report, shutil.get_terminal_size().columns)
        else:
            page = render(report, to)
        out.write(page.encode(errors="replace"))

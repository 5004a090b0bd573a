"""`unbraid train`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unbraid.cli.input_options import input_options
from unbraid.cli.progress import show_progress
from unbraid.output import choose_format
from unbraid.text.safe import printable

if TYPE_CHECKING:
    from unbraid.training.model.run import Outcome

_TITLES = {
    "placed_right": "placed right",
    "one_to_one": "one-to-one",
    "parent_found": "true parent found",
}


@click.command("train")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="MODEL",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="Where to write the model.",
)
@click.option("--start-from", metavar="MODEL", help='A model to adapt: "bundled", or a path.')
@click.option("--steps", type=click.IntRange(min=1), help="[default: by the number of labels]")
@click.option(
    "--new-words",
    is_flag=True,
    help="Make new word vectors from MiniLM and this chat, instead of taking the bundled ones.",
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@input_options
def command(paths: tuple[str, ...], output: Path, reading: dict[str, Any], **settings: Any) -> None:
    """Train the model, or adapt it to your own channel.

    PATH is labelled chat, an export with reply links, a store with corrections, or a folder of
    corpora with train and dev folders.
    """
    from unbraid.training.model.run import train

    choose_format(output, None, ["model"])
    outcome = train(
        paths, output, progress=partial(show_progress, unit="steps"), **settings, **reading
    )
    if outcome.after:
        _print_splitting(outcome, settings["start_from"] or "bundled", output)
    if triage := outcome.triage:
        click.echo(
            f"Triage learned from {triage.decisions:,} decisions. Of those held back, it agrees "
            f"with {triage.before:.0%} -> {triage.after:.0%}."
        )
        if triage.after > triage.before:
            click.echo(f'To use that, put model = "{output.as_posix()}" in your settings file.')


def _print_splitting(outcome: "Outcome", start: str, output: Path) -> None:
    click.echo(f"On held-back messages, before ({printable(start)}) and after:")
    for name, after in outcome.after.items():
        before = outcome.before[name]
        changes = ", ".join(
            f"{title} {getattr(before, field):.1%} -> {getattr(after, field):.1%}"
            for field, title in _TITLES.items()
            if getattr(after, field) is not None
        )
        click.echo(f"  {printable(name)}, {after.messages:,} messages: {changes}")
    if outcome.improved:
        click.echo(f"The new model is better. Use it with --model {output}")
    else:
        click.echo(f"The new model, in {output}, is no better. Keep using the one before.")

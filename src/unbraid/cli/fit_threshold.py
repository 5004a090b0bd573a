"""`unbraid fit-threshold`"""

from typing import Any

import click

from unbraid.cli.input_options import input_options
from unbraid.cli.progress import show_progress
from unbraid.methods.perplexity import DEFAULT_MODEL, DEFAULT_SHORT_PROMPT, RULES, Perplexity
from unbraid.readers.options import ReadOptions
from unbraid.topics import SHORT_PROMPTS


@click.command("fit-threshold", context_settings={"show_default": True})
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--local-llm", metavar="NAME", default=DEFAULT_MODEL, help="A hub name or a folder.")
@click.option("--perplexity-rule", "rule", type=click.Choice(RULES), default=RULES[0])
@click.option("--short-prompt", type=click.Choice(SHORT_PROMPTS), default=DEFAULT_SHORT_PROMPT)
@click.option("--messages", type=click.IntRange(min=2), default=300, help="How many to score.")
@click.option("--no-save", is_flag=True, help="Only print the threshold.")
@input_options
def command(
    paths: tuple[str, ...], messages: int, no_save: bool, reading: ReadOptions, **settings: Any
) -> None:
    """Fit the threshold of --method perplexity for a model.

    PATH is labelled chat, an export with threads of its own, or the output of `mix --to jsonl`.
    The threshold is kept, and used whenever that model and rule are.
    """
    from unbraid.methods.perplexity.thresholds import save_threshold
    from unbraid.training.threshold import fit_threshold

    method = Perplexity(**settings)
    fit = fit_threshold(method, paths, messages=messages, progress=show_progress, **reading)
    click.echo(f"{fit.threshold:.6g}")
    click.echo(
        f"It places {fit.placed_right:.1%} of {fit.messages:,} messages right, "
        "given their true history.",
        err=True,
    )
    if not no_save:
        click.echo(f"Kept in {save_threshold(method.model, method.rule, fit.threshold)}", err=True)

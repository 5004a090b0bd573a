"""`unbraid finetune`"""

from typing import Any

import click

from unbraid.cli.progress import show_progress
from unbraid.training.recipe import Recipe

_DEFAULTS = Recipe()


@click.command("finetune", context_settings={"show_default": True})
@click.argument("data")
@click.option("--local-llm", metavar="NAME", required=True, help="A hub name or a folder.")
@click.option("-o", "--output", metavar="DIR", required=True, help="The folder for the adapter.")
@click.option("--steps", type=click.IntRange(min=1), help="[default: one pass over the data]")
@click.option("--batch-size", default=_DEFAULTS.batch_size, help="Examples in a step.")
@click.option("--learning-rate", default=_DEFAULTS.learning_rate)
@click.option("--rank", default=_DEFAULTS.rank, help="Of the LoRA matrices.")
@click.option("--max-tokens", default=_DEFAULTS.max_tokens, help="In an example.")
@click.option("--seed", default=_DEFAULTS.seed)
@click.option(
    "--save-every", type=click.IntRange(min=1), default=10, help="Steps between checkpoints."
)
def command(
    data: str, local_llm: str, output: str, steps: int | None, save_every: int, **recipe: Any
) -> None:
    """Fine-tune an open language model with LoRA.

    DATA is the output of `mix`, or labelled chat. DIR then works as --local-llm. Run the same
    command again to resume, with more --steps if you like.
    """
    from unbraid.training.finetune import finetune

    result = finetune(
        data,
        local_llm,
        output,
        Recipe(**recipe),
        steps=steps,
        save_every=save_every,
        progress=lambda numbers: show_progress(numbers, "steps"),
    )
    click.echo(
        f"Loss on {result.held_out} held-out examples: {result.loss_before:.3f} before, "
        f"{result.loss_after:.3f} after step {result.steps:,}."
    )

"""`unbraid eval`"""

import json
from typing import TYPE_CHECKING, Any

import click

from unbraid.cli.input_options import input_options
from unbraid.cli.method_options import any_method_option, dry_run_option, method_options
from unbraid.cli.progress import show_progress
from unbraid.methods.base import Method

if TYPE_CHECKING:
    from unbraid.evaluation.run import Report

_TITLES = {
    "nmi": "NMI, by chunk",
    "ari": "ARI, by chunk",
    "shen_f": "Shen-F, by chunk",
    "vi": "VI",
    "one_to_one": "One-to-one",
    "conversation_f": "Conversation F",
    "link_f": "Link F",
    "parent_found": "True parent found",
    "calibration_error": "Calibration error",
}


@click.command("eval")
@click.argument("path")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--predictions",
    metavar="FILE",
    help="Score this output instead of running a method: JSON Lines, or annotation links.",
)
@click.option(
    "--protocol",
    type=click.Choice(["whole", "chunks"]),
    default="whole",
    show_default=True,
    help="The method reads whole logs, or each chunk of 50 messages alone.",
)
@input_options
@dry_run_option
@method_options
def command(
    path: str,
    as_json: bool,
    predictions: str | None,
    protocol: str,
    reading: dict[str, Any],
    method: Method,
) -> None:
    """Score a method on labelled logs, beside a trivial baseline."""
    from unbraid.evaluation.run import evaluate

    if predictions is not None and any_method_option():
        raise click.UsageError("--predictions is scored as it is, so it takes no method options.")
    report = evaluate(
        path, method, protocol=protocol, predictions=predictions, progress=show_progress, **reading
    )
    click.echo(json.dumps(report.to_dict()) if as_json else _table(report))


def _table(report: "Report") -> str:
    lines = [f"{'':20}{'Score':>8}{'Baseline':>10}"]
    for field, title in _TITLES.items():
        score, baseline = getattr(report.scores, field), getattr(report.baseline, field)
        if score is not None:
            beside = "" if baseline is None else f"{baseline:10.3f}"
            lines.append(f"{title:20}{score:8.3f}{beside}")
    labels = "partly labelled" if report.partial else "labelled"
    return "\n".join(lines) + (
        f"\n\n{report.messages:,} messages in {report.logs} {labels} logs, "
        f'protocol "{report.protocol}".\nThe baseline starts a conversation after '
        f"{report.silence_seconds:,.0f} s of silence, the best length for these logs."
    )

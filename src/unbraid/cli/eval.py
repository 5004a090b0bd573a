"""`unbraid eval`"""

import json
from typing import TYPE_CHECKING, Any

import click

from unbraid.cli.input_options import input_options
from unbraid.cli.method_options import any_method_option, dry_run_option, method_options
from unbraid.cli.progress import show_progress
from unbraid.methods.base import Method
from unbraid.text.safe import printable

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
    "with_parent": "In its parent's thread",
    "calibration_error": "Calibration error",
}
_FOR_EACH_LOG = ("ari", "one_to_one", "conversation_f", "parent_found")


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
    type=click.Choice(["whole", "chunks", "links"]),
    default="whole",
    show_default=True,
    help="The method reads whole logs; or each chunk of 50 messages alone; or whole logs with "
    "four fifths of their reply links, as users run it.",
)
@click.option("--by-log", is_flag=True, help="Also print each log's scores.")
@click.option(
    "--sample", metavar="N", type=click.IntRange(min=1), help="Score only N random chunks."
)
@click.option(
    "--seed", default=0, show_default=True, help="Chooses the sample and the hidden links."
)
@input_options
@dry_run_option
@method_options
def command(
    path: str,
    as_json: bool,
    predictions: str | None,
    protocol: str,
    by_log: bool,
    sample: int | None,
    seed: int,
    reading: dict[str, Any],
    method: Method,
) -> None:
    """Score a method on labelled logs, beside a trivial baseline."""
    from unbraid.evaluation.run import evaluate

    if predictions is not None and any_method_option():
        raise click.UsageError("--predictions is scored as it is, so it takes no method options.")
    report = evaluate(
        path,
        method,
        protocol=protocol,
        predictions=predictions,
        sample=sample,
        seed=seed,
        progress=show_progress,
        **reading,
    )
    if as_json:
        click.echo(json.dumps(report.to_dict()))
    else:
        parts = [_log_table(report)] if by_log else []
        click.echo("\n\n".join([*parts, _table(report), _notes(report)]))


def _table(report: "Report") -> str:
    lines = [f"{'':24}{'Score':>8}{'95% interval':>17}{'Baseline':>10}"]
    for field, title in _TITLES.items():
        score, baseline = getattr(report.scores, field), getattr(report.baseline, field)
        if score is not None:
            interval = " to ".join(f"{end:.3f}" for end in report.intervals.get(field, ()))
            lines.append(f"{title:24}{score:8.3f}{interval:>17}{_figure(baseline):>10}".rstrip())
    return "\n".join(lines)


def _log_table(report: "Report") -> str:
    shown = [field for field in _FOR_EACH_LOG if getattr(report.scores, field) is not None]
    lines = ["  ".join(["Messages", *(_TITLES[field] for field in shown), "Log"])]
    for log in report.by_log:
        cells = (_figure(getattr(log.scores, name)).rjust(len(_TITLES[name])) for name in shown)
        lines.append("  ".join([f"{log.messages:8,}", *cells, printable(log.name)]))
    return "\n".join(lines)


def _notes(report: "Report") -> str:
    labels = "partly labelled" if report.partial else "labelled"
    lines = [
        f"{report.messages:,} messages in {report.logs} {labels} logs, "
        f'protocol "{report.protocol}".'
    ]
    if report.silence_seconds is not None:
        lines.append(
            f"The baseline starts a conversation after {report.silence_seconds:,.0f} s of "
            "silence, the best length for these logs."
        )
    else:
        lines.append(
            "Reply links do not say where a conversation ends, so only parents are scored."
        )
        lines.append("The baseline replies to the last message by someone else.")
        if report.protocol != "links":
            lines.append("Every link was hidden. To give most of them, add --protocol links.")
    return "\n".join(lines)


def _figure(score: float | None) -> str:
    return "" if score is None else f"{score:.3f}"

"""The model card's tables: every dev set, beside its baseline.

python benchmarks/accuracy.py CORPORA [MODEL]
"""

import sys
from pathlib import Path

import unbraid

EVERYDAY = Path(__file__).parents[1] / "data" / "everyday" / "dev"


def main(corpora: Path, model: str | None = None) -> None:
    method = unbraid.load_method(model=model)
    folders = [EVERYDAY, *sorted(corpora.glob("*/dev"))]
    reports = {folder: unbraid.evaluate(folder, method) for folder in folders}

    print("| Set | One-to-one | 95% interval | Silence rule | Conversation F | Calibration error |")
    for folder, report in reports.items():
        if (ours := report.scores).one_to_one is not None:
            low, high = report.intervals["one_to_one"]
            print(
                f"| `{folder.parent.name}` | {100 * ours.one_to_one:.1f}"
                f" | {100 * low:.0f} to {100 * high:.0f} | {100 * report.baseline.one_to_one:.1f}"
                f" | {100 * ours.conversation_f:.1f} | {ours.calibration_error:.3f} |"
            )

    print("\n| Set | Protocol | True parent | Baseline | In its parent's conversation |")
    for folder, report in reports.items():
        if report.scores.one_to_one is None:
            for each in report, unbraid.evaluate(folder, method, protocol="links"):
                print(
                    f"| `{folder.parent.name}` | {each.protocol} | {each.scores.parent_found:.1%}"
                    f" | {each.baseline.parent_found:.1%} | {each.scores.with_parent:.1%} |"
                )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *sys.argv[2:])

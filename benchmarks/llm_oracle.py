"""The LLM methods against a loopback server that answers from the labels.

    python benchmarks/llm_oracle.py LABELLED_LOGS [RUN...]

The scores are upper bounds, not an LLM's. They show what each method's window and budget can
reach, and what it asks. Tokens are unbraid's own estimate.
"""

import argparse
import sys
import time
from pathlib import Path

from unbraid.evaluation.corpus import read_labelled
from unbraid.evaluation.run import predict
from unbraid.evaluation.scores import score
from unbraid.methods.choose import load_method

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from llm_server import LLMServer, Oracle

RUNS = {
    "hybrid": ("whole", "hybrid", {}),
    "hybrid-0.1": ("whole", "hybrid", {"llm_share": 0.1}),
    "direct-assignment": ("whole", "direct-assignment", {}),
    "best-response": ("whole", "best-response", {}),
    "chunks:direct-assignment": ("chunks", "direct-assignment", {}),
    "chunks:best-response": ("chunks", "best-response", {}),
    "chunks:model+critic": ("chunks", "model", {"critic": True, "critic_steps": 50}),
}


def misplaced(logs, predictions):
    """Labelled messages that were put in the wrong place, and how far back the right one was."""
    for log, prediction in zip(logs, predictions, strict=True):
        spoken = [i for i, message in enumerate(log.messages) if not message.system]
        label_of = {message.id: message.label for message in log.messages}
        scored, last_seen = set(log.scored), {}
        for position, index in enumerate(spoken):
            label = log.messages[index].label
            if index in scored:
                parent, before = prediction[index].parent, last_seen.get(label)
                if (label_of[parent] != label) if parent else before is not None:
                    yield position - before if before is not None else 0
            last_seen[label] = position


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs")
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"any of {', '.join(RUNS)}")
    arguments = parser.parse_args()
    logs = read_labelled(arguments.logs)
    for log in logs:
        for message in log.messages:
            message.label = message.label and f"{log.name}:{message.label}"
    oracle = Oracle(message for log in logs for message in log.messages)

    alone = score(logs, predict(logs, load_method())).one_to_one
    print(f"bundled model: one-to-one {alone:.3f}")
    for run in arguments.runs or RUNS:
        protocol, name, settings = RUNS[run]
        started = time.process_time()
        with LLMServer(oracle) as server:
            method = load_method(name, no_cache=True, **server.settings, **settings)
            predictions = predict(logs, method, protocol)
        scores, usage = score(logs, predictions), method.llm.usage
        line = (
            f"{run}: {usage}; largest prompt {max(call.tokens for call in server.calls):,}; "
            f"ARI {scores.ari:.3f}"
        )
        if protocol == "whole":
            distances = sorted(misplaced(logs, predictions))
            removed = (scores.one_to_one - alone) / (1 - alone)
            line += (
                f"; one-to-one {scores.one_to_one:.3f} ({removed:.0%} of the model's error "
                f"removed); {len(distances)} misplaced"
            )
            if name != "hybrid":
                line += f", with their conversation this far back: {distances}"
        print(f"{line}; {time.process_time() - started:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    main()

"""Score the hybrid with an LLM that has no API here: it answers the prompts in rounds.

    python benchmarks/llm_replay.py ANSWERS.json LABELLED_LOGS [--every N] [--chunks N]

ANSWERS.json maps a prompt's key to the conversation id that was chosen. A loopback server replays
those answers. Each prompt depends on the answers before it, so a run prints every log's first
unanswered prompt. Add their answers and run it again. Once none is left, it prints the scores.
"""

import argparse
import hashlib
import json
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from unbraid.errors import UnbraidError
from unbraid.evaluation.corpus import read_labelled
from unbraid.evaluation.run import predict
from unbraid.evaluation.scores import chunks, pooled
from unbraid.methods.choose import load_method

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from llm_server import LLMServer, Oracle, failure


def chunk_alone(log, chunk):
    messages = [log.messages[index] for index in chunk]
    return replace(log, messages=messages, scored=list(range(len(chunk))), links=set())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("logs")
    parser.add_argument("--every", type=int, default=1, help="take one log in this many")
    parser.add_argument("--chunks", type=int, help="take a log's first chunks of 50, each alone")
    arguments = parser.parse_args()
    answers = json.loads(arguments.answers.read_text()) if arguments.answers.exists() else {}
    logs = read_labelled(arguments.logs)[:: arguments.every]
    if arguments.chunks:
        logs = [chunk_alone(log, part) for log in logs for part in chunks(log)[: arguments.chunks]]

    def replay(call):
        key = hashlib.sha256(call.text.encode()).hexdigest()[:6]
        if key in answers:
            return {"conversation_id": answers[key]}
        print(f"=== {key}\n{call.text}\n")
        return failure(400, "not answered yet")

    def hybrid(answerer_for):
        predictions, calls = [], []
        for log in logs:
            with LLMServer(answerer_for(log)) as server, suppress(UnbraidError):
                method = load_method("hybrid", no_cache=True, **server.settings)
                predictions += predict([log], method)
            calls += server.calls
        return predictions, calls

    def report(title, predictions):
        print(f"{title}: one-to-one {pooled(logs, predictions).one_to_one():.3f}")

    predictions, calls = hybrid(lambda log: replay)
    if len(predictions) < len(logs):
        sys.exit(f"{len(logs) - len(predictions)} prompts wait for an answer.")
    messages, tokens = sum(len(log.scored) for log in logs), sum(call.tokens for call in calls)
    print(f"{messages:,} messages in {len(logs)} logs; {len(calls)} calls, {tokens:,} tokens")
    report("bundled model", predict(logs, load_method()))
    report("hybrid with these answers", predictions)
    report("hybrid with answers from the labels", hybrid(lambda log: Oracle(log.messages))[0])


if __name__ == "__main__":
    main()

"""Score the LLM methods on the start of a labelled log, with a real model on a real server.

    python benchmarks/llm_served.py LABELLED_LOG --llm NAME --base-url URL [--messages 12]

`unbraid eval` scores whole logs. This cuts one short, for a server that is too slow for that.
"""

import argparse
from dataclasses import replace

from unbraid.errors import UnbraidError
from unbraid.evaluation.corpus import read_labelled
from unbraid.evaluation.run import predict
from unbraid.evaluation.scores import score
from unbraid.methods.choose import load_method

RUNS = {
    "best-response": ("best-response", {}),
    "direct-assignment": ("direct-assignment", {}),
    "hybrid with every message sent": ("hybrid", {"llm_share": 1}),
    "direct-assignment with the critic": ("direct-assignment", {"critic": True}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--llm", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--messages", type=int, default=12)
    parser.add_argument("--prompt-tokens", type=int, default=900)
    arguments = parser.parse_args()
    log = read_labelled(arguments.log)[0]
    logs = [replace(log, scored=log.scored[: arguments.messages], links=set())]

    def report(title, method):
        scores = score(logs, predict(logs, method, "chunks"))
        print(f"{title}: NMI {scores.nmi:.2f}, ARI {scores.ari:.2f}, Shen-F {scores.shen_f:.2f}")

    report("bundled model", load_method())
    for title, (name, settings) in RUNS.items():
        settings = {**settings, "prompt_tokens": arguments.prompt_tokens}
        method = load_method(
            name, llm=arguments.llm, base_url=arguments.base_url, llm_timeout=900, **settings
        )
        try:
            report(title, method)
        except UnbraidError as error:
            print(f"{title}: {error}")
        usage = method.llm.usage
        print(f"  {usage}; {usage.answered} answered, {usage.unanswered} not")
        rehearsal = load_method(name, dry_run=True, no_cache=True, **settings)
        predict(logs, rehearsal, "chunks")
        print(f"  a dry run foretells {rehearsal.llm.usage}", flush=True)


if __name__ == "__main__":
    main()

"""Thread detection by perplexity: its rules, its short prompts and its cache.

python benchmarks/perplexity.py UBUNTU_DEV [--rule R] [--short-prompt KIND] [--cache]
"""

import argparse
import time
from dataclasses import replace
from statistics import fmean

import torch

from unbraid.engine.batch import place
from unbraid.evaluation.corpus import read_labelled
from unbraid.evaluation.run import predict
from unbraid.evaluation.scores import score
from unbraid.llm.local_transcript import Transcript
from unbraid.methods.perplexity import DEFAULT_SHORT_PROMPT, RULES, Perplexity
from unbraid.topics import SHORT_PROMPTS, topic_words

REREAD_EVERY = 40


def part(log, count):
    """The log's last labelled messages, without the system events that any method gets right."""
    messages = [log.messages[i] for i in log.scored if not log.messages[i].system][-count:]
    return replace(log, messages=messages, scored=list(range(len(messages))), links=set())


def measure(method, logs):
    prompt_lengths = []
    extend = method.threads.scorer.extend

    def counting(contexts, tokens):
        if len(contexts) > 1:
            prompt_lengths.append(sum(len(context.tokens) for context in contexts))
        return extend(contexts, tokens)

    threshold = method.threshold
    method.threads.scorer.extend, method.threads.scorer.tokens_read = counting, 0
    started = time.process_time()
    scores = score(logs, predict(logs, method))
    seconds, count = time.process_time() - started, sum(len(log.messages) for log in logs)
    print(
        f"one-to-one {scores.one_to_one:.1%}, VI {scores.vi:.1%}, "
        f"threshold {threshold:.1f}; a message: {fmean(prompt_lengths):.0f} tokens of prompts, "
        f"{method.threads.scorer.tokens_read / count:.0f} read, {seconds / count:.2f} s",
        flush=True,
    )


@torch.inference_mode()
def reread(method, threads, message):
    """Algorithm 2 as printed: the loss of each whole thread with the message. Returns the time."""
    transcript = Transcript(method.model)
    started = time.process_time()
    for thread in threads:
        lines = [token for m in [*thread, message] for token in transcript.message(m)]
        tokens = torch.tensor([transcript.heading + lines], device=method.model.network.device)
        float(method.model.network(tokens, labels=tokens, use_cache=False).loss)
    return time.process_time() - started


def compare_cache(method, log):
    """Both sides get the same threads. Re-reading is timed on a regular sample of the messages."""
    assert method.threads and method.threshold
    started = time.process_time()
    placed = list(place(log.unlabelled(), method))
    cached = (time.process_time() - started) / len(placed)
    every, only_open = [], []
    for index in range(REREAD_EVERY // 2, len(placed), REREAD_EVERY):
        earlier = placed[:index]
        threads = {m.thread: [n for n in earlier if n.thread == m.thread] for m in earlier}
        still_open = {last.thread for last, _ in method.scores(earlier, placed[index])}
        times = {id: reread(method, [thread], placed[index]) for id, thread in threads.items()}
        every.append(sum(times.values()))
        only_open.append(sum(times[id] for id in still_open))
    print(f"{len(placed)} messages, cached: {cached:.2f} s a message")
    for name, times in (("every thread", every), ("the open threads", only_open)):
        print(f"re-reading {name}: {fmean(times):.2f} s, {fmean(times) / cached:.1f} times as long")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--rule", choices=RULES, default=RULES[0])
    parser.add_argument("--short-prompt", choices=SHORT_PROMPTS, default=DEFAULT_SHORT_PROMPT)
    parser.add_argument("--cache", action="store_true", help="compare with re-reading")
    parser.add_argument("--local-llm")
    parser.add_argument("--logs", type=int, default=4)
    parser.add_argument("--messages", type=int, default=60, help="from each log")
    options = parser.parse_args()
    logs = read_labelled(options.corpus)
    parts = [part(log, options.messages) for log in logs[::-1][:: len(logs) // options.logs]]
    parts = parts[: options.logs]
    method = Perplexity(options.local_llm, rule=options.rule, short_prompt=options.short_prompt)
    topic_words(parts[0].messages[:4], options.short_prompt)  # Loading is not timed.
    if options.cache:
        compare_cache(method, part(logs[-1], 250))
    else:
        measure(method, parts)


if __name__ == "__main__":
    main()

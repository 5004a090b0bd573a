"""Drafts: the short prompt against the channel window, relevance, and search in a large store.

python benchmarks/drafts.py UBUNTU prompts|kinds [--local-llm NAME]
python benchmarks/drafts.py STORE store
python benchmarks/drafts.py CHAT suggestions
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean, median, stdev

import unbraid
from unbraid.drafting import draft_reply, find_similar
from unbraid.drafting.reply import INSTRUCTIONS, prompt_ending, prompt_line, without_echo
from unbraid.drafting.similar import question_of
from unbraid.evaluation.corpus import read_labelled
from unbraid.llm.choose import open_llm
from unbraid.llm.local_weights import load
from unbraid.search import Archive
from unbraid.store import Store
from unbraid.topics import topic_words
from unbraid.training.mix import interleave, labelled_threads
from unbraid.triage import OPEN_STATES, Settings, assess

WINDOW = 100
REPLY_TOKENS = 48


def as_thread(messages):
    return unbraid.Thread(messages[0].id, messages[0].channel, messages)


def cases(dev):
    """A true conversation that waits, the channel until then, and the reply that it really got."""
    found = []
    for log in read_labelled(dev):
        chat = [message for message in log.messages if not message.system]
        of_thread = {}
        for index, reply in enumerate(chat):
            if reply.label is None or len(reply.text.split()) < 6:
                continue
            earlier = [message for message in chat[:index] if message.label == reply.label]
            row = earlier and assess(as_thread(earlier))
            if row and row.state in OPEN_STATES and row.asker != reply.author:
                of_thread.setdefault(reply.label, []).append((earlier, chat[:index], reply))
        found += [Random(0).choice(choices) for choices in of_thread.values()]
    Random(0).shuffle(found)
    return found


def closeness(texts, real):
    """The cosine between each text's MiniLM embedding and the real reply's."""
    import torch

    tokenizer, network = load("sentence-transformers/all-MiniLM-L6-v2", "AutoModel")

    @torch.inference_mode()
    def embed(text):
        tokens = tokenizer(text, return_tensors="pt", truncation=True).to(network.device)
        return network(**tokens).last_hidden_state[0].float().mean(0)

    pairs = zip(texts, real, strict=True)
    cosines = [float(torch.cosine_similarity(embed(a), embed(b), 0)) for a, b in pairs]
    return f"closeness {fmean(cosines):.2f} ± {stdev(cosines) / len(cosines) ** 0.5:.2f}"


def compare_prompts(chosen, archive, llm):
    def window_prompt(earlier, channel, count):
        question = question_of(as_thread(earlier), Settings())
        lines = [prompt_line(message, 200) for message in channel[-count:]]
        return "\n".join(["Conversation:", *lines, prompt_ending(question)])

    def short(earlier, channel, similar):
        return draft_reply(as_thread(earlier), similar, llm, max_tokens=REPLY_TOKENS).reply

    def window(earlier, channel, similar):
        prompt = window_prompt(earlier, channel, WINDOW)
        return without_echo(llm.write(INSTRUCTIONS, prompt, max_tokens=REPLY_TOKENS), prompt)

    real = [reply.text for _, _, reply in chosen]
    matches = [find_similar(as_thread(earlier), archive) for earlier, _, _ in chosen]
    print("another case's real reply:", closeness(real[1:] + real[:1], real))
    best = [similar[0].answer.text if similar else "" for similar in matches]
    print("the best earlier answer, with no LLM:", closeness(best, real))
    history = unbraid.load_method().history
    longest = [len(llm.model.encode(window_prompt(e, c, history))) for e, c, _ in chosen]
    print(f"the {history} messages that splitting reads: {fmean(longest):.0f} prompt tokens")
    topic_words(chosen[0][0])  # Loading is not timed.
    for write in (short, window):
        tokens, started = llm.usage.prompt_tokens, time.process_time()
        texts = [
            write(earlier, channel, [match.thread for match in similar])
            for (earlier, channel, _), similar in zip(chosen, matches, strict=True)
        ]
        seconds = (time.process_time() - started) / len(chosen)
        tokens = (llm.usage.prompt_tokens - tokens) / len(chosen)
        print(f"{write.__name__}: {tokens:.0f} prompt tokens, {seconds:.1f} s,", end=" ")
        print(closeness(texts, real), flush=True)


def print_kinds(found, archive, llm, count):
    """Split and draft on the paper's four kinds of chat, and print the drafts to be judged."""
    threads = [earlier for earlier, _, _ in found if len(earlier) <= 12]
    two = iter(t for t in threads if len({message.author for message in t}) == 2)
    more = iter(t for t in threads if len({message.author for message in t}) > 2)

    def between_the_same_two(first, second):
        names = dict(zip(*(as_thread(t).participants for t in (second, first)), strict=True))
        renamed = [replace(message, author=names[message.author]) for message in second]
        for message in renamed:
            for old, new in names.items():
                message.text = message.text.replace(old, new)
        return [first, renamed]

    kinds = {
        "two people, one topic": lambda: [next(two)],
        "more people, one topic": lambda: [next(more)],
        "two people, two topics": lambda: between_the_same_two(next(two), next(two)),
        "more people, two topics": lambda: [next(two), next(two)],
    }
    for kind, make in kinds.items():
        for seed in range(count):
            mixed = interleave(make(), Random(seed))
            chat = [unbraid.Message(message.text, message.author) for message in mixed]
            last = max(unbraid.split(chat), key=lambda thread: int(thread.messages[-1].id))
            result = draft_reply(last, archive, llm, max_tokens=REPLY_TOKENS)
            print(f"\n## {kind}", *(f"{m.author}: {m.text}" for m in last.messages), sep="\n")
            for similar in result.similar[:1]:
                print(f"SIMILAR: {similar.question.text}\nITS ANSWER: {similar.answer.text}")
            print(f"DRAFT: {result.reply!r}", flush=True)


def print_suggestions(path, count):
    """What the reply box would hold as each question is asked, for a judge to read."""
    archive, asked = Archive(unbraid.split(path)), 0
    rows = [row for row in archive.rows if row.question]
    for row in Random(0).sample(rows, len(rows)):
        thread, asked = archive.thread(row.channel, row.thread), asked + 1
        question = [message for message in thread.messages if message.id == row.question]
        alone = replace(thread, messages=question)
        if suggestion := draft_reply(alone, archive, answers_from=archive.channels()).suggestion:
            print(f"Q: {question[0].text!r}\nA: {suggestion!r}\n")
            if (count := count - 1) == 0:
                break
    print(f"These were the suggestions for {asked:,} questions.")


def time_store(path):
    with Store(path, read_only=True) as store:
        times = []
        for conversation in store.queue(states=OPEN_STATES, limit=200).conversations:
            started = time.process_time()
            find_similar(conversation.excerpt, store)
            times.append((time.process_time() - started) * 1000)
        messages = sum(channel.messages for channel in store.channels())
    print(f"{messages:,} messages: median {median(times):.0f} ms, slowest {max(times):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("what", choices=["prompts", "kinds", "store", "suggestions"])
    parser.add_argument("--local-llm", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--drafts", type=int, default=12)
    options = parser.parse_args()
    if options.what == "store":
        return time_store(options.path)
    if options.what == "suggestions":
        return print_suggestions(options.path, options.drafts)
    archive = Archive(map(as_thread, labelled_threads(options.path / "train")))
    llm = open_llm(local_llm=options.local_llm, no_cache=True)
    found = cases(options.path / "dev")
    if options.what == "prompts":
        return compare_prompts(found[: options.drafts], archive, llm)
    return print_kinds(found, archive, llm, options.drafts // 4)


if __name__ == "__main__":
    main()

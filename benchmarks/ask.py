"""How often `ask` finds the right stock reply in Ubuntu's logs, and its speed in a large store.

python benchmarks/ask.py hits UBUNTU [--choosing]
python benchmarks/ask.py speed UBUNTU [--copies N]

A helper who writes "!grub | ana" has said what answers ana's last line. That line is asked of the
train logs, and it is a hit if one of the first five conversations calls the same reply.
"""

import argparse
import re
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median, quantiles
from typing import NamedTuple

import numpy as np

import unbraid
from unbraid.search import Archive
from unbraid.search.terms import keys_in

CALL = re.compile(r"\s*!\s*([\w.+-]+)\s*(?:[|>]\s*([^\s,:]+))?")
# Replies about how to behave in the channel, or about which language to write in.
MANNERS = """
    anybody anyone ask attitude away behelpful best better bot botabuse botsnack brain caps coc
    cookie details discuss doesntwork elaborate enter flood google guidelines hello help helpme hi
    imagebin justask language lol msgthebot nickspam noob offtopic ohmy opinion ops ot pastbin paste
    pastebin pastebinit patience please pm poll polls question repeat rtfm someone spam tab test
    thanks topic troll u ubottu ubotu welcome who work yay
    arabic br ch chinese cn cz de english es fi fr french german gr hu id il in ir it jp nl no pl pt
    ro ru russian sa se spanish tr
"""
WORDS_IN_A_QUESTION = 6


class Question(NamedTuple):
    log: str
    text: str
    reply: str


def logs(folder):
    return [list(unbraid.read(path)) for path in sorted(folder.glob("*.raw.txt"))]


def questions(log):
    last, manners = {}, set(MANNERS.split())
    for message in log:
        if message.system:
            continue
        call = CALL.match(message.text)
        if call and (call[2] or "").lower() in last and call[1].lower() not in manners:
            yield Question(message.channel, last[call[2].lower()].text, call[1].lower())
        last[message.author.lower()] = message


def by_ask(threads):
    archive, channels = Archive(threads), {thread.channel for thread in threads}

    def search(question):
        found = archive.ask(question.text, channels=channels - {question.log})
        return [archive.thread(match.row.channel, match.row.thread) for match in found]

    return search


def by_scores(threads, score):
    channels = np.array([thread.channel for thread in threads])

    def search(question):
        scores = np.where(channels == question.log, -np.inf, score(question.text))
        return [threads[n] for n in np.argsort(-scores)[:5]]

    return search


def by_bm25(threads):
    counts = [Counter(key for m in t.messages for key in keys_in(m.text)) for t in threads]
    mean_length, postings = fmean(count.total() for count in counts), defaultdict(dict)
    for n, count in enumerate(counts):
        damping = 1.2 * (0.25 + 0.75 * count.total() / mean_length)
        for key, times in count.items():
            postings[key][n] = times / (times + damping)

    def score(text):
        scores = np.zeros(len(threads))
        for having in filter(None, (postings[key] for key in set(keys_in(text)))):
            rarity = np.log((len(threads) + 1) / (len(having) + 0.5))
            scores[list(having)] += rarity * np.array(list(having.values()))
        return scores

    return by_scores(threads, score)


def measure_hits(ubuntu, choosing):
    train = logs(ubuntu / "train")
    threads = [t for log in train for t in unbraid.split(log) if len(t.messages) > 1]
    calls, logs_calling = {}, defaultdict(set)
    for thread in threads:
        found = (CALL.match(message.text) for message in thread.messages)
        calls[thread.channel, thread.id] = {call[1].lower() for call in found if call}
        for reply in calls[thread.channel, thread.id]:
            logs_calling[reply].add(thread.channel)
    asking = train if choosing else logs(ubuntu / "dev") + logs(ubuntu / "test")
    asked = [question for log in asking for question in questions(log)]
    fair = [
        bool(logs_calling[q.reply] - {q.log}) and len(q.text.split()) >= WORDS_IN_A_QUESTION
        for q in asked
    ]
    print(f"{len(threads):,} conversations, {len(asked):,} questions, {sum(fair):,} of them fair")
    for name, method in ("BM25", by_bm25), ("ask", by_ask):
        search = method(threads)
        hits = np.array([any(q.reply in calls[t.channel, t.id] for t in search(q)) for q in asked])
        print(f"{name:5} all {hits.mean():.1%}, fair {hits[fair].mean():.1%}")


def measure_speed(ubuntu, copies):
    train = logs(ubuntu / "train")
    texts = [question.text for log in logs(ubuntu / "dev") for question in questions(log)]
    with unbraid.Inbox() as inbox:
        for copy in range(copies):
            for log in train:
                name = f"{log[0].channel} {copy}"
                inbox.load(replace(m, channel=name, channel_info=None) for m in log)
        size = sum(channel.messages for channel in inbox.channels())
        marks = [time.process_time()]
        for text in texts:
            inbox.ask(text)
            marks.append(time.process_time())
        first, *rest = (1000 * (end - start) for start, end in pairwise(marks))
        print(f"{size:,} messages: the first ask {first:.0f} ms,", end=" ")
        print(f"then median {median(rest):.0f} ms, 95th {quantiles(rest, n=20)[-1]:.0f} ms")
        names = [channel.name for channel in inbox.channels()]
        for share in 10, 1:
            started = time.process_time()
            inbox.faq(channels=names[::share])
            print(f"faq on 1/{share} of them: {time.process_time() - started:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["hits", "speed"])
    parser.add_argument("ubuntu", type=Path)
    parser.add_argument("--choosing", action="store_true", help="Ask the train logs' questions.")
    parser.add_argument("--copies", type=int, default=5)
    options = parser.parse_args()
    if options.what == "hits":
        return measure_hits(options.ubuntu, options.choosing)
    return measure_speed(options.ubuntu, options.copies)


if __name__ == "__main__":
    main()

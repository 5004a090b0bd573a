"""How many of a question's replies a search finds in 2,000 characters, by how the chat was cut.

python benchmarks/chunks.py LABELLED...

A question opens a labelled conversation, with a question mark and at least five words, and its
replies are what others write there. The question is the query, BM25 ranks the pieces of its log,
and the best fill the budget. A reply is found if its first 80 characters are. Splitting sees no
labels, topics or reply links. Each figure is the mean share of a question's replies that is found.
"""

import argparse
import re
import sqlite3
from collections import defaultdict
from statistics import fmean

import unbraid
from unbraid.chat import group_threads
from unbraid.evaluation.corpus import read_labelled
from unbraid.writers.assessed import assessed
from unbraid.writers.chunks import chunks_of
from unbraid.writers.layout import Layout

BUDGET = 2000


def line(message):
    return f"{message.author}: {message.text}"


def questions(log):
    by_label = defaultdict(list)
    for message in log.messages:
        if message.label is not None and not message.system:
            by_label[message.label].append(message)
    for first, *rest in by_label.values():
        replies = [message for message in rest if message.author != first.author]
        if replies and "?" in first.text and len(first.text.split()) >= 5:
            yield first, replies


def chunks(placed, size):
    texts = [chunk["text"] for chunk in chunks_of(assessed(placed, None), Layout(size))]
    return texts, texts


def windows(lines, size):
    """Whole messages, each window starting halfway through the one before."""
    texts, start = [], 0
    while start < len(lines):
        end, length = start + 1, len(lines[start])
        while end < len(lines) and (length := length + 1 + len(lines[end])) <= size:
            end += 1
        texts.append("\n".join(lines[start:end]))
        start = max((start + end) // 2, start + 1)
    return texts, texts


def best_message_and_what_follows(lines):
    return lines, ["\n".join(lines[start : start + 200])[:BUDGET] for start in range(len(lines))]


def best_message_and_its_conversation(placed):
    pairs = [
        best_message_and_what_follows(list(map(line, thread.messages)))
        for thread in group_threads(message for message in placed if not message.system)
    ]
    return [[text for pair in pairs for text in pair[side]] for side in (0, 1)]


def shares_found(indexed, shown, asked):
    index = sqlite3.connect(":memory:")
    index.execute("CREATE VIRTUAL TABLE pieces USING fts5 (text, tokenize = 'porter unicode61')")
    index.executemany("INSERT INTO pieces (rowid, text) VALUES (?, ?)", enumerate(indexed))
    for question, replies in asked:
        words = list(dict.fromkeys(re.findall(r"\w+", question.text.lower())))[:60]
        query = "SELECT rowid FROM pieces WHERE pieces MATCH ? ORDER BY rank LIMIT 50"
        best = index.execute(query, [" OR ".join(f'"{word}"' for word in words)])
        found = "\n".join(shown[number] for (number,) in best)[:BUDGET]
        yield fmean(line(reply)[:80] in found for reply in replies)


def ways_to_cut(log):
    lines = [line(message) for message in log.messages if not message.system]
    placed = list(unbraid.stream(log.unlabelled()))
    true = [message.copy() for message in log.messages]
    for message in true:
        message.thread = message.label or message.id
    return {
        "chunks of 2,000": chunks(placed, 2000),
        "windows of 2,000": windows(lines, 2000),
        "the best message and what follows": best_message_and_what_follows(lines),
        "the same, within its conversation": best_message_and_its_conversation(placed),
        "chunks of 2,000, split by the labels": chunks(true, 2000),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", nargs="+")
    for path in parser.parse_args().labelled:
        shares = defaultdict(list)
        for log in read_labelled(path):
            asked = list(questions(log))
            for way, (indexed, shown) in ways_to_cut(log).items():
                shares[way] += shares_found(indexed, shown, asked)
        print(f"{path}: {len(shares[way])} questions")
        for way, found in shares.items():
            print(f"  {way:<40}{fmean(found):.2f}", flush=True)


if __name__ == "__main__":
    main()

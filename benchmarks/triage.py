"""How often triage agrees with the model-labelled moments, and what it costs.

python benchmarks/triage.py true corpora         given each true conversation
python benchmarks/triage.py raw corpora          from the channel as it stood at each moment
python benchmarks/triage.py emergency corpora    where a fresh emergency lands in a busy Discord
python benchmarks/triage.py speed FILE...        CPU time beside splitting
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from random import Random
from statistics import median

import unbraid
from unbraid.chat import Message, Thread
from unbraid.training.triage import labels
from unbraid.triage import Row, Settings, assess_each, rank

DATA = Path(__file__).parents[1] / "data"
CONTEXT = 150
# None of these is among the phrases that the model trains on.
EMERGENCIES = [
    "Production went down ten minutes ago and records are being lost",
    "help!! all of our gateways are dead and customers have no service",
    "someone broke into our server and is deleting the database",
    "we have a full outage, nobody can log in, need a hand right now",
    "our live cluster is wiping its disks, how do we stop it",
    "the shop has been offline for an hour and we're losing every order",
    "urgent, the main system crashed and the backups are corrupt",
    "se nos cayó producción y los clientes no pueden pagar, ayuda urgente",
    "Notfall: unser Server ist ausgefallen und Daten gehen verloren",
    "本番サーバーが停止してデータが失われています、至急対応お願いします",
]

Moment = tuple[labels.Labelled, int]


def unlabelled(messages: Iterable[Message]) -> list[Message]:
    """With no topic, and without the reactions that came later."""
    return [
        Message(m.text, m.author, m.time, m.id, "", m.system, reply_to=m.reply_to) for m in messages
    ]


def given_the_conversation(moments: list[Moment], settings: Settings) -> Iterator[Row | None]:
    threads = (Thread("", "", unlabelled(each.messages[: at + 1])) for each, at in moments)
    return (row for _, row in assess_each(threads, settings))


def from_the_channel(moments: list[Moment], settings: Settings) -> Iterator[Row | None]:
    """The row of whichever conversation the splitter puts the moment's last message in."""

    def found(each: labels.Labelled, at: int) -> Thread:
        channel, id = labels.channel(each.file), each.messages[at].id
        end = list(channel).index(id) + 1
        so_far = unlabelled(list(channel.values())[max(end - CONTEXT, 0) : end])
        return next(thread for thread in unbraid.split(so_far) if thread.messages[-1].id == id)

    return (row for _, row in assess_each((found(*moment) for moment in moments), settings))


def report(moments: list[Moment], rows: Iterable[Row | None]) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (each, at), row in zip(moments, rows, strict=True):
        if row is None:
            continue
        truth, state = each.codes[at][1], row.state.value[0]
        starred = [
            m.id
            for m, code in zip(each.messages, each.codes[: at + 1], strict=False)
            if "*" in code
        ]
        facts = {"all": True, "right": truth == state}
        for name, states in (("open", "uw"), ("waiting", "w")):
            is_true, is_found = truth in states, state in states
            facts |= {
                f"{name} true": is_true,
                f"{name} found": is_found,
                name: is_true and is_found,
            }
        if starred and truth == "a":
            codes = dict(zip((m.id for m in each.messages), each.codes, strict=True))
            picked = codes.get(row.answer or "", "")
            facts |= {"answers": True, "best": row.answer == starred[-1]}
            facts["an answer"] = picked.startswith("A") or "*" in picked
        for group in {each.corpus, "everyday" if each.corpus == "everyday" else "~ all real chat"}:
            counts[group].update(name for name, holds in facts.items() if holds)

    shares = [("open", "open found"), ("open", "open true"), ("waiting", "waiting found")]
    shares += [("waiting", "waiting true"), ("right", "all"), ("best", "answers")]
    shares += [("an answer", "answers")]
    print(f"{'':16} moments  needs a reply: P, R  waiting: P, R   state  answer: best, any")
    for group, count in sorted(counts.items()):
        cells = "".join(
            f"{100 * count[part] / max(count[whole], 1):9.0f}" for part, whole in shares
        )
        print(f"{group:16} {count['all']:7}  {cells}")


def emergency(corpora: Path, settings: Settings) -> None:
    random, places, texts = Random(0), [], cycle(EMERGENCIES)
    channels = [unlabelled(unbraid.read(path)) for path in sorted(corpora.glob("discord/dev/*"))]
    for channel in random.choices(channels, [len(each) for each in channels], k=40):
        so_far = channel[: random.randrange(len(channel) // 2, len(channel))]
        alarm = replace(so_far[-1], id="alarm", author="newcomer", text=next(texts), reply_to=None)
        rows = rank(unbraid.split([*so_far, alarm]), settings=settings)
        places.append(next(n for n, row in enumerate(rows, 1) if "alarm" in row.messages))
    print(f"median place {median(places):g}, in the top three {sum(n <= 3 for n in places)} of 40")


def speed(files: list[Path], settings: Settings) -> None:
    messages = unlabelled(message for file in files for message in unbraid.read(file))
    for number, message in enumerate(messages):
        message.id, message.reply_to = str(number), None
    rank(unbraid.split(messages[:100]), settings=settings)  # Loads both models.
    start = time.process_time()
    threads = unbraid.split(messages)
    split = time.process_time()
    rank(threads, settings=settings)
    splitting, triage = split - start, time.process_time() - split
    each = 1e6 / len(messages)
    print(f"{len(messages):,} messages, each {splitting * each:.1f} + {triage * each:.1f} µs")
    print(f"triage costs {triage / splitting:.2f} times as much as splitting")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["true", "raw", "emergency", "speed"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--model", help="instead of the bundled triage model")
    parser.add_argument(
        "--left-out", nargs="*", default=[], help="corpora that it did not train on"
    )
    parser.add_argument("--every", type=int, default=1, help="take only every nth moment")
    options = parser.parse_args()
    settings, corpora = Settings(model=options.model), options.paths[0]
    if options.measure == "speed":
        return speed(options.paths, settings)
    if options.measure == "emergency":
        return emergency(corpora, settings)
    labelled = [*labels.moments(DATA / "moments/dev.tsv", corpora)]
    if options.left_out:
        trained_on = labels.moments(DATA / "moments/train.tsv", corpora)
        labelled += [each for each in trained_on if each.corpus in options.left_out]
    labelled += labels.everyday(DATA / "everyday/dev")
    moments = [
        (each, at)
        for each in labelled
        for at, message in enumerate(each.messages)
        if settings.is_person(message) and each.codes[at] != "--"
    ]
    rows = given_the_conversation if options.measure == "true" else from_the_channel
    moments = moments[:: options.every]
    return report(moments, rows(moments, settings))


if __name__ == "__main__":
    main()

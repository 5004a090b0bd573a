"""Make more conversations from few labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from random import Random

from unbraid.training.triage.examples import Conversation, Said
from unbraid.training.triage.labels import Phrases

# What may follow each act or state in a made-up conversation: who, a kind of phrase, its code.
_OPENINGS = {
    ("asker", "ask", "Qu"): 14,
    ("asker", "blocked", "Qu1"): 1,
    ("asker", "serious", "Qu2"): 1.2,
    ("asker", "emergency", "Qu3"): 3.5,
}
_WHILE_OWED = {
    ("helper", "answer", "Aa*"): 5,
    ("helper", "back", "Ba"): 2,
    ("onlooker", "neither", "Mw"): 2,
    ("onlooker", "greeting", "Mw"): 0.3,
    ("newcomer", "ask", "Qw"): 0.4,
    ("asker", "bump", "Iw"): 0.7,
    ("asker", "solved", "Ta"): 1.2,
}
_AFTER: dict[str, dict[tuple[str, str, str], float]] = {
    "B": {("asker", "detail", "Iw"): 8, ("newcomer", "ask", "Qw"): 1},
    "A": {
        ("asker", "thanks", "Ta"): 5,
        ("asker", "still", "Sw"): 4,
        ("newcomer", "ask", "Qw"): 0.5,
    },
}
# A phrase that may come first in the same message. It is the later one that counts.
_LEADS = {"ask": "hurry", "still": "thanks", "solved": "thanks", "thanks": "solved"}
# By a real message's code: a kind of phrase to add to it, and the code that it then has.
_CLAUSES = {
    "Qu": [
        *[("emergency", "Qu3"), ("ask", "Qu")] * 3,
        *[("serious", "Qu2"), ("hurry", "Qu2"), ("blocked", "Qu1"), ("greeting", "Qu")],
    ],
    "Ta": [("thanks", "Ta"), ("solved", "Ta")],
    "Sw": [("still", "Sw")],
}
_ADDRESSES = ("@sam ", "kim42: ", "Noor, ", "zx_dev: ")


def composed(languages: Mapping[str, Phrases], count: int, random: Random) -> list[Conversation]:
    """Conversations strung together from phrases of one language."""
    banks = list(languages.values())
    weights = [sum(map(len, bank.values())) ** 0.8 for bank in banks]
    return [_compose(bank, random) for bank in random.choices(banks, weights, k=count)]


def _compose(bank: Phrases, random: Random) -> Conversation:
    conversation: list[Said] = []

    def say(choices: Mapping[tuple[str, str, str], float]) -> None:
        if known := [choice for choice in choices if choice[1] in bank]:
            [(who, kind, code)] = random.choices(known, [choices[choice] for choice in known])
            text = _retyped(random.choice(bank[kind]), random)
            if kind in _LEADS and _LEADS[kind] in bank and random.random() < 0.12:
                text = f"{_retyped(random.choice(bank[_LEADS[kind]]), random)} {text}"
                code = f"{code}2" if kind == "ask" else code
            if conversation and who != conversation[-1].who and random.random() < 0.15:
                text = random.choice(_ADDRESSES) + text
            who = f"newcomer {len(conversation)}" if who == "newcomer" else who
            conversation.append(Said(who, text, random.lognormvariate(5, 1.5), code))

    if random.random() < 0.08:
        say({("asker", "greeting", "Cc"): 1})
    if random.random() < 0.42:
        for _ in range(random.choice([1, 1, 2, 3])):
            say({("asker", "chat", "Cc"): 1, ("onlooker", "chat", "Cc"): 1})
        if random.random() < 0.8:
            return conversation
    say(_OPENINGS)
    for _ in range(random.choice([0, 1, 2, 2, 3, 4])):
        code = conversation[-1].code
        act, state = code[0], code[1]
        if (
            act in "QS"
            and conversation[-1].who == "asker"
            and "polite" in bank
            and random.random() < 0.15
        ):
            # So soon, and before any reply, thanks are only part of asking.
            text = _retyped(random.choice(bank["polite"]), random)
            conversation.append(Said(conversation[-1].who, text, random.uniform(0, 70), "Iw"))
            continue
        if conversation[-1].who.startswith("newcomer"):
            break
        say(_AFTER.get(act, {}) if state == "a" else _WHILE_OWED)
    return conversation


def _retyped(text: str, random: Random) -> str:
    """So that a phrase's punctuation does not give its kind away."""
    chance = random.random()
    if chance < 0.25 and text[-1].isalnum():
        return text + random.choice([".", ".", "!", "!!", "..."])
    return text.replace(",", "") if chance > 0.85 else text


class Variations:
    """Labelled conversations with other words, other pauses, and other people's questions."""

    def __init__(
        self, conversations: Sequence[Conversation], random: Random, phrases: Phrases | None = None
    ) -> None:
        """`phrases` are in the conversations' language."""
        self._random, self._phrases = random, phrases
        self._questions = [each for each in conversations if each[0].code.startswith("Q")]
        self._alike: defaultdict[tuple[object, ...], list[str]] = defaultdict(list)
        for conversation in conversations:
            for position, said in enumerate(conversation):
                self._alike[_role(conversation, position)].append(said.text)

    def of(self, conversation: Conversation) -> Conversation:
        random = self._random
        swapped = random.choice([0, 0.3, 0.6])
        pace = 0 if random.random() < 0.1 else random.lognormvariate(0, 1)
        varied = []
        for position, (who, text, pause, code) in enumerate(conversation):
            if random.random() < swapped and code != "--":
                text = random.choice(self._alike[_role(conversation, position)])
            if self._phrases and code in _CLAUSES and random.random() < 0.12:
                text, code = self._with_a_clause(self._phrases, text, code)
            varied.append(Said(who, text, pause * pace, code))
        return self._joined(varied) if random.random() < 0.05 else varied

    def _with_a_clause(self, phrases: Phrases, text: str, code: str) -> tuple[str, str]:
        """Phrases are bare, but a real emergency comes with versions, logs and links around it."""
        kind, code = self._random.choice(_CLAUSES[code])
        clause = self._random.choice(phrases[kind])
        if kind == "hurry" or self._random.random() < 0.65:
            return f"{clause}{self._random.choice(['. ', ': ', ', ', ' '])}{text}", code
        return f"{text} {clause}", code

    def _joined(self, earlier: Conversation) -> Conversation:
        """A new question that a wrong split has joined to this conversation."""
        random = self._random
        first, *rest = random.choice(self._questions)[: random.randint(1, 4)]
        asker = random.choice(earlier).who if random.random() < 0.25 else first.who
        later = [first._replace(pause=random.lognormvariate(7, 3)), *rest]
        later = [said._replace(who=asker) if said.who == first.who else said for said in later]
        return [*earlier[: random.randint(1, len(earlier))], *later]


def _role(conversation: Conversation, position: int) -> tuple[object, ...]:
    said = conversation[position]
    return said.code.replace("u", "w"), position == 0, said.who == conversation[0].who

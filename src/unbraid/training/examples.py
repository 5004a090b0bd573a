"""Turn a pair or a true conversation into the tokens that fine-tuning learns from."""

from dataclasses import dataclass
from random import Random

from unbraid.chat import Message
from unbraid.llm.local import LocalModel
from unbraid.llm.local_transcript import Transcript
from unbraid.training.pairs import Pair

Record = Pair | list[Message]


@dataclass(frozen=True, slots=True)
class Example:
    """The model reads `given` and is trained to write `wanted`."""

    given: list[int]
    wanted: list[int]


def to_example(record: Record, model: LocalModel, longest: int, random: Random) -> Example:
    """At most `longest` tokens. A longer record gives another part of itself each time."""
    longest = min(longest, model.context_length)
    if isinstance(record, Pair):
        example = _from_pair(record, model, longest, random)
    else:
        example = _from_thread(record, Transcript(model), longest, random)
    wanted = example.wanted[: max(longest - len(example.given), longest // 2)]
    return Example(example.given[len(wanted) - longest :], wanted)


def _from_pair(pair: Pair, model: LocalModel, longest: int, random: Random) -> Example:
    while True:
        if pair.earlier is None:
            given, answer = model.encode_instruction(pair.prompt), f" {pair.answer}"
        else:
            turns = [*pair.earlier, {"role": "user", "content": pair.prompt}]
            given, answer = model.encode_turns(turns), pair.answer
        wanted = [*model.encode(answer), model.tokenizer.eos_token_id]
        # An answer cut off short of its prompt's end would teach the model to drop messages.
        if len(given) + len(wanted) <= longest or not (halves := pair.halves()):
            return Example(given, wanted)
        pair = random.choice(halves)


def _from_thread(
    thread: list[Message], transcript: Transcript, longest: int, random: Random
) -> Example:
    """A conversation just as detection shows it to the model."""
    lines = [transcript.message(message) for message in thread]
    while len(lines) > 1 and len(transcript.heading) + sum(map(len, lines)) > longest:
        lines = random.choice([lines[: len(lines) // 2], lines[len(lines) // 2 :]])
    return Example(transcript.heading, [token for line in lines for token in line])

"""Train the word vectors of `ask` on folders of labelled chat. It needs the `train` extra."""

import argparse
from pathlib import Path

import numpy as np

from unbraid.text.stems import terms_of
from unbraid.text.vectors import key_of, save
from unbraid.text.words import words
from unbraid.training.model.encoder import Encoder
from unbraid.training.search.corpus import conversations, vocabulary
from unbraid.training.search.fit import Bag, Line, Recipe, fit


def train(folders: list[Path], out: Path, sentences: int, recipe: Recipe) -> None:
    encoder, chat = Encoder(), list(conversations(folders))
    terms = vocabulary((turn.text for turns in chat for turn in turns), encoder.vocabulary())
    rows = {term: row for row, term in enumerate(terms)}

    def bag(text: str) -> Bag:
        found = dict.fromkeys(term for word in words(text) for term in terms_of(word))
        return np.array([rows[term] for term in found if term in rows], np.int64)

    bags = {turn.text: bag(turn.text) for turns in chat for turn in turns}
    lines = [[Line(who, bags[text]) for who, text in turns if len(bags[text])] for turns in chat]
    # The encoder is slow, so it reads the questions, and then a sample of the fuller replies.
    openings = [turns[0].text for turns in chat if len(bags[turns[0].text]) >= 2]
    sample = sorted((text for text in bags if len(bags[text]) >= 4), key=key_of)
    taught = list(dict.fromkeys(openings + sample))[:sentences]
    spellings, uses = zip(*terms.values(), strict=True)
    vectors = fit(
        [each for each in lines if len(each) > 1],
        [bags[text] for text in taught],
        encoder.meanings(taught),
        encoder.meanings(spellings),
        np.array(uses),
        recipe,
    )
    save(out, list(terms), vectors)
    print(f"{len(terms):,} terms from {len(chat):,} conversations are in {out}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m unbraid.training.search", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True, help="A .npz file.")
    parser.add_argument("--sentences", type=int, default=50_000, help="For the encoder to read.")
    parser.add_argument("--steps", type=int, default=Recipe.steps)
    options = parser.parse_args()
    train(options.folders, options.output, options.sentences, Recipe(steps=options.steps))


if __name__ == "__main__":
    main()

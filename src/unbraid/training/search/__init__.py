"""Train the word vectors that `ask` uses: `python -m unbraid.training.search --help`."""

"""LoRA fine-tuning of a causal language model, on pairs from `mix` or on labelled chat."""

import hashlib
import logging
import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any

from unbraid.errors import UnbraidError
from unbraid.llm.local import LocalModel
from unbraid.llm.local_weights import explaining_memory
from unbraid.methods.perplexity.thresholds import forget_thresholds
from unbraid.training import checkpoint
from unbraid.training.examples import Example, Record, to_example
from unbraid.training.mix import labelled_threads
from unbraid.training.pairs import Pair, read_pairs
from unbraid.training.recipe import Recipe

_WARM_UP_STEPS = 5
_MOST_HELD_OUT = 32

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Result:
    """The losses are in nats a token, on records that were not trained on."""

    steps: int
    held_out: int
    loss_before: float
    loss_after: float


def finetune(
    data: str | Path,
    local_llm: str | Path,
    folder: str | Path,
    recipe: Recipe | None = None,
    *,
    steps: int | None = None,
    save_every: int = 10,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Result:
    """Train until `steps`, by default one pass, and go on from the folder's checkpoint if any."""
    model, folder, recipe = LocalModel(local_llm), Path(folder), recipe or Recipe()
    records = _read_records(Path(data))
    run = _describe_run(model, records, recipe)
    state = checkpoint.read_progress(folder, run)

    Random(recipe.seed).shuffle(records)
    count = min(max(len(records) // 10, 1), _MOST_HELD_OUT)
    held_out, training = records[:count], records[count:]
    if steps is None:
        steps = math.ceil(len(training) / recipe.batch_size)

    with explaining_memory(model.name):
        trainer = _Trainer(model, recipe)
        if state is None:
            state = checkpoint.Progress(run, trainer.loss(held_out))
        else:
            checkpoint.restore(folder, trainer.network, trainer.optimizer)
            _log.info("%s: going on from step %d.", folder, state.step)
        # Now, so that a folder that cannot be written fails before the work and not after.
        checkpoint.save(folder, state, trainer.network, trainer.optimizer)
        for step in progress(range(state.step, steps)):
            trainer.step(step, training)
            state.step = step + 1
            if state.step % save_every == 0 or state.step == steps:
                forget_thresholds(folder)
                checkpoint.save(folder, state, trainer.network, trainer.optimizer)
        return Result(state.step, count, state.loss_before, trainer.loss(held_out))


def _read_records(path: Path) -> list[Record]:
    records: list[Record] = [*(read_pairs(path) or labelled_threads(path))]
    if len(records) < 2:
        raise UnbraidError(
            f"{path}: holds one pair or conversation, and fine-tuning must hold one out to "
            "measure itself. Give more chat."
        )
    return records


def _describe_run(model: LocalModel, records: list[Record], recipe: Recipe) -> dict[str, Any]:
    digest = hashlib.sha256()
    for record in records:
        if isinstance(record, Pair):
            content: Any = [record.earlier, record.prompt, record.answer]
        else:
            content = [[message.author, message.text] for message in record]
        digest.update(ascii(content).encode())
    return {
        "model": str(Path(model.name).resolve()) if Path(model.name).is_dir() else model.name,
        "data set": digest.hexdigest(),
        **{f"--{name.replace('_', '-')}": value for name, value in asdict(recipe).items()},
    }


class _Trainer:
    """Each step depends only on its number, so a resumed run equals one that never stopped."""

    def __init__(self, model: LocalModel, recipe: Recipe) -> None:
        import peft
        import torch

        self._model = model
        self._recipe = recipe
        settings = peft.LoraConfig(
            task_type="CAUSAL_LM",
            target_modules="all-linear",
            r=recipe.rank,
            lora_alpha=2 * recipe.rank,
        )
        network = model.network
        torch.manual_seed(recipe.seed)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # It stays in evaluation mode, without dropout.
            self.network = peft.get_peft_model(network, settings).eval()
        self._weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(self._weights, weight_decay=0.0)

    def step(self, number: int, records: list[Record]) -> None:
        import torch

        size = self._recipe.batch_size
        positions = range(number * size, (number + 1) * size)
        batch = [self._example(records[at % len(records)], at) for at in positions]
        tokens = sum(len(example.wanted) for example in batch)
        # One example at a time needs no padding, and least memory.
        for example in batch:
            (self._summed_loss(example) / tokens).backward()
        if not torch.nn.utils.clip_grad_norm_(self._weights, 1.0).isfinite():
            raise UnbraidError(
                f"Training diverged at step {number + 1}. Start again with a lower --learning-rate."
            )
        warmth = min((number + 1) / _WARM_UP_STEPS, 1)
        self.optimizer.param_groups[0]["lr"] = self._recipe.learning_rate * warmth
        self.optimizer.step()
        self.optimizer.zero_grad()

    def loss(self, records: list[Record]) -> float:
        import torch

        examples = [self._example(record, at) for at, record in enumerate(records)]
        with torch.no_grad():
            total = sum(float(self._summed_loss(example)) for example in examples)
        return total / sum(len(example.wanted) for example in examples)

    def _example(self, record: Record, position: int) -> Example:
        random = Random(f"{self._recipe.seed}/{position}")
        return to_example(record, self._model, self._recipe.max_tokens, random)

    def _summed_loss(self, example: Example) -> Any:
        import torch

        tokens = torch.tensor(example.given + example.wanted, device=self.network.device)
        count = len(example.wanted)
        output = self.network(input_ids=tokens[None, :-1], use_cache=False, logits_to_keep=count)
        logits = output.logits[0, -count:].float()
        return torch.nn.functional.cross_entropy(logits, tokens[-count:], reduction="sum")

"""Run the network."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from unbraid.methods.model.arrays import Array
from unbraid.methods.model.file import ModelFile
from unbraid.methods.model.inputs import Inputs, make_inputs
from unbraid.methods.model.transcript import Transcript

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


class Chances(NamedTuple):
    """By row and slot: how far back a possible parent is (0 for none), and its probability."""

    distances: Array
    probabilities: Array

    def rows(self, start: int, count: int) -> "Chances":
        chosen = slice(start, start + count)
        return Chances(self.distances[chosen], self.probabilities[chosen])


@lru_cache(maxsize=2)
def open_session(network: bytes) -> "InferenceSession":
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # The layers are too small to share out; whole batches run side by side instead.
    options.intra_op_num_threads = 1
    # A plan would be made and kept for every new number of rows.
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


def run_network(network: bytes, inputs: Inputs) -> Chances:
    (probabilities,) = open_session(network).run(None, inputs._asdict())
    return Chances(inputs.distances, probabilities)


def score(model: ModelFile, transcripts: list[Transcript]) -> Chances:
    return run_network(model.network, make_inputs(transcripts, model.design, model.lexicon))

"""The network to ONNX and back. The weights keep their names, so one file serves both ways."""

import logging
import warnings
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from unbraid.methods.model.inputs import Inputs, make_inputs
from unbraid.methods.model.transcript import Transcript
from unbraid.training.model.lexicon import Lexicon
from unbraid.training.model.network import Network

_PREFIX = "network."


class _Probabilities(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        probabilities: Tensor = self.network(*inputs).second.softmax(dim=1)
        return probabilities


def to_onnx(network: Network) -> bytes:
    """A graph from `Inputs` to each slot's probability."""
    size = 37  # Unlike any of the network's own sizes, so that the exporter keeps it variable.
    sample = make_inputs([Transcript(["a"] * size, ["b"] * size, [0] * size, [0] * size, 0, size)])
    rows = torch.export.Dim("rows")
    shapes = tuple({int(name == "pairs"): rows} for name in Inputs._fields)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Probabilities(network).eval(),
            tuple(map(torch.from_numpy, sample)),
            input_names=Inputs._fields,
            output_names=["probabilities"],
            dynamic_shapes=(shapes,),
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter notes the source file and line of every step.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]
    del graph.value_info[:]
    serialized: bytes = model.SerializeToString()
    return serialized


def from_onnx(serialized: bytes) -> Network:
    weights = {
        tensor.name.removeprefix(_PREFIX): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(serialized).graph.initializer
        if tensor.name.startswith(_PREFIX)
    }
    network = Network(Lexicon())
    network.load_state_dict(weights)
    return network.eval()

"""The network to ONNX and back. The weights keep their names, so one file serves both ways."""

import logging
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from unbraid.methods.model.encoder import DIMENSIONS
from unbraid.methods.model.inputs import Inputs, make_inputs
from unbraid.methods.model.transcript import Transcript
from unbraid.training.model.network import Meaning, Network

_WEIGHT_NAME = re.compile(r"networks\.\d+\.(.+)")


class _Probabilities(nn.Module):
    def __init__(self, networks: Sequence[Network]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, *inputs: Tensor) -> Tensor:
        first, *others = (network(*inputs)[1].softmax(dim=1) for network in self.networks)
        probabilities: Tensor = sum(others, first) / len(self.networks)
        return probabilities


def to_onnx(*networks: Network) -> bytes:
    """A graph from `Inputs` to the mean of the networks' probabilities."""
    size = 37  # Unlike any of the network's own sizes, so that the exporter keeps it variable.
    sample = make_inputs([Transcript(["a"] * size, ["b"] * size, [0] * size, [0] * size, 0, size)])
    sample = sample._replace(meanings=np.zeros((size, DIMENSIONS), dtype=np.float32))
    rows = torch.export.Dim("rows")
    shapes = tuple({int(name == "pairs"): rows} for name in Inputs._fields)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Probabilities(networks).eval(),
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
    if not networks[0].meaning:
        graph.input[Inputs._fields.index("meanings")].type.tensor_type.shape.dim[1].dim_value = 0
    # The exporter notes the source file and line of every step.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]
    del graph.value_info[:]
    serialized: bytes = model.SerializeToString()
    return serialized


def from_onnx(serialized: bytes) -> Network:
    """The graph's first network."""
    weights: dict[str, Tensor] = {}
    # In order of name, since weights that several networks share are stored under any one.
    for tensor in sorted(onnx.load_from_string(serialized).graph.initializer, key=lambda t: t.name):
        if match := _WEIGHT_NAME.fullmatch(tensor.name):
            weights.setdefault(match[1], torch.tensor(numpy_helper.to_array(tensor)))
    network = Network(Meaning() if "meaning.axes" in weights else None)
    network.load_state_dict(weights)
    return network.eval()

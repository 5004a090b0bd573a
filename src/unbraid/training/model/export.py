"""From a torch network to a model file, and back."""

import logging
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unbraid.methods.model.file import ModelFile
from unbraid.methods.model.inputs import Inputs, make_inputs
from unbraid.methods.model.lexicon import Lexicon
from unbraid.methods.model.transcript import Transcript
from unbraid.training.model.network import Network

_ROW_AXES = {"messages": 1, "pairs": 2}


class _Probabilities(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.network.probabilities(*inputs)


def to_file(network: Network, lexicon: Lexicon) -> ModelFile:
    weights = nn.utils.parameters_to_vector(network.parameters()).detach().numpy().astype("<f4")
    return ModelFile(_to_onnx(network, lexicon), network.design, lexicon, weights.tobytes())


def from_file(file: ModelFile) -> Network | None:
    """None for a model with another network than today's, which can be run but not trained."""
    network = Network(file.design)
    weights = torch.tensor(np.frombuffer(file.weights, "<f4"))
    if len(weights) != sum(weight.numel() for weight in network.parameters()):
        return None
    nn.utils.vector_to_parameters(weights, network.parameters())
    for weight in network.parameters():
        weight.data = weight.data.clone()  # No longer views of one vector, which export refuses.
    return network.eval()


def _to_onnx(network: Network, lexicon: Lexicon) -> bytes:
    """A graph from `Inputs` to each slot's probability."""
    size = 331  # Several tiles, and unlike the network's own sizes, so that it stays variable.
    transcript = Transcript(["a"] * size, ["b"] * size, [0] * size, [0] * size, 0, size)
    sample = make_inputs([transcript], network.design, lexicon)
    rows = torch.export.Dim.DYNAMIC
    shapes = tuple({_ROW_AXES.get(name, 0): rows} for name in Inputs._fields)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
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
    del model.metadata_props[:]
    _strip_notes(model.graph)
    serialized: bytes = model.SerializeToString()
    return serialized


def _strip_notes(graph: Any) -> None:
    """The exporter notes the source file and line of every step."""
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):  # The body of a loop.
                _strip_notes(attribute.g)

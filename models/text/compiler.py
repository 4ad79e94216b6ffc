"""Exports the networks to ONNX, so that the CPU runs them in int8 and without importing torch."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from models import hub
from models.text.backbone import Trunk
from models.text.encoder import Encoder
from models.text.network import create_inference_network, wrap_for_numpy
from models.text.quantization import quantize_module
from models.text.weights import DEFAULT_ENCODER, SHARED_LAYER_COUNT, HeadFactory, Weights

# Used only to measure each channel's activation statistics for quantization.
CALIBRATION_TEXTS = (
    "Okay.",
    "And what went through your mind when she said that?",
    "I haven't slept properly since March, and honestly I'm scared it won't stop.",
    "we drove to the coast on friday and um my brother paid for everything",
    "It sounds as if part of you wants to quit, while another part finds the evenings too long.",
    "The doctor put me on 50 mg, but I keep forgetting the second tablet, so the headaches came back.",
    "No, never! Why would Tom think that?",
    "Ja, genau.",
    "Wie haben Sie das Gespräch mit Ihrer Vorgesetzten erlebt?",
    "Seit der Trennung ziehe ich mich zurück und trinke abends mehr, als mir guttut.",
    "Am Wochenende waren wir mit den Kindern in Leipzig, das hat mir richtig Freude gemacht.",
    "ich weiß nicht also manchmal bin ich so wütend dass ich kaum luft bekomme",
)


def export_onnx(
    module: nn.Module, inputs: tuple[Tensor, Tensor], axes: tuple[list[int], list[int]], path: Path
) -> None:
    names = ["first", "second"]
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            inputs,
            path,
            input_names=names,
            dynamic_axes=dict(zip(names, axes, strict=True)),
            opset_version=20,
            dynamo=False,
        )


def export_token_module(module: nn.Module, width: int, path: Path) -> None:
    export_onnx(module, (torch.randn(2, 5, width), torch.ones(2, 5)), ([0, 1], [0, 1]), path)


def compile_trunk(directory: Path) -> None:
    trunk = Trunk(DEFAULT_ENCODER, SHARED_LAYER_COUNT).eval().requires_grad_(False)
    assert trunk.lower_layers is not None
    encoder = Encoder(hub.get_entry_path(DEFAULT_ENCODER), wrap_for_numpy(trunk, "cpu"), {}, batch_tokens=1)
    quantize_module(
        trunk.lower_layers, lambda: encoder.encode(lambda states, mask: states, CALIBRATION_TEXTS)
    )
    export_token_module(trunk.lower_layers, trunk.word_embeddings.embedding_dim, directory / "trunk.onnx")


def compile_network(weights: Weights, create_head: HeadFactory, encoder: Encoder, directory: Path) -> None:
    network = create_inference_network(weights, create_head)
    encoder.batch_tokens = 1  # keeps padding out of the calibration statistics
    if network.tower is not None:
        quantize_module(
            network.tower, lambda: encoder.encode(wrap_for_numpy(network, "cpu"), CALIBRATION_TEXTS)
        )
    export_token_module(network, network.width, directory / "tokens.onnx")
    if (context := getattr(network.head, "context", None)) is not None:
        window = torch.randn(9, context.input_width), torch.tensor([2, 5, 9])
        export_onnx(context, window, ([0], [0]), directory / "context.onnx")

"""Whisper's encoder as ONNX graphs of fused int8 operators, for any number of frames."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from models.whisper.weights import Weights, dequantize

CONTRIB_DOMAIN = "com.microsoft"
MIN_GELU_SCALE = 1.0  # keeps GELU's negative side a small part of the range


def quantize_matrix(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Quantize `matrix` of shape (outputs, inputs). Return its int8 transpose and a scale per output.

    Without VNNI, x86 adds two adjacent products in 16 bits. Bounding each pair of weights prevents
    that overflow, and keeps more precision than 7-bit weights.
    """
    max_pair_sums = np.abs(matrix[:, ::2] + matrix[:, 1::2]).max(1)
    scale = np.maximum(np.maximum(max_pair_sums, np.abs(matrix).max(1)), 1e-12) / 127
    return np.rint(matrix / scale[:, None]).astype(np.int8).T, scale


class EncoderGraphBuilder:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._size_bias = ""

    def add_node(self, op_type: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, names, [output], **attributes))
        return output

    def _add_constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def _get_weight(self, name: str) -> NDArray[np.float32]:
        return dequantize(self.weights, f"encoder/{name}")

    def _add_linear(self, x: str, matrix: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        return self.add_node(
            "DynamicQuantizeMatMul", x, *quantize_matrix(matrix), "", bias, domain=CONTRIB_DOMAIN
        )

    def _add_dense(self, x: str, name: str) -> str:
        return self._add_linear(x, self._get_weight(f"{name}/weight"), self._get_weight(f"{name}/bias"))

    def add_layer_norm(self, x: str, name: str = "layer_norm") -> str:
        return self.add_node(
            "LayerNormalization", x, self._get_weight(f"{name}/gamma"), self._get_weight(f"{name}/beta")
        )

    def add_stem(self, mel: str) -> str:
        x = mel
        for name, stride in (("conv1", 1), ("conv2", 2)):
            kernel, bias = self._get_weight(f"{name}/weight"), self._get_weight(f"{name}/bias")
            x = self.add_node(
                "Gelu",
                self.add_node("Conv", x, kernel, bias, pads=[1, 1], strides=[stride]),
                domain=CONTRIB_DOMAIN,
            )
        frame_count = self.add_node("Shape", x, start=2)
        positions = self.add_node(
            "Slice", self._get_weight("position_encodings/encodings"), np.array([0]), frame_count
        )
        return self.add_node("Add", self.add_node("Transpose", x, perm=[0, 2, 1]), positions)

    def add_layer(self, x: str, index: int, is_merged: bool) -> str:
        x = self.add_node("Add", x, self._add_attention(x, f"layer_{index}/self_attention", is_merged))
        return self.add_node("Add", x, self._add_feed_forward(x, f"layer_{index}/ffn"))

    def _add_attention(self, x: str, name: str, is_merged: bool) -> str:
        """Add self-attention in which a merged state is weighted by the number of frames it represents.

        The fused operator is fast only without a bias, so the bias is encoded in an extra column per head.
        """
        normed, head_count = (
            self.add_layer_norm(x, f"{name}/layer_norm"),
            int(self.weights["encoder/num_heads"]),
        )
        matrices, biases = (
            np.split(self._get_weight(f"{name}/linear_0/{part}"), 3) for part in ("weight", "bias")
        )
        head_size = len(biases[0]) // head_count
        head_ends = np.arange(1, head_count + 1) * head_size
        for projection_index, constant in enumerate((1, 0) if is_merged else ()):
            matrices[projection_index] = np.insert(matrices[projection_index], head_ends, 0, axis=0)
            biases[projection_index] = np.insert(biases[projection_index], head_ends, constant)
        query, key, value = (self._add_linear(normed, *part) for part in zip(matrices, biases, strict=True))
        if is_merged:
            column = np.insert(np.zeros(head_count * head_size, np.float32), head_ends, head_size**0.5)
            self._size_bias = self._size_bias or self.add_node("Mul", self.add_node("Log", "sizes"), column)
            key = self.add_node("Add", key, self._size_bias)
        attention = self.add_node(
            "MultiHeadAttention",
            query,
            key,
            value,
            num_heads=head_count,
            scale=head_size**-0.5,
            domain=CONTRIB_DOMAIN,
        )
        return self._add_dense(attention, f"{name}/linear_1")

    def _add_feed_forward(self, x: str, name: str) -> str:
        """Add the feed-forward block, with an int8 scale per state: outliers are hundreds of times larger."""
        hidden = self.add_node(
            "Gelu",
            self._add_dense(self.add_layer_norm(x, f"{name}/layer_norm"), f"{name}/linear_0"),
            domain=CONTRIB_DOMAIN,
        )
        scales = self.add_node(
            "Max", self.add_node("ReduceMax", hidden, axes=[-1]), np.array(MIN_GELU_SCALE, np.float32)
        )
        scaled = self.add_node("Mul", hidden, self.add_node("Reciprocal", scales))
        projected = self.add_node(
            "DynamicQuantizeMatMul",
            scaled,
            *quantize_matrix(self._get_weight(f"{name}/linear_1/weight")),
            domain=CONTRIB_DOMAIN,
        )
        return self.add_node(
            "Add", self.add_node("Mul", projected, scales), self._get_weight(f"{name}/linear_1/bias")
        )

    def save(self, path: Path, output: str) -> None:
        """Write the graph. Its inputs are "input" and, if its states are merged, "sizes"."""
        result, *inputs = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None])
            for name in (output, "input", *(["sizes"] if self._size_bias else []))
        )
        graph = helper.make_graph(self.nodes, path.stem, inputs, [result], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights")

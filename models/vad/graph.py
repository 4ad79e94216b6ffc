"""Rewrites faster-whisper's Silero VAD graph to an equivalent one that runs twice as fast.

The original convolves each 32 ms frame separately, over a few positions, so every matrix product is tiny.
Here the frames form the second axis of one two-dimensional convolution.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def write_batched_graph(source_path: Path, target_path: Path) -> None:
    """The encoder's layout changes from (frames, channels, positions) to (1, channels, positions, frames)."""
    model = onnx.load(source_path)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    graph.initializer.extend(
        numpy_helper.from_array(np.array(axes), name)
        for name, axes in (("leading_axes", [0, 1]), ("batch_axis", [0]))
    )
    nodes = list(graph.node)
    lstm_index = next(index for index, node in enumerate(nodes) if node.op_type == "LSTM")
    encoder_nodes = []
    for node in nodes[:lstm_index]:
        if node.op_type == "Unsqueeze":  # the encoder's input
            encoder_nodes += [
                helper.make_node("Transpose", node.input[:1], ["frame_columns"]),
                helper.make_node("Unsqueeze", ["frame_columns", "leading_axes"], node.output),
            ]
        elif node.op_type == "Transpose":  # its output, as (frames, 1, channels)
            encoder_nodes += [
                helper.make_node("Squeeze", [node.input[0], "batch_axis"], ["frame_features"]),
                helper.make_node("Transpose", ["frame_features"], node.output),
            ]
        else:
            if node.op_type == "Conv":
                _add_second_axis(node, constants[node.input[1]])
            encoder_nodes.append(node)
    rewritten = helper.make_graph(
        encoder_nodes + nodes[lstm_index:], graph.name, graph.input, graph.output, graph.initializer
    )
    onnx.save(
        helper.make_model(rewritten, opset_imports=model.opset_import, ir_version=model.ir_version),
        target_path,
    )


def _add_second_axis(convolution: onnx.NodeProto, kernel: onnx.TensorProto) -> None:
    kernel.dims.append(1)
    for attribute in convolution.attribute:
        if attribute.name == "pads":
            attribute.ints[:] = [attribute.ints[0], 0, attribute.ints[1], 0]
        elif attribute.name in ("kernel_shape", "strides", "dilations"):
            attribute.ints.append(1)

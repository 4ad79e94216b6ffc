"""Int8 linear layers that tolerate an encoder's outlier channels."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

# Without VNNI, x86 adds pairs of 8-bit products in 16 bits. Weights of 7 bits cannot overflow that.
MAX_WEIGHT_MAGNITUDE = 63


class Int8MatMul(torch.autograd.Function):
    """Int8 matrix multiplication for `inputs` in [-1, 1]."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, scales: Tensor) -> Tensor:
        return (inputs * 127).round() / 127 @ weight.float() * scales

    @staticmethod
    def symbolic(graph: Any, inputs: Any, weight: Any, scales: Any) -> Any:
        input_scale = graph.op("Constant", value_t=torch.tensor(1 / 127))
        zero_point = graph.op("Constant", value_t=torch.tensor(128, dtype=torch.uint8))
        integers = graph.op("QuantizeLinear", inputs, input_scale, zero_point)
        product = graph.op(
            "com.microsoft::MatMulIntegerToFloat", integers, weight, input_scale, scales, zero_point
        )
        return product.setType(inputs.type().with_sizes([None, None, weight.type().sizes()[1]]))


class Int8Linear(nn.Module):
    """Centers and rescales the channels, then quantizes per token, so that batched texts are independent."""

    def __init__(self, linear: nn.Linear, samples: Tensor) -> None:
        super().__init__()
        channel_scales = samples.std(0).clamp(min=0.02).sqrt()
        weight = (linear.weight * channel_scales).T
        scales = weight.abs().amax(0).clamp(min=1e-8) / MAX_WEIGHT_MAGNITUDE
        self.channel_means = nn.Buffer(samples.mean(0))
        self.smoothing_scales = nn.Buffer(1 / channel_scales)
        self.weight = nn.Buffer((weight / scales).round().to(torch.int8).contiguous())
        self.scales = nn.Buffer(scales)
        self.bias = nn.Buffer(linear(self.channel_means))

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = (inputs - self.channel_means) * self.smoothing_scales
        token_scales = inputs.abs().amax(-1, keepdim=True) + 1e-6
        product: Tensor = Int8MatMul.apply(inputs / token_scales, self.weight, self.scales)
        return product * token_scales + self.bias


@torch.no_grad()
def quantize_module(module: nn.Module, run_calibration: Callable[[], object]) -> None:
    """Replace the linear layers with `Int8Linear`, calibrated on their inputs during `run_calibration`."""
    layers = {
        name: submodule for name, submodule in module.named_modules() if isinstance(submodule, nn.Linear)
    }
    inputs_by_layer: dict[nn.Module, list[Tensor]] = {layer: [] for layer in layers.values()}
    hooks = [
        layer.register_forward_pre_hook(
            lambda layer, inputs: inputs_by_layer[layer].append(inputs[0].flatten(0, -2))
        )
        for layer in inputs_by_layer
    ]
    run_calibration()
    for hook in hooks:
        hook.remove()
    for name, layer in layers.items():
        module.set_submodule(name, Int8Linear(layer, torch.cat(inputs_by_layer[layer])))

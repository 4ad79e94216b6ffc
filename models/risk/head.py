"""Pools each segment, then relates it to its neighbors: a bare "No" takes its meaning from the question."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad

from models.risk.labels import SEGMENT_CLASSES

ATTENTION_HEADS = 8
CONTEXT_LAYERS = 3  # each one widens the context by a segment on either side
DROPOUT = 0.2
SOFT_MAXIMUM_SHARPNESS = 3
MAX_EXPONENT_INPUT = 15


class GatedConvolution(nn.Module):
    """A residual layer whose gate multiplies features of adjacent segments, such as polarity and answer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.normalize = nn.Sequential(nn.LayerNorm(width), nn.Dropout(DROPOUT))
        self.linear = nn.Linear(3 * width, 2 * width)

    def forward(self, segments: Tensor, has_previous: Tensor) -> Tensor:
        current = self.normalize(segments)
        previous = pad(current, (0, 0, 1, 0))[:-1] * has_previous
        following = pad(current * has_previous, (0, 0, 0, 1))[1:]
        gate, value = self.linear(torch.cat([previous, current, following], 1)).chunk(2, 1)
        updated: Tensor = segments + gelu(gate) * value
        return updated


class RiskContext(nn.Module):
    """Maps token features and segment end offsets to (segments, topics * classes) logits."""

    def __init__(self, width: int, topic_count: int) -> None:
        super().__init__()
        self.input_width = width + 1  # the last channel is the speaker's role
        self.token_layer = nn.Linear(width, ATTENTION_HEADS + width)
        self.summary = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(3 * width, width))
        self.role_and_length = nn.Linear(2, width)
        self.layers = nn.ModuleList(GatedConvolution(width) for _ in range(CONTEXT_LAYERS))
        self.scores = nn.Sequential(
            nn.LayerNorm(width), nn.Dropout(DROPOUT), nn.Linear(width, topic_count * len(SEGMENT_CLASSES))
        )

    def forward(self, tokens: Tensor, ends: Tensor, has_previous: Tensor | None = None) -> Tensor:
        """In training, a zero in the column `has_previous` starts a new dialogue in the same batch."""
        starts = pad(ends, (1, 0))[:-1]
        lengths = (ends - starts)[:, None].float()
        hidden = self.token_layer(tokens[:, :-1])
        with torch.autocast(tokens.device.type, enabled=False):  # the exponentials overflow 16 bits
            values = gelu(hidden[:, ATTENTION_HEADS:].float()) + tokens[:, :-1]
            pooled = pool_segments(values, hidden[:, :ATTENTION_HEADS].float(), starts, ends)
        segments = self.summary(pooled) + self.role_and_length(
            torch.cat([tokens[starts][:, -1:], lengths.log() - 2], 1)
        )
        for layer in self.layers:
            segments = layer(segments, torch.ones_like(lengths) if has_previous is None else has_previous)
        logits: Tensor = self.scores(segments)
        return logits


def pool_segments(values: Tensor, attention_logits: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """Return each segment's attention-weighted mean, plain mean and soft maximum of `values`."""
    positions = torch.ones_like(values[:, 0], dtype=torch.long).cumsum(0) - 1
    membership = ((positions >= starts[:, None]) & (positions < ends[:, None])).float()
    weights = attention_logits.clamp(-MAX_EXPONENT_INPUT, MAX_EXPONENT_INPUT).exp()
    weights = weights.repeat(1, values.shape[1] // ATTENTION_HEADS)
    exponentials = (values.clamp(max=MAX_EXPONENT_INPUT) * SOFT_MAXIMUM_SHARPNESS).exp()
    return torch.cat(
        [
            membership @ (values * weights) / (membership @ weights),
            membership @ values / membership.sum(1, keepdim=True),
            (membership @ exponentials).log() / SOFT_MAXIMUM_SHARPNESS,
        ],
        1,
    )


class RiskHead(nn.Module):
    def __init__(self, width: int, labels: tuple[str, ...]) -> None:
        super().__init__()
        self.context = RiskContext(width, len(labels))

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        return gelu(features)

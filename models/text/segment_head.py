"""A head that scores each segment of a dialogue in the context of its neighbors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from models.text.segments import Segment, get_role_channel, select_tokens
from models.text.sequence_encoder import SequenceEncoder
from models.text.training_task import TrainingTask


class SegmentContext(SequenceEncoder):
    def __init__(self, width: int, output_count: int) -> None:
        super().__init__(width + 1, width)  # the extra input channel is the speaker's role
        self.scores = nn.Sequential(nn.Dropout(0.3), nn.Linear(2 * width, output_count))

    def forward(self, tokens: Tensor, ends: Tensor) -> Tensor:
        scores: Tensor = self.scores(self.encode(tokens, ends))
        return scores.to(torch.float32)


class SegmentHead(nn.Module):
    def __init__(self, width: int, output_count: int) -> None:
        super().__init__()
        self.context = SegmentContext(width, output_count)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        return gelu(features)


def score_segments(task: TrainingTask, segments: Sequence[Segment]) -> Tensor:
    """Return one row of logits for each of `segments`: `run_context_network` with gradients."""
    head = task.network.head
    assert isinstance(head, SegmentHead)
    tokens = list(map(select_tokens, segments, task.encode([segment.text for segment in segments])))
    counts = [len(segment_tokens) for segment_tokens in tokens]
    features = torch.cat([torch.cat(tokens), task.to_tensor(get_role_channel(segments, counts))], 1)
    logits: Tensor = head.context(features, task.to_tensor(np.cumsum(counts)))
    return logits

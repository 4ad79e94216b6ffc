"""Pools tokens into one vector for each utterance or sentence, and adds context with a bidirectional GRU."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad


class SequenceEncoder(nn.Module):
    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.input_width = input_width
        self.summary = nn.Sequential(nn.Dropout(0.2), nn.Linear(3 * input_width + 1, width), nn.GELU())
        self.dialogue = nn.GRU(width, width // 2, num_layers=2, bidirectional=True, dropout=0.2)

    def encode(self, tokens: Tensor, ends: Tensor) -> Tensor:
        """Return (items, 2 * width) features, given the index in `tokens` at which each item ends."""
        starts = pad(ends, (1, 0))[:-1]
        lengths = (ends - starts)[:, None].float()
        cumulative_sums = tokens.float().cumsum(0)
        means = (cumulative_sums[ends - 1] - cumulative_sums[starts] + tokens[starts]) / lengths.pow(0.75)
        pooled = self.summary(torch.cat([means, tokens[starts], tokens[ends - 1], lengths.log() - 2], 1))
        return torch.cat([pooled, self.dialogue(pooled[:, None])[0][:, 0]], 1)

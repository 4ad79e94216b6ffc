"""Outputs an attention score and class logits per token, so that long texts can be pooled across windows."""

import torch
from torch import Tensor, nn


class ConditionHead(nn.Module):
    def __init__(self, width: int, labels: tuple[str, ...]) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.GELU(), nn.Linear(width, width), nn.Tanh())
        self.attention = nn.Sequential(nn.GELU(), nn.Linear(width, 1))
        self.votes = nn.Linear(width, len(labels))

    def compute_token_features(self, features: Tensor) -> Tensor:
        """Return each token's attention score, followed by the features that the adversary receives."""
        return torch.cat([self.attention(features), self.hidden(features)], -1)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        return torch.cat([self.attention(features), self.votes(self.hidden(features))], -1)

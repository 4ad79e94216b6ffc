"""Scores each token's tag and status, and holds the CRF."""

import torch
from torch import Tensor, nn
from torchcrf import CRF

from models.entities.tags import STATUSES, get_illegal_transitions

ILLEGAL_TRANSITION_SCORE = -1e4


class TaggingHead(nn.Module):
    def __init__(self, width: int, labels: tuple[str, ...]) -> None:
        super().__init__()
        tag_count = 2 * len(labels) + 1
        self.neighbours = nn.ModuleList(nn.Conv1d(width, width, 3, padding=d, dilation=d) for d in (1, 2))
        self.dropout = nn.Dropout(0.2)
        self.scores = nn.Linear(width, tag_count + len(STATUSES))
        self.crf = CRF(tag_count, batch_first=True)
        self.illegal_masks = [torch.from_numpy(mask) for mask in get_illegal_transitions(len(labels))]
        self.mask_illegal_transitions()

    def mask_illegal_transitions(self) -> None:
        for scores, mask in zip(
            (self.crf.start_transitions, self.crf.transitions), self.illegal_masks, strict=True
        ):
            scores.data.masked_fill_(mask.to(scores.device), ILLEGAL_TRANSITION_SCORE)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        features = nn.functional.gelu(features).transpose(1, 2)
        for convolution in self.neighbours:
            features = features + nn.functional.gelu(convolution(self.dropout(features) * mask[:, None]))
        scores: Tensor = self.scores(self.dropout(features.transpose(1, 2)))
        return scores

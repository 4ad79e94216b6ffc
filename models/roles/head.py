"""Pools each utterance, runs a bidirectional GRU over a window, and smooths roles across neighbors."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, softplus

from models.text.sequence_encoder import SequenceEncoder

PROPAGATION_STEPS = 6  # a message travels one utterance per step


def compute_message(log_odds: Tensor, same_speaker_log_odds: Tensor) -> Tensor:
    """Return the belief-propagation message from one utterance's role to its neighbor's, in log odds."""
    return (
        softplus(log_odds + same_speaker_log_odds)
        - softplus(log_odds - same_speaker_log_odds)
        - same_speaker_log_odds
    )


def propagate_beliefs(local_log_odds: Tensor, same_speaker_log_odds: Tensor) -> tuple[Tensor, Tensor]:
    """Run belief propagation along the chain. Return the log odds of the patient and of the same speaker."""
    forward_messages = backward_messages = torch.zeros_like(local_log_odds)
    for _ in range(PROPAGATION_STEPS):
        forward_messages = compute_message(
            pad(local_log_odds + forward_messages, (1, 0))[:-1], same_speaker_log_odds
        )
        backward_messages = pad(
            compute_message(local_log_odds + backward_messages, same_speaker_log_odds), (0, 1)
        )[1:]
    agreement_log_odds = compute_message(
        pad(local_log_odds + forward_messages, (1, 0))[:-1], local_log_odds + backward_messages
    )
    return local_log_odds + forward_messages + backward_messages, same_speaker_log_odds + agreement_log_odds


class ContextEncoder(SequenceEncoder):
    """Maps the token features of a window and the utterance end offsets to one row per utterance.

    The columns are the log odds of the patient, those of an unchanged speaker, and the behavior logits.
    """

    def __init__(self, width: int, behavior_count: int) -> None:
        super().__init__(width, width)
        self.scores = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * width, 1 + behavior_count))
        self.link = nn.Sequential(nn.Dropout(0.2), nn.Linear(4 * width, 64), nn.GELU(), nn.Linear(64, 1))

    def forward(self, tokens: Tensor, ends: Tensor) -> Tensor:
        combined_features = self.encode(tokens, ends)
        scores = self.scores(combined_features).float()
        same_speaker_log_odds = self.link(
            torch.cat([pad(combined_features, (0, 0, 1, 0))[:-1], combined_features], 1)
        ).float()
        return torch.cat(
            [torch.stack(propagate_beliefs(scores[:, 0], same_speaker_log_odds[:, 0]), 1), scores[:, 1:]], 1
        )


class RoleHead(nn.Module):
    def __init__(self, width: int, labels: tuple[str, ...]) -> None:
        super().__init__()
        self.context = ContextEncoder(width, len(labels))

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        return gelu(features)

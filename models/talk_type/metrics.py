"""Turn-level metrics of the talk type classifier."""

from collections import defaultdict
from collections.abc import Sequence

from models.talk_type.classifier import TalkTypeClassifier
from models.talk_type.labels import TalkType
from models.talk_type.rows import TalkTypeDialogue
from models.text.metrics import compute_macro_f1


def classify_dialogues(
    classifier: TalkTypeClassifier, dialogues: Sequence[TalkTypeDialogue]
) -> list[list[TalkType]]:
    return [classifier.classify([turn.to_segment() for turn in dialogue.turns]) for dialogue in dialogues]


def compute_talk_type_metrics(
    dialogues: Sequence[TalkTypeDialogue], predictions: Sequence[list[TalkType]]
) -> dict[str, float]:
    pairs_by_language = defaultdict(list)
    for dialogue, labels in zip(dialogues, predictions, strict=True):
        for turn, label in zip(dialogue.turns, labels, strict=True):
            if turn.talk_type:
                pairs_by_language[dialogue.lang].append((turn.talk_type, label))
    return {
        f"macro-F1 {language}": compute_macro_f1(*zip(*pairs, strict=True))
        for language, pairs in pairs_by_language.items()
    }

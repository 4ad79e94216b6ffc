"""Role metrics per sentence, so that turn alternation cannot leak the label; behavior metrics per turn."""

from collections.abc import Callable, Sequence

from sklearn.metrics import f1_score, roc_auc_score

from models.roles.predictor import RolePredictor
from models.roles.rows import Dialogue, Turn
from models.text.metrics import compute_calibration_error, compute_macro_f1
from models.text.sentences import split_sentences

ProbabilityFunction = Callable[[Sequence[str]], Sequence[float]]


def split_turns_into_sentences(dialogue: Dialogue) -> list[Turn]:
    turn_sentences = [(turn, split_sentences(turn.text, dialogue.lang)) for turn in dialogue.turns]
    return [
        Turn(text, turn.role, turn.behaviour if len(texts) == 1 else None)
        for turn, texts in turn_sentences
        for text in texts
    ]


def predict_roles(
    dialogues: Sequence[Dialogue], predict: ProbabilityFunction
) -> list[tuple[str, bool, float]]:
    """Return (language, is_patient, predicted patient probability) for each sentence."""
    return [
        (dialogue.lang, turn.role == "patient", probability)
        for dialogue, turns in zip(dialogues, map(split_turns_into_sentences, dialogues), strict=True)
        for turn, probability in zip(turns, predict([turn.text for turn in turns]), strict=True)
    ]


def compute_role_metrics(predictions: list[tuple[str, bool, float]]) -> dict[str, float]:
    _, expected, probabilities = zip(*predictions, strict=True)
    outcomes = [(lang, is_patient == (probability > 0.5)) for lang, is_patient, probability in predictions]
    f1 = f1_score(
        expected, [p > 0.5 for p in probabilities], labels=[False, True], average=None, zero_division=0
    )
    metrics = {"accuracy": sum(hit for _, hit in outcomes) / len(outcomes)}
    for language in sorted({lang for lang, _ in outcomes} - {"all"}):
        hits = [hit for lang, hit in outcomes if lang == language]
        metrics[f"accuracy {language}"] = sum(hits) / len(hits)
    metrics |= {"F1 therapist": float(f1[0]), "F1 patient": float(f1[1])}
    if len(set(expected)) == 2:
        metrics["ROC-AUC"] = float(roc_auc_score(expected, probabilities))
    confidences = [max(p, 1 - p) for p in probabilities]
    return metrics | {
        "calibration error": compute_calibration_error(confidences, [hit for _, hit in outcomes])
    }


def compute_behavior_metrics(dialogues: Sequence[Dialogue], predictor: RolePredictor) -> dict[str, float]:
    pairs_by_language: dict[str, list[tuple[str, str]]] = {}
    for dialogue in dialogues:
        if any(turn.behaviour for turn in dialogue.turns):
            predictions = zip(
                dialogue.turns, predictor.predict([turn.text for turn in dialogue.turns]), strict=True
            )
            pairs_by_language.setdefault(dialogue.lang, []).extend(
                (labeled_turn.behaviour, prediction.behavior)
                for labeled_turn, prediction in predictions
                if labeled_turn.behaviour
            )
    return {
        f"behaviour macro-F1 {lang}": compute_macro_f1(*zip(*pairs, strict=True))
        for lang, pairs in pairs_by_language.items()
    }

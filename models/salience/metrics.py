"""Sentence-level metrics of the selector."""

from collections.abc import Sequence

from sklearn.metrics import average_precision_score

from models.salience.rows import AnnotatedSession
from models.salience.selector import SentenceScore, SentenceSelector
from models.text.metrics import compute_macro_f1


def score_sessions(
    selector: SentenceSelector, sessions: Sequence[AnnotatedSession]
) -> list[list[SentenceScore]]:
    return [selector.score(session.to_segments()) for session in sessions]


def compute_salience_metrics(
    sessions: Sequence[AnnotatedSession], scores_by_session: Sequence[list[SentenceScore]]
) -> dict[str, float]:
    sentences = [sentence for session in sessions for sentence in session.sentences]
    scores = [score for session_scores in scores_by_session for score in session_scores]
    categories = [
        (sentence.category, max(score.categories, key=score.categories.__getitem__))
        for sentence, score in zip(sentences, scores, strict=True)
        if sentence.category
    ]
    precision = average_precision_score(
        [sentence.importance > 0 for sentence in sentences], [score.importance for score in scores]
    )
    return {
        "selection average precision": float(precision),
        "category macro-F1": compute_macro_f1(
            [pair[0] for pair in categories], [pair[1] for pair in categories]
        ),
    }

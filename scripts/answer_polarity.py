"""python -m scripts.answer_polarity: trains the risk model's polarity classifier, and prints its accuracy.

Run it after a change to risk.tsv, risk-questions.tsv or risk-answers.tsv in models/data.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
import safetensors.numpy
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from models.risk import polarity
from models.text.sentences import split_sentences
from models.text.weights import Array
from scripts.training_data.clinical import TOPIC_CODES, read_risk_exchanges, split_rows
from scripts.training_data.sources import Row, read_synthetic_rows


def fit_weights(
    examples: list[tuple[str, bool]], hash_text: Callable[[str], list[int]], alpha: float
) -> Array:
    vectorizer = DictVectorizer()
    features = vectorizer.fit_transform(Counter(hash_text(text)) for text, _ in examples)
    model = LogisticRegression(alpha=alpha, fit_intercept=False).fit(
        features, [label for _, label in examples]
    )
    weights = np.zeros(polarity.FEATURE_COUNT, np.float32)
    weights[vectorizer.feature_names_] = model.coef_[0]
    return weights


def iter_answered_questions(exchanges: Iterable[Row]) -> Iterator[tuple[str, str, bool]]:
    """Yield each question, its answer, and whether that is a disclosure and not a denial."""
    for exchange in exchanges:
        for question, answer in pairwise(exchange["turns"]):
            statuses = {"disclosed", "denied"} & set(answer["risk"].values())
            if question["role"] == "therapist" and question["risk"] and len(statuses) == 1:
                yield question["text"], answer["text"], "disclosed" in statuses


def main() -> None:
    exchanges = split_rows(read_risk_exchanges())
    answers = [(text, meaning == "yes") for _, meaning, text in read_synthetic_rows("risk-answers.tsv")]
    questions = [
        (text, sign == "-")
        for _, topic, sign, text in read_synthetic_rows("risk-questions.tsv")
        if topic in TOPIC_CODES
    ]
    # In an exchange, a question is inverted if an answer that opens with "no" is a disclosure, or vice versa.
    is_yes = {" ".join(polarity.split_words(text)): label for text, label in answers}
    for question, answer, is_disclosure in iter_answered_questions(exchanges["train"]):
        words = polarity.split_words(split_sentences(answer)[0])
        if (label := is_yes.get(" ".join(words), is_yes.get(words[0]))) is not None:
            questions.append((question, label != is_disclosure))
    weights = {
        "affirmation": fit_weights(answers, polarity.hash_answer, alpha=0.1),
        "inversion": fit_weights(questions, polarity.hash_question, alpha=0.5),
    }
    safetensors.numpy.save_file(weights, polarity.WEIGHTS_PATH)

    classifier = polarity.PolarityClassifier()
    outcomes = [
        (log_odds > 0) == is_disclosure
        for question, answer, is_disclosure in iter_answered_questions(exchanges["dev"])
        if (log_odds := classifier.predict_log_odds(question, answer))
    ]
    print(f"accuracy on {len(outcomes)} held-out short answers: {np.mean(outcomes):.3f}")


if __name__ == "__main__":
    main()

"""Logistic regression on the mean trunk states of a passage and of the preceding utterance."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from sklearn.utils.extmath import softmax

from models.codes.examples import CodePrediction, Dialogue, LinearWeights, TrainedClassifier
from models.text.encoder import Encoder
from models.text.segments import Segment, select_tokens
from models.text.weights import Array

MIN_EXAMPLES_PER_LABEL = 10  # for at least two labels
FOLD_COUNT = 5
L2_PENALTY = 50
CONTEXT_WEIGHT = 0.3  # of the preceding utterance's standardized features


def train_classifiers(encoder: Encoder, dialogues: Iterable[Dialogue]) -> dict[int, TrainedClassifier]:
    """Return a classifier for each task that has enough examples."""
    rows_by_task: dict[int, list[tuple[Array, str]]] = defaultdict(list)
    for dialogue in dialogues:
        for example, features in zip(dialogue.examples, compute_features(encoder, dialogue), strict=True):
            rows_by_task[example.task].append((features, example.label))
    return {
        task: _train_classifier(*map(np.array, zip(*rows, strict=True)))
        for task, rows in rows_by_task.items()
        if sum(n >= MIN_EXAMPLES_PER_LABEL for n in Counter(label for _, label in rows).values()) > 1
    }


def predict_codes(
    encoder: Encoder, weights: Mapping[int, LinearWeights], dialogue: Dialogue
) -> list[CodePrediction]:
    features = compute_features(encoder, dialogue)
    predictions: dict[int, CodePrediction] = {}
    for task, task_weights in weights.items():
        if indices := [index for index, example in enumerate(dialogue.examples) if example.task == task]:
            predictions.update(
                zip(indices, _predict(task_weights, [features[i] for i in indices]), strict=True)
            )
    return [predictions[index] for index in range(len(features))]


def compute_features(encoder: Encoder, dialogue: Dialogue) -> list[Array]:
    """Return a vector for each example. Examples of the same passage share one array."""
    passages = [(e.utterance_index, e.start, e.end) for e in dialogue.examples]
    indices = sorted({index - offset for index, _, _ in passages for offset in (0, 1)})
    indices = [index for index in indices if index >= 0 and dialogue.texts[index].strip()]
    outputs = encoder.encode(lambda states, _: states, [dialogue.texts[index] for index in indices])
    states = dict(zip(indices, outputs, strict=True))
    vectors = {}
    for index, start, end in set(passages):
        mean = select_tokens(Segment(dialogue.texts[index], start, end, False), states[index]).mean(0)
        context = states[index - 1].values.mean(0) if index - 1 in states else np.zeros_like(mean)
        vectors[index, start, end] = np.concatenate([mean, context], dtype=np.float32)
    return [vectors[passage] for passage in passages]


def _train_classifier(features: Array, labels: Array) -> TrainedClassifier:
    """Folds are consecutive, and not by dialogue: one dialogue may hold nearly all examples."""
    predicted = labels.copy()
    for train, test in KFold(FOLD_COUNT).split(labels):
        predicted[test] = [p.label for p in _predict(_fit(features[train], labels[train]), features[test])]
    kappa = round(float(cohen_kappa_score(labels, predicted)), 4)
    return TrainedClassifier(_fit(features, labels), kappa)


def _fit(features: Array, labels: Array) -> LinearWeights:
    """Return weights for unscaled features. The weight of a label is its frequency to the power of -0.5."""
    counts = Counter(labels.tolist())
    if len(counts) == 1:
        return LinearWeights(list(counts), [[0.0] * features.shape[1]], [0.0])
    scaler = StandardScaler().fit(features)
    scale = scaler.scale_ / np.repeat([1, CONTEXT_WEIGHT], features.shape[1] // 2)
    class_weights = {label: (len(labels) / len(counts) / count) ** 0.5 for label, count in counts.items()}
    model = LogisticRegression(alpha=L2_PENALTY, class_weight=class_weights, max_iter=1000)
    model.fit((features - scaler.mean_) / scale, labels)
    coefficients = model.coef_ / scale
    intercepts = model.intercept_ - coefficients @ scaler.mean_
    if len(counts) == 2:  # scikit-learn has one row, for the second label
        coefficients, intercepts = np.pad(coefficients, ((1, 0), (0, 0))), np.pad(intercepts, (1, 0))
    return LinearWeights(model.classes_.tolist(), coefficients.tolist(), intercepts.tolist())


def _predict(weights: LinearWeights, features: Array | Sequence[Array]) -> list[CodePrediction]:
    probabilities = softmax(np.asarray(features) @ np.array(weights.coefficients).T + weights.intercepts)
    return [CodePrediction(weights.labels[row.argmax()], round(float(row.max()), 3)) for row in probabilities]

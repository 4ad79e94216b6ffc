"""Fits the linker's projection to the catalog, and its feature weights to labeled mentions in context."""

from collections.abc import Sequence

import numpy as np

from models.concepts.catalog import CATALOG_PATH, load_catalog
from models.concepts.index import (
    Example,
    ExampleIndex,
    LinkerWeights,
    Projection,
    list_examples,
)
from models.concepts.linker import ConceptLinker
from models.concepts.rows import iter_tagged_spans
from models.concepts.states import Mention, embed_texts
from models.text.activations import softmax
from models.text.encoder import Encoder
from models.text.weights import Array

MENTIONS_PATH = CATALOG_PATH.with_name("concept-mentions.tsv")
DIMENSIONS = 256
SHRINKAGE = 0.3  # of the within-concept covariance, toward the identity
REPEAT_COUNT = 10  # of each mention, with random masks and labels
UNLISTED_SHARE = 0.1  # of mentions whose concept is masked, to simulate one that the catalog lacks
MISLABELED_SHARE = 0.1  # of mentions that get a random label, to simulate the tagger's errors
NEWTON_STEPS = 20


def load_labeled_mentions() -> list[tuple[str, Mention, str | None]]:
    """Return each mention with its language and concept id. Without a concept, its tag is its label."""
    rows = []
    for span in iter_tagged_spans(MENTIONS_PATH):
        concept = load_catalog().get(span.tag)
        mention = Mention(concept.label if concept else span.tag, span.utterance, span.start, span.end)
        rows.append((span.language, mention, concept.id if concept else None))
    return rows


def train_linker(encoder: Encoder) -> LinkerWeights:
    examples, rng = list_examples(), np.random.default_rng(0)
    embeddings = embed_texts(encoder, [example.text for example in examples])
    projection = fit_projection(examples, embeddings)
    index = ExampleIndex(examples, vectors := projection.apply(embeddings))

    _, mentions, concept_ids = zip(*load_labeled_mentions() * REPEAT_COUNT, strict=True)
    labels = sorted({example.label for example in examples})
    mislabeled = [
        m._replace(label=rng.choice(labels)) if rng.random() < MISLABELED_SHARE else m for m in mentions
    ]
    features = index.compute_features(mislabeled, projection.embed_mentions(encoder, mentions))
    targets = np.array([index.class_ids.index(concept_id) for concept_id in concept_ids])
    masks, no_concept = np.zeros(features.shape[:2], np.float32), index.class_ids.index(None)
    is_unlisted = (rng.random(len(targets)) < UNLISTED_SHARE) & (targets != no_concept)
    masks[is_unlisted, targets[is_unlisted]] = -np.inf
    feature_weights = fit_feature_weights(features, masks, np.where(is_unlisted, no_concept, targets))
    return LinkerWeights(projection, vectors, feature_weights)


def evaluate_linker(encoder: Encoder) -> dict[str, float]:
    """Link each language's labeled mentions as one session, with the saved weights."""
    linker, rows, metrics = ConceptLinker(encoder), load_labeled_mentions(), {}
    for language in sorted({row[0] for row in rows}):
        _, mentions, expected_ids = zip(*(row for row in rows if row[0] == language), strict=True)
        links = [
            pair
            for pair in zip(linker.link(mentions), expected_ids, strict=True)
            if pair[0] in load_catalog()
        ]
        correct_count = sum(actual == expected for actual, expected in links)
        metrics[f"{language} link precision"] = correct_count / len(links)
        metrics[f"{language} link recall"] = correct_count / sum(map(bool, expected_ids))
    return metrics


def fit_projection(examples: Sequence[Example], embeddings: Array) -> Projection:
    """Return a regularized linear discriminant analysis of the examples that have a concept."""
    embeddings = embeddings[[example.concept_id is not None for example in examples]].astype(np.float64)
    classes = np.unique([e.concept_id for e in examples if e.concept_id], return_inverse=True)[1]
    centroids = np.stack([embeddings[classes == index].mean(0) for index in range(classes.max() + 1)])
    variances, axes = np.linalg.eigh(np.cov((embeddings - centroids[classes]).T))
    whitening = axes / np.sqrt(variances + SHRINKAGE * variances.mean())
    mean = embeddings.mean(0)
    discriminants = np.linalg.svd((centroids - mean) @ whitening, full_matrices=False)[2][:DIMENSIONS]
    return Projection(mean, whitening @ discriminants.T)


def fit_feature_weights(features: Array, masks: Array, targets: Array) -> Array:
    """Fit a conditional logit model by Newton's method. `masks` are added to the logits."""
    weights = np.zeros(features.shape[-1], np.float32)
    for _ in range(NEWTON_STEPS):
        probabilities = softmax(features @ weights + masks)[..., None]
        centered = features - (probabilities * features).sum(1, keepdims=True)
        gradient = centered[np.arange(len(targets)), targets].sum(0)
        hessian = np.tensordot(probabilities * centered, centered, ((0, 1), (0, 1)))
        step = np.linalg.solve(hessian, gradient)
        weights += step / max(1, np.abs(step).max() / 3)  # a full step from zero diverges
    return weights

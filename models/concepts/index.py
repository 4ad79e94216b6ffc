"""The catalog's wordings as vectors, and the features by which a mention is compared with each concept."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from models.concepts.catalog import CATALOG_PATH, load_catalog
from models.concepts.spelling import SpellingIndex
from models.concepts.states import Mention, embed_in_context, embed_texts
from models.text.encoder import Encoder
from models.text.weights import Array

INDEX_PATH = CATALOG_PATH.with_name("concept-index.safetensors")
NEGATIVES_PATH = CATALOG_PATH.with_name("concept-negatives.tsv")


class Example(NamedTuple):
    concept_id: str | None  # None: a vague or unlisted wording that must not be linked
    label: str
    text: str


@dataclass(frozen=True)
class Projection:
    """A linear map to a space that separates concepts from paraphrase and language."""

    mean: Array
    matrix: Array

    def apply(self, embeddings: Array) -> Array:
        return normalize((embeddings - self.mean) @ self.matrix)

    def embed_mentions(self, encoder: Encoder, mentions: Sequence[Mention]) -> Array:
        """Return the mean of each mention's projected vectors in isolation and within its utterance."""
        isolated = embed_texts(encoder, [mention.text for mention in mentions])
        return normalize(self.apply(isolated) + self.apply(embed_in_context(encoder, mentions)))


class ExampleIndex:
    """Each concept is a class, and the last class is "no concept". `examples` are grouped in that order."""

    def __init__(self, examples: Sequence[Example], vectors: Array) -> None:
        starts: dict[str | None, int] = {}
        for index, example in enumerate(examples):
            starts.setdefault(example.concept_id, index)
        self.class_ids, self._starts = list(starts), list(starts.values())
        self._labels = np.array([examples[start].label for start in self._starts])
        self._vectors, self._centroids = vectors, normalize(np.add.reduceat(vectors, self._starts))
        self._spelling = SpellingIndex([example.text for example in examples])

    def compute_features(self, mentions: Sequence[Mention], vectors: Array) -> Array:
        """Return a (mentions, classes, features) array. "No concept" has features of its own."""
        texts = [mention.text for mention in mentions]
        nearest = np.maximum.reduceat(vectors @ self._vectors.T, self._starts, axis=1)
        spelling = np.maximum.reduceat(self._spelling.compute_similarities(texts), self._starts, axis=1)
        has_label = np.array([mention.label for mention in mentions])[:, None] == self._labels
        features = np.zeros((*nearest.shape, 8), np.float32)
        features[:, :-1, :4] = np.stack([vectors @ self._centroids.T, nearest, spelling, has_label], 2)[
            :, :-1
        ]
        lengths = np.log([1 + len(text) for text in texts])  # all similarities are lower for a long mention
        features[:, -1, 4:] = np.stack([nearest[:, -1], spelling[:, -1], lengths, np.ones(len(texts))], 1)
        return features


@dataclass(frozen=True)
class LinkerWeights:
    projection: Projection
    vectors: Array  # a row for each of `list_examples()`
    feature_weights: Array

    def save(self, path: Path = INDEX_PATH) -> None:
        scales = 127 / np.abs(self.vectors).max(1, keepdims=True)
        tensors = {
            "mean": self.projection.mean.astype(np.float32),
            "projection": np.ascontiguousarray(self.projection.matrix, np.float16),
            "vectors": np.rint(scales * self.vectors).astype(np.int8),
            "feature_weights": self.feature_weights.astype(np.float32),
        }
        safetensors.numpy.save_file(tensors, path)


def load_linker_weights() -> LinkerWeights:
    tensors = safetensors.numpy.load_file(INDEX_PATH)
    return LinkerWeights(
        Projection(tensors["mean"], tensors["projection"].astype(np.float32)),
        normalize(tensors["vectors"].astype(np.float32)),
        tensors["feature_weights"],
    )


def list_examples() -> list[Example]:
    """Return the catalog's names and wordings, then the negatives. People are omitted: they match exactly."""
    examples = [
        Example(concept.id, concept.label, text)
        for concept in load_catalog().values()
        if concept.label != "Person"
        for text in (concept.english_name, concept.german_name, *concept.wordings)
    ]
    for label, *wordings in (line.split("\t") for line in NEGATIVES_PATH.read_text("utf-8").splitlines()):
        examples += [Example(None, label, text) for text in "; ".join(wordings).split("; ")]
    return examples


def normalize(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)

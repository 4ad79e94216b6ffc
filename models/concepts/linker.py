"""Links the mentions of one session to the catalog's concepts, and clusters those that fit none."""

from collections.abc import Sequence

import numpy as np

from models.concepts.catalog import CLUSTER_ID_PREFIX, find_exact_concept, normalize_wording
from models.concepts.index import ExampleIndex, list_examples, load_linker_weights
from models.concepts.states import Mention
from models.text.activations import softmax
from models.text.encoder import Encoder
from models.text.weights import Array

MIN_PROBABILITY = 0.7
MIN_SENSITIVE_PROBABILITY = 0.9
# A wrong link to one of these would put a diagnosis or an allegation in the record.
SENSITIVE_CONCEPT_IDS = frozenset({
    "abortion", "abuse", "adhd", "autism", "bipolar_disorder", "cancer", "childhood_abuse",
    "childhood_neglect", "dementia", "domestic_violence", "eating_disorder", "hallucinations", "ocd",
    "opioid_use", "overdose", "personality_disorder", "psychosis", "ptsd", "self_harm", "sexual_behavior",
    "sexual_violence", "stealing", "suicidal_ideation", "suicide_attempt",
})  # fmt: skip
MIN_TOPIC_PROBABILITY = 0.8  # from which a concept counts as a topic of the session
TOPIC_ODDS_RATIO = 8.0  # the prior odds of a session's topic over those of any other concept
MIN_CLUSTER_SIMILARITY = 0.8

Wording = tuple[str, str]  # label and normalized text


class ConceptLinker:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._weights = encoder, load_linker_weights()
        self._index = ExampleIndex(list_examples(), self._weights.vectors)

    def link(self, mentions: Sequence[Mention]) -> list[str]:
        """Return a catalog id or a cluster id for each mention. Equal wordings get equal ids.

        People are linked only by an exact word for their relation, and are never clustered.
        """
        wordings = [(mention.label, normalize_wording(mention.text)) for mention in mentions]
        first_mentions = dict(zip(reversed(wordings), reversed(mentions), strict=True))
        ids = {w: id_ for w, m in first_mentions.items() if (id_ := find_exact_concept(m.label, m.text))}
        if pending := {w: m for w, m in first_mentions.items() if w not in ids and m.label != "Person"}:
            vectors = self._weights.projection.embed_mentions(self._encoder, list(pending.values()))
            class_ids = self._classify(list(pending.values()), vectors, set(ids.values()))
            ids |= {wording: id_ for wording, id_ in zip(pending, class_ids, strict=True) if id_}
            ids |= _cluster_wordings({w: v for w, v in zip(pending, vectors, strict=True) if w not in ids})
        return [ids.get(wording, CLUSTER_ID_PREFIX + wording[1]) for wording in wordings]

    def _classify(self, mentions: list[Mention], vectors: Array, exact_ids: set[str]) -> list[str | None]:
        features = self._index.compute_features(mentions, vectors)
        probabilities = softmax(features @ self._weights.feature_weights)[:, :-1]
        concept_ids = self._index.class_ids[:-1]
        is_topic = (probabilities >= MIN_TOPIC_PROBABILITY).any(0) | [id_ in exact_ids for id_ in concept_ids]
        # The session's topics decide between concepts, but leave the probability of "no concept" unchanged.
        weighted = probabilities * np.where(is_topic, TOPIC_ODDS_RATIO, 1)
        weighted *= probabilities.sum(1, keepdims=True) / weighted.sum(1, keepdims=True)
        best = [(concept_ids[row.argmax()], row.max()) for row in weighted]
        return [
            id_
            if probability >= (MIN_SENSITIVE_PROBABILITY if id_ in SENSITIVE_CONCEPT_IDS else MIN_PROBABILITY)
            else None
            for id_, probability in best
        ]


def _cluster_wordings(vectors: dict[Wording, Array]) -> dict[Wording, str]:
    """Assign each wording, shortest first, to the most similar leader of its label, or make it a leader."""
    leaders: list[Wording] = []
    ids = {}
    for wording in sorted(vectors, key=lambda wording: (len(wording[1]), wording)):
        similarities = {w: float(vectors[w] @ vectors[wording]) for w in leaders if w[0] == wording[0]}
        leader = max(similarities, key=similarities.__getitem__, default=None)
        if leader is None or similarities[leader] < MIN_CLUSTER_SIMILARITY:
            leaders.append(leader := wording)
        ids[wording] = CLUSTER_ID_PREFIX + leader[1]
    return ids

"""The text models of the pipeline, each loaded on first use."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol, cast

from models import loading, registry, store
from models.concepts.linker import ConceptLinker
from models.concepts.past import PastClassifier
from models.conditions.predictions import ConditionPrediction
from models.entities.tagger import Tagger
from models.entities.tags import Span
from models.risk.detector import RiskDetector
from models.roles.predictor import RolePredictor
from models.salience.selector import SentenceSelector
from models.talk_type.classifier import TalkTypeClassifier
from models.text.encoder import Encoder
from models.text.runtime import Runtime
from models.text.weights import DEFAULT_ENCODER, TASKS, ModelMetadata, Task, Weights, load_built_in_weights


class RoleModel(Protocol):
    def predict_patient_probabilities(self, texts: Sequence[str]) -> list[float]: ...


class TaggingModel(Protocol):
    def tag(self, texts: Sequence[str]) -> list[list[Span]]: ...


class ConditionModel(Protocol):
    def classify(self, texts: Sequence[str]) -> list[ConditionPrediction]: ...


class TextModels:
    def __init__(self, device: str = "cpu", thread_count: int = 0) -> None:
        store.require_entry(DEFAULT_ENCODER)
        self.runtime = Runtime(device, thread_count=thread_count)
        self.versions: dict[str, str] = {}
        self._selected = {task: registry.get_selected_model(task) for task in TASKS}
        self._loaded: dict[tuple[Task, registry.RegisteredModel | None], Any] = {}
        self._private_tagger: tuple[bytes, Tagger, str] | None = None

    @cached_property
    def behavior(self) -> RolePredictor:
        """The selected role model if it was trained on behavior labels, or else the built-in one."""
        registered = self._selected["roles"]
        if registered and not (
            registered.layout == "therapy-tui" and self._load_model("roles", registered).predicts_behavior
        ):
            registered = None
        return cast(RolePredictor, self._load_stage("behaviour", "roles", registered))

    @cached_property
    def roles(self) -> RoleModel:
        return cast(RoleModel, self._load_stage("roles", "roles", self._selected["roles"]))

    @cached_property
    def entities(self) -> TaggingModel:
        return cast(TaggingModel, self._load_stage("entities", "entities", self._selected["entities"]))

    @cached_property
    def conditions(self) -> ConditionModel:
        return cast(
            ConditionModel, self._load_stage("conditions", "conditions", self._selected["conditions"])
        )

    @cached_property
    def names(self) -> TaggingModel:
        return cast(TaggingModel, self._load_stage("names", "names", self._selected["names"]))

    @cached_property
    def risk(self) -> RiskDetector:
        return RiskDetector(
            self._load_model("risk-screen", self._selected["risk-screen"]),
            self._load_stage("risk", "risk", self._selected["risk"]),
        )

    @cached_property
    def salience(self) -> SentenceSelector:
        return cast(SentenceSelector, self._load_stage("salience", "salience", self._selected["salience"]))

    @cached_property
    def talk_type(self) -> TalkTypeClassifier:
        return cast(
            TalkTypeClassifier, self._load_stage("talk_type", "talk-type", self._selected["talk-type"])
        )

    @cached_property
    def facts(self) -> TaggingModel:
        return cast(TaggingModel, self._load_stage("facts", "facts", self._selected["facts"]))

    @cached_property
    def concepts(self) -> ConceptLinker:
        return ConceptLinker(self.default_encoder)

    @cached_property
    def past(self) -> PastClassifier:
        return PastClassifier(self.default_encoder)

    @property
    def default_encoder(self) -> Encoder:
        """The trunk of the built-in models, whichever models are selected."""
        return self.runtime.get_encoder(ModelMetadata(task="entities", labels=()))

    def preload(self, *, signals: bool, dictation: bool) -> None:
        """Load the models that the analysis of a recording will use."""
        names = ["roles", "entities", "concepts", "past", "facts", *["risk"] * signals]
        if not dictation:
            names += ["behavior", "talk_type", "salience", *["conditions"] * signals]
        for name in names:
            getattr(self, name)

    def get_entity_model(self, fine_tuned_weights: bytes | None) -> tuple[TaggingModel, str]:
        """Return the tagger and its version. `fine_tuned_weights` override the selected model."""
        if fine_tuned_weights is None:
            return self.entities, self.versions["entities"]
        if self._private_tagger is None or self._private_tagger[0] != fine_tuned_weights:
            weights = Weights.from_bytes(fine_tuned_weights)
            tagger = loading.create_predictor(weights, self.runtime, private=True)
            self._private_tagger = fine_tuned_weights, tagger, f"learnt from review {weights.digest}"
        return self._private_tagger[1:]

    def _load_stage(self, stage: str, task: Task, registered: registry.RegisteredModel | None) -> Any:
        model = self._load_model(task, registered)
        self.versions[stage] = (
            registered.version_label if registered else f"{registry.BUILT_IN} {model.model.weights.digest}"
        )
        return model

    def _load_model(self, task: Task, registered: registry.RegisteredModel | None) -> Any:
        if (task, registered) not in self._loaded:
            self._loaded[task, registered] = (
                registered.load(self.runtime)
                if registered
                else loading.create_predictor(load_built_in_weights(task), self.runtime)
            )
        return self._loaded[task, registered]

"""The error that this package shows to users."""

from enum import StrEnum, auto

from localization import DeferredMessage


class ModelRemedy(StrEnum):
    """Next steps, which each interface formats itself. `engine.core.remedies.Remedy` includes them."""

    DOWNLOAD_MODELS = auto()
    DOWNLOAD_SPEECH_MODEL = auto()
    DOWNLOAD_LANGUAGE_MODEL = auto()
    RETRY_DOWNLOAD = auto()
    RESTORE_BASE_MODEL = auto()


COMMAND_LINE_MODEL_REMEDIES = {
    ModelRemedy.DOWNLOAD_MODELS: "Run `therapy-tui models download`.",
    ModelRemedy.DOWNLOAD_SPEECH_MODEL: "Run `therapy-tui models download --asr {model}`.",
    ModelRemedy.DOWNLOAD_LANGUAGE_MODEL: "Run `therapy-tui models download --prose`.",
    ModelRemedy.RETRY_DOWNLOAD: "To retry, run the command again, or `therapy-tui models download`.",
    ModelRemedy.RESTORE_BASE_MODEL: "Put it back, or run `therapy-tui models use {task} {model}`.",
}


class ModelError(Exception):
    """A missing or unusable model, or unusable training data. `fields` fill `template` and the remedy."""

    def __init__(self, template: str, remedy: ModelRemedy | None = None, /, **fields: object) -> None:
        self.cause, self.remedy = DeferredMessage(template, fields), remedy
        remedy_text = COMMAND_LINE_MODEL_REMEDIES[remedy].format(**fields) if remedy else None
        super().__init__(f"{self.cause} {remedy_text}" if remedy_text else str(self.cause))

    def with_source(self, source: object) -> "ModelError":
        """Return a copy whose cause names `source`, a file or a repository."""
        return ModelError(
            "{source}: {cause}", self.remedy, **self.cause.fields | {"source": source, "cause": self.cause}
        )

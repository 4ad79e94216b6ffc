"""The analysis pipeline. It keeps its models loaded between sessions."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from engine.audio import AudioBlock
from engine.core.device import choose_device, count_model_cores
from engine.core.messages import UserMessage
from engine.core.options import AnalysisOptions
from engine.core.session import Session
from engine.pipeline.text import analyze_text
from engine.speech.segment import TranscribedSegment
from models.inference import TextModels

if TYPE_CHECKING:
    from engine.speech.transcription import Transcriber

NO_SPEECH_WARNING = UserMessage("No speech was found in this recording.")


class Pipeline:
    def __init__(self, device: str) -> None:
        self.device = choose_device(device)
        self.text_models = TextModels(self.device.torch_device, count_model_cores())

    @cached_property
    def transcriber(self) -> "Transcriber":
        from engine.speech.transcription import Transcriber

        return Transcriber(self.device)

    def analyze_audio(
        self,
        blocks: Iterable[AudioBlock],
        options: AnalysisOptions,
        completed_segments: Sequence[TranscribedSegment],
        on_segment: Callable[[TranscribedSegment], None],
        entity_weights: bytes | None,
    ) -> tuple[Session, bytes]:
        """Return the session and the serialized voice features for refitting its speakers."""
        from engine.diarization.assignment import assign_speakers

        transcriber, segments = self.transcriber, list(completed_segments)
        # BLAS threads would spin on the transcriber's cores. The limit is set first, since finding the loaded
        # libraries can deadlock with an import in another thread.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as executor:
            # An error recurs on the model's first use.
            executor.submit(self.text_models.preload, signals=options.signals, dictation=options.dictation)
            for segment in transcriber.transcribe(blocks, options, completed_segments):
                segments.append(segment)
                on_segment(segment)
        utterances, voice_features, speaker_warnings = assign_speakers(
            segments,
            lambda texts: self.text_models.roles.predict_patient_probabilities(texts),
            options.speakers,
            options.therapist_voice,
            is_call=options.video_call,
        )
        warnings = [warning for segment in segments for warning in segment.warnings] + list(speaker_warnings)
        versions = {"speech": ", ".join(dict.fromkeys(s.model for s in segments if s.model))}
        session = Session(
            language=segments[-1].language if segments else None,
            duration=round(segments[-1].end, 3) if segments else 0.0,
            warnings=tuple(dict.fromkeys(warnings if utterances else [*warnings, NO_SPEECH_WARNING])),
            models=versions
            | {stage: v for stage, v in self.text_models.versions.items() if stage == "roles"},
            utterances=utterances,
        )
        if options.dictation:
            dictated = tuple(
                replace(u, role="therapist", role_confidence=None, dictated=True) for u in utterances
            )
            session = replace(session, kind="dictation", utterances=dictated)
        return analyze_text(session, options, self.text_models, entity_weights), voice_features

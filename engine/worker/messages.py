"""The worker protocol: length-prefixed MessagePack messages."""

from typing import IO, Any

import msgspec
from msgspec import Struct

from engine.core.messages import UserMessage, decode_message, encode_message
from engine.core.options import AnalysisOptions
from engine.core.session import Session
from engine.prose.passages import SourcePassage
from engine.speech.segment import TranscribedSegment
from models.codes.examples import CodePrediction, Dialogue, LinearWeights, TrainedClassifier
from models.training.progress import TrainingProgress


class Message(Struct, tag=True):
    pass


class AnalyzeTextRequest(Message):
    session: Session
    options: AnalysisOptions
    entity_weights: bytes | None


class AnalyzeAudioRequest(Message):
    """Followed by `AudioChunk` messages, the last of them empty."""

    options: AnalysisOptions
    completed_segments: tuple[TranscribedSegment, ...]
    entity_weights: bytes | None


class AudioChunk(Message):
    channel_count: int = 1
    samples: bytes = b""


class FindNamesRequest(Message):
    texts: list[str]


class WriteProseRequest(Message):
    passages: list[SourcePassage]
    model: str | None
    device: str


class TrainRequest(Message):
    """The sessions hold only their reviewed utterances."""

    training_sessions: list[Session]
    test_sessions: list[Session]
    options: AnalysisOptions
    epochs: int | None
    seed: int
    entity_weights: bytes | None  # the baseline
    checkpoint: bytes | None


class TrainCodesRequest(Message):
    dialogues: list[Dialogue]
    device: str


class TrainCodesResponse(Message):
    classifiers: dict[int, TrainedClassifier]


class PredictCodesRequest(Message):
    weights: dict[int, LinearWeights]
    dialogue: Dialogue
    device: str


class PredictCodesResponse(Message):
    predictions: list[CodePrediction]


class Update(Message):
    """Sent while a request is in progress."""


class ProgressUpdate(Update):
    progress: TrainingProgress


class CheckpointUpdate(Update):
    data: bytes


class TrainResponse(Message):
    entity_weights: bytes
    baseline_f1: float  # on the test sessions
    trained_f1: float


class SegmentUpdate(Update):
    segment: TranscribedSegment


class AnalysisResponse(Message):
    session: Session
    voice_features: bytes = b""


class NamesResponse(Message):
    spans: list[list[tuple[int, int, str]]]


class ProseResponse(Message):
    sentences: dict[str, str | None]


class ErrorResponse(Message):
    """The worker's last message."""

    reason: UserMessage


DECODER: msgspec.msgpack.Decoder[Any] = msgspec.msgpack.Decoder(
    AnalyzeTextRequest
    | AnalyzeAudioRequest
    | AudioChunk
    | FindNamesRequest
    | SegmentUpdate
    | AnalysisResponse
    | NamesResponse
    | ErrorResponse
    | TrainRequest
    | ProgressUpdate
    | CheckpointUpdate
    | TrainResponse
    | TrainCodesRequest
    | TrainCodesResponse
    | PredictCodesRequest
    | PredictCodesResponse
    | WriteProseRequest
    | ProseResponse,
    dec_hook=decode_message,
)


def send_message(pipe: IO[bytes], message: Message) -> None:
    data = msgspec.msgpack.encode(message, enc_hook=encode_message)
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def receive_message(pipe: IO[bytes]) -> Any:
    """Return the next message. Raises EOFError if the peer has closed the pipe."""
    length = int.from_bytes(pipe.read(8))
    data = pipe.read(length)
    if not length or len(data) < length:
        raise EOFError
    return DECODER.decode(data)

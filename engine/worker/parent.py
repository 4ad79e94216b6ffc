"""The parent's side of the worker: starts the process and sends it requests."""

import contextlib
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any, Self

from audit.network_guard import get_sandbox_prefix
from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.options import AnalysisOptions
from engine.core.session import Session
from engine.prose.passages import SourcePassage
from engine.speech.segment import TranscribedSegment
from engine.worker import messages
from engine.worker.messages import AudioChunk, ErrorResponse, Message, Update, receive_message, send_message
from models.codes.examples import CodePrediction, Dialogue, LinearWeights, TrainedClassifier

if TYPE_CHECKING:
    from engine.audio import AudioBlock

WORKER_CRASH_MESSAGE = UserMessage(
    "The analysis stopped unexpectedly, perhaps for lack of memory. Nothing was lost. "
    "Try again, or choose a smaller speech model."
)
PROSE_CRASH_MESSAGE = UserMessage(
    "The language model stopped unexpectedly, perhaps for lack of memory. Close other programs and try again."
)


class WorkerInterruptedError(UserError):
    def __init__(self) -> None:
        super().__init__(UserMessage("The analysis was stopped."))


class Worker:
    """Serves one request at a time. The process starts on the first request and restarts after a failure."""

    def __init__(self, load_entity_weights: Callable[[], bytes | None] = lambda: None) -> None:
        self._load_entity_weights = load_entity_weights
        self._process: subprocess.Popen[bytes] | None = None
        self._request_lock, self._process_lock = threading.Lock(), threading.Lock()
        self.closed = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def analyze_text(self, session: Session, options: AnalysisOptions) -> Session:
        """Return the analyzed session. Given roles and accepted or rejected entities are kept."""
        analyzed: Session = self._send_request(
            messages.AnalyzeTextRequest(session, options, self._load_entity_weights())
        ).session
        return analyzed

    def analyze_audio(
        self,
        blocks: "Iterable[AudioBlock]",
        options: AnalysisOptions,
        on_segment: Callable[[TranscribedSegment], None] = lambda segment: None,
        completed_segments: Sequence[TranscribedSegment] = (),
    ) -> tuple[Session, bytes]:
        """Return the session and its serialized voice features."""
        reply = self._send_request(
            messages.AnalyzeAudioRequest(options, tuple(completed_segments), self._load_entity_weights()),
            blocks,
            lambda update: on_segment(update.segment),
        )
        return reply.session, reply.voice_features

    def find_names(self, texts: Sequence[str]) -> list[list[tuple[int, int, str]]]:
        """Return (start, end, label) spans for each text. Labels are person, place and organisation."""
        spans: list[list[tuple[int, int, str]]] = self._send_request(
            messages.FindNamesRequest(list(texts))
        ).spans
        return spans

    def write_sentences(
        self, passages: list[SourcePassage], model: str | None, device: str
    ) -> dict[str, str | None]:
        """Return the checked sentence of each passage by its key. The model stays loaded."""
        sentences: dict[str, str | None] = self._send_request(
            messages.WriteProseRequest(passages, model, device), crash_message=PROSE_CRASH_MESSAGE
        ).sentences
        return sentences

    def train(
        self, request: messages.TrainRequest, on_update: Callable[[Update], None]
    ) -> messages.TrainResponse:
        response: messages.TrainResponse = self._send_request(request, on_update=on_update)
        return response

    def train_code_classifiers(self, dialogues: list[Dialogue], device: str) -> dict[int, TrainedClassifier]:
        response: messages.TrainCodesResponse = self._send_request(
            messages.TrainCodesRequest(dialogues, device)
        )
        return response.classifiers

    def predict_codes(
        self, weights: dict[int, LinearWeights], dialogue: Dialogue, device: str
    ) -> list[CodePrediction]:
        request = messages.PredictCodesRequest(weights, dialogue, device)
        response: messages.PredictCodesResponse = self._send_request(request)
        return response.predictions

    def close(self) -> None:
        """Kill the process. Thread-safe; running and later requests raise `WorkerInterruptedError`."""
        with self._process_lock:
            self.closed.set()
            process = self._process
        if process:
            process.kill()
            process.wait()

    def _send_request(
        self,
        request: Message,
        blocks: "Iterable[AudioBlock] | None" = None,
        on_update: Callable[[Any], None] = lambda update: None,
        crash_message: str = WORKER_CRASH_MESSAGE,
    ) -> Any:
        with self._request_lock:
            process = self._ensure_process()
            assert process.stdout is not None
            writer = RequestWriter(process, request, blocks)
            writer.start()
            try:
                while isinstance(reply := receive_message(process.stdout), Update):
                    on_update(reply)
                if isinstance(reply, ErrorResponse):
                    raise UserError(reply.reason)
                writer.join()
                return reply
            except BaseException as error:
                process.kill()
                process.wait()
                if isinstance(error, EOFError):
                    raise (
                        WorkerInterruptedError()
                        if self.closed.is_set()
                        else writer.error or UserError(crash_message)
                    ) from None
                raise

    def _ensure_process(self) -> "subprocess.Popen[bytes]":
        with self._process_lock:
            if self.closed.is_set():
                raise WorkerInterruptedError
            if self._process is None or self._process.poll() is not None:
                self._process = subprocess.Popen(
                    # -P: a stray audit.py in the working directory must not shadow the package.
                    [*get_sandbox_prefix(), sys.executable, "-P", "-m", "engine.worker"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
                )
            return self._process


class RequestWriter(threading.Thread):
    """Writes a request and its audio. The pipe's backpressure limits how far audio is read ahead."""

    def __init__(
        self, process: "subprocess.Popen[bytes]", request: Message, blocks: "Iterable[AudioBlock] | None"
    ) -> None:
        super().__init__(daemon=True)
        self.process, self.request, self.blocks = process, request, blocks
        self.error: Exception | None = None

    def run(self) -> None:
        assert self.process.stdin is not None
        try:
            self._write_request(self.process.stdin)
        except Exception as error:
            self.error = error
            self.process.kill()

    def _write_request(self, pipe: IO[bytes]) -> None:
        for message in self._iter_messages():
            try:
                send_message(pipe, message)
            except OSError:  # the worker has exited: EPIPE, or EINVAL on Windows
                with contextlib.suppress(OSError):
                    pipe.close()
                return

    def _iter_messages(self) -> Iterator[Message]:
        yield self.request
        if self.blocks is not None:
            yield from (AudioChunk(len(block), block.tobytes()) for block in self.blocks if block.size)
            yield AudioChunk()

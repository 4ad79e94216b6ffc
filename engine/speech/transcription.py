"""Transcribes a stream of audio blocks into segments, in one pass and in bounded memory."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from engine.audio import AudioBlock
from engine.core.device import Device
from engine.core.options import AnalysisOptions
from engine.speech.channel_separation import merge_channels, split_channels
from engine.speech.concurrency import AdaptiveBatcher, configure_concurrency, translate_gpu_error
from engine.speech.recognizer import Recognizer
from engine.speech.scheduler import EncodeDecodeScheduler
from engine.speech.segment import TranscribedSegment
from engine.speech.transcription_job import TranscriptionJob
from engine.speech.vad import detect_speech
from engine.speech.windows import FRAME_SECONDS, pack_windows
from models import whisper


class Transcriber:
    """Keeps its models loaded from one recording to the next."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.concurrency = configure_concurrency(device)
        self.batcher = AdaptiveBatcher(self.concurrency.decoder_batch_size)
        self._recognizers: dict[Path, Recognizer] = {}
        self._load_lock = threading.Lock()

    def transcribe(
        self,
        blocks: Iterable[AudioBlock],
        options: AnalysisOptions,
        completed_segments: Sequence[TranscribedSegment] = (),
    ) -> Iterator[TranscribedSegment]:
        """Yield the segments after `completed_segments`. `blocks` must start at the recording's start."""
        initial_directory = whisper.get_model_directory(
            options.asr or whisper.get_default_model(self.device.kind == "cuda", options.language)
        )
        if options.asr:  # other models will not be used: free their memory
            self._recognizers = {
                directory: recognizer
                for directory, recognizer in self._recognizers.items()
                if directory == initial_directory
            }
        job = TranscriptionJob(self, options, completed_segments)
        completed_frames = round(completed_segments[-1].end / FRAME_SECONDS) if completed_segments else 0
        scheduler = EncodeDecodeScheduler(self.concurrency, job.encode, job.decode)
        part_counts: deque[int] = deque()  # of the windows in progress
        finished_parts: list[TranscribedSegment] = []

        def collect_segments(*, wait_for_all: bool) -> Iterator[TranscribedSegment]:
            for segment in scheduler.iter_results(wait_for_all=wait_for_all):
                finished_parts.append(segment)
                if len(finished_parts) == part_counts[0]:
                    yield job.update_language_vote(merge_channels(finished_parts))
                    part_counts.popleft()
                    finished_parts.clear()

        try:
            for window in pack_windows(detect_speech(blocks, completed_frames), completed_frames):
                if window:
                    part_counts.append(len(parts := split_channels(window)))
                    for part in parts:
                        scheduler.submit(part)
                yield from collect_segments(wait_for_all=False)
            yield from collect_segments(wait_for_all=True)
        except RuntimeError as error:
            raise translate_gpu_error(error) from None
        finally:
            scheduler.close()

    def load_recognizer(self, name: str) -> Recognizer:
        directory = whisper.get_model_directory(name)
        with self._load_lock:
            if directory not in self._recognizers:
                self._recognizers[directory] = Recognizer(
                    whisper.get_model_version(name), directory, self.device, self.concurrency
                )
            return self._recognizers[directory]

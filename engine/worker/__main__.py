"""The worker process."""

import os
import signal
import sys
from collections.abc import Iterator
from functools import cache
from typing import IO, TYPE_CHECKING

from audit.network_guard import enable_network_guard
from engine.core.errors import describe_error
from engine.worker import messages
from engine.worker.messages import (
    AnalysisResponse,
    ErrorResponse,
    NamesResponse,
    SegmentUpdate,
    receive_message,
    send_message,
)

if TYPE_CHECKING:
    from engine.audio import AudioBlock
    from engine.pipeline.stages import Pipeline


@cache
def get_pipeline(requested_device: str) -> "Pipeline":
    """Return the cached pipeline. Aliases of one device, such as auto and cpu, share their models."""
    from engine.core.device import choose_device

    return _create_pipeline(choose_device(requested_device).identifier)


@cache
def _create_pipeline(device: str) -> "Pipeline":
    from engine.pipeline.stages import Pipeline

    return Pipeline(device)


def receive_audio_blocks(requests: IO[bytes]) -> "Iterator[AudioBlock]":
    import numpy as np

    while (message := receive_message(requests)).samples:
        yield np.frombuffer(message.samples, np.int16).reshape(message.channel_count, -1)


def handle_request(requests: IO[bytes], replies: IO[bytes]) -> messages.Message:
    match receive_message(requests):
        case messages.AnalyzeTextRequest(session, options, weights):
            from engine.pipeline.text import analyze_text

            return AnalysisResponse(
                analyze_text(session, options, get_pipeline(options.device).text_models, weights)
            )
        case messages.AnalyzeAudioRequest(options, completed_segments, weights):
            pipeline = get_pipeline(options.device)
            return AnalysisResponse(
                *pipeline.analyze_audio(
                    receive_audio_blocks(requests),
                    options,
                    completed_segments,
                    lambda segment: send_message(replies, SegmentUpdate(segment)),
                    weights,
                )
            )
        case messages.TrainRequest() as request:
            os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # spin-waiting is slow during a concurrent job
            from engine.worker.trainer import train_and_evaluate

            return train_and_evaluate(
                request,
                get_pipeline(request.options.device).text_models,
                lambda update: send_message(replies, update),
            )
        case messages.TrainCodesRequest(dialogues, device):
            from models.codes.classifier import train_classifiers

            encoder = get_pipeline(device).text_models.default_encoder
            return messages.TrainCodesResponse(train_classifiers(encoder, dialogues))
        case messages.PredictCodesRequest(code_weights, dialogue, device):
            from models.codes.classifier import predict_codes

            encoder = get_pipeline(device).text_models.default_encoder
            return messages.PredictCodesResponse(predict_codes(encoder, code_weights, dialogue))
        case messages.FindNamesRequest(texts):
            spans_by_text = get_pipeline("cpu").text_models.names.tag(texts)
            return NamesResponse(
                [[(span.start, span.end, span.label) for span in spans] for spans in spans_by_text]
            )
        case messages.WriteProseRequest(passages, model, device):
            from engine.prose.loading import load_language_model
            from engine.prose.writer import write_sentence

            language_model = load_language_model(model, device)
            return messages.ProseResponse({p.key: write_sentence(language_model, p) for p in passages})
    raise EOFError


def main() -> None:
    # Ctrl+C sends SIGINT to the whole process group. Ignore it: the parent kills the worker.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    enable_network_guard()
    # Libraries may print client data. Reply on a duplicate of stdout, and redirect stdout to the null stderr.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform != "win32":
        os.nice(10)  # keeps the app responsive
    try:
        while True:
            send_message(replies, handle_request(sys.stdin.buffer, replies))
    except BaseException as error:
        send_message(replies, ErrorResponse(describe_error(error)))
    finally:
        os._exit(0)  # without waiting for the models' threads


if __name__ == "__main__":
    main()

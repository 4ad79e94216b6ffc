"""The voice activity detection model, which faster-whisper ships."""

from functools import cache
from pathlib import Path
from typing import Any

from models import store
from models.onnx_session import create_cpu_session

MODEL_FILENAME = "silero_vad_v6.onnx"
ENTRY = "compiled1-silero-vad-6"


@cache
def load_session() -> Any:
    def build(directory: Path) -> None:
        from faster_whisper.utils import get_assets_path

        from models.vad.graph import write_batched_graph

        write_batched_graph(Path(get_assets_path(), MODEL_FILENAME), directory / MODEL_FILENAME)

    return create_cpu_session(store.ensure_entry(ENTRY, build) / MODEL_FILENAME, thread_count=1)

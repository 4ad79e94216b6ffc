"""A synthetic session: an invented dialogue, spoken by two synthetic voices."""

from pathlib import Path

SAMPLE_AUDIO_PATH = Path(__file__).with_name("sample.opus")

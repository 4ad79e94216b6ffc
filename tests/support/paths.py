"""Locations of the repository and of the stored test fixtures."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]
FORMAT_FIXTURES = REPOSITORY_ROOT / "tests" / "compatibility" / "formats"
GERMAN_RECORDING = Path(__file__).with_name("german.opus")  # two sentences from eSpeak NG

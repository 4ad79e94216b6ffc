import random
import re
import string
import textwrap
from collections import Counter

import pytest

from engine.transcripts import turns as turn_parser
from tests.support.transcript_dialogues import DIALOGUES, list_turns, merge_turns, read_content
from tests.support.transcript_formats import format_turns

TEMPLATES = [
    "{speaker}: {text}\n",
    "{speaker}:\t{text} {f4}\n\n",
    "[{hms}] **{speaker}:** {text}\n\n",
    "{speaker}\n{text}\n\n",
    "{speaker}  {short}\n{text}\n\n",
    "[{speaker}] {text}\n",
    "{n}\n{srt}\n{speaker}: {text}\n\n",
    "{vtt}\n<v {speaker}>{text}</v>\n\n",
]
LABELS = [("T", "P"), ("Therapeutin", "Klient"), ("Runa Falk", "Timo Eckert"), ("SPEAKER_00", "SPEAKER_01")]
NOISE = [
    "\n",
    "\n\n",
    "\t",
    ": ",
    ":",
    "; ",
    " // ",
    "[",
    "]",
    " --> ",
    "\n00:07\n",
    "\nNOTE ",
    "\n3\n",
    "**",
    " P: ",
]
MARKER_WORD = re.compile(r"zq[a-z]{6}", re.I)


def generate_turns(rng):
    """Return turns of random words, which `MARKER_WORD` finds in any surrounding text."""

    def generate_sentence():
        words = ["zq" + "".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(rng.randint(1, 9))]
        return " ".join(words).capitalize() + rng.choice(".?!")

    return [
        (n % 2, 5.0 * n, 5.0 * n + 2, " ".join(generate_sentence() for _ in range(rng.randint(1, 3))))
        for n in range(rng.randint(4, 12))
    ]


@pytest.mark.parametrize("template", TEMPLATES)
def test_clean_file_is_read_exactly_and_without_warning(tmp_path, template):
    rng = random.Random(template)
    for _ in range(15):
        labels, turns, width = rng.choice(LABELS), generate_turns(rng), rng.choice([25, 60, 999])
        wrapped_turns = [(*turn[:3], textwrap.fill(turn[3], width)) for turn in turns]
        session = read_content(tmp_path, format_turns(template, labels, turns=wrapped_turns))
        assert list_turns(session) == merge_turns((labels[turn[0]], turn[3]) for turn in turns)
        assert session.warnings == ()


@pytest.mark.parametrize("template", TEMPLATES)
def test_each_word_of_a_corrupted_file_is_kept_once_or_reported(tmp_path, template):
    rng = random.Random(template)
    for _ in range(40):
        first_turns = format_turns(template, labels := rng.choice(LABELS), turns=DIALOGUES["en"][:2])
        parts = re.split("( |\n)", format_turns(template, labels, turns=generate_turns(rng)))
        for index in rng.sample(range(1, len(parts), 2), 6):
            parts[index] = rng.choice(NOISE)
        session = read_content(tmp_path, content := first_turns + "".join(parts))
        source = Counter(MARKER_WORD.findall(content))
        speech = Counter(MARKER_WORD.findall(" ".join(u.text for u in session.utterances)))
        speakers = MARKER_WORD.findall(" ".join(u.speaker or "" for u in session.utterances))
        assert speech <= source, content
        assert (source - speech).keys() <= set(speakers) or session.warnings, content
        assert not any("more often" in warning or "zq" in warning for warning in session.warnings), content


@pytest.mark.parametrize(
    ("corrupt_lines", "warning"),
    [
        (lambda lines: lines[:2] + lines[3:], "Words that could not be placed are left out: line 3."),
        (lambda lines: lines[:3] + lines[2:], "Words appear more often than in the file: line 3."),
    ],
)
def test_fault_in_a_parser_stage_is_reported(tmp_path, monkeypatch, corrupt_lines, warning):
    monkeypatch.setattr(turn_parser, "split_overlaps", corrupt_lines)
    session = read_content(tmp_path, format_turns("{speaker}: {text}\n", turns=DIALOGUES["de"]))
    assert session.warnings == (warning,)


def test_label_without_any_speech_is_reported(tmp_path):
    session = read_content(tmp_path, "T: And you?\nP: Yes.\nT: And your wife?\nP: She nods.\nInterpreter:")
    assert session.warnings == ("Words that could not be placed are left out: line 5.",)

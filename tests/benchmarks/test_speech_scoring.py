"""The error counts behind the speech accuracy figures."""

from types import SimpleNamespace

from benchmarks.speech.scoring import Reference, count_errors


def test_count_errors_counts_word_and_speaker_errors():
    reference = Reference("de", [("wie geht es", "therapist"), ("ganz gut", "patient")], has_roles=True)
    utterances = [SimpleNamespace(text=text, role="therapist") for text in ("wie steht es", "ganz gut")]
    assert count_errors(reference, utterances) == {"errors": 1, "words": 5, "aligned": 5, "speaker_errors": 2}

import pytest

from engine.core.passages import extract_quote, get_playback_start
from engine.core.session import Utterance
from engine.insight import summarize_session
from tests.support.sample_sessions import build_sample_session, build_session, build_utterance


def test_summary_counts_talk_time_behaviors_and_silences():
    summary = summarize_session(build_sample_session())
    assert summary.talk["therapist"].seconds == pytest.approx(17 * 0.4)
    assert sum(talk.share for talk in summary.talk.values()) == pytest.approx(1)
    assert (summary.talk["patient"].turn_count, summary.question_count, summary.reflection_count) == (3, 2, 1)
    assert [(s.index, round(s.seconds, 1)) for s in summary.silences] == [(3, 6.8), (6, 9.0)]


def test_priority_signals_sort_first_and_normal_is_excluded():
    assert [passage.label for passage in summarize_session(build_sample_session()).signals] == [
        "Suicidal",
        "Anxiety",
    ]


def test_talk_share_uses_word_counts_without_timestamps():
    summary = summarize_session(
        build_session(build_utterance("T", "one"), build_utterance("P", "one two three"))
    )
    assert (summary.talk["patient"].seconds, summary.talk["patient"].share, summary.silences) == (
        None,
        0.75,
        [],
    )


def test_backchannel_inside_a_turn_creates_no_silence():
    turns = Utterance("long", 0, 30), Utterance("mm", 5, 6), Utterance("next", 31, 32)
    assert summarize_session(build_session(*turns)).silences == []


def test_quote_covers_the_sentence_and_marks_truncation():
    assert extract_quote("Fine. I never had pain, really! Why?", (18, 22)) == "I never had pain, really!"
    long_sentence = "and so " * 100 + "pain " + "and so " * 100
    truncated = extract_quote(long_sentence, (700, 704))
    assert (
        truncated.startswith("… ")
        and truncated.endswith(" …")
        and truncated[2:-2] in long_sentence
        and len(truncated) < 340
    )


def test_a_quote_does_not_end_at_an_abbreviation():
    assert extract_quote("Fine. Dr. Lee saw the pain. Why?", (22, 26)) == "Dr. Lee saw the pain."
    assert extract_quote("Gut. Am 3. Mai kam Angst. Ja.", (19, 24), "de") == "Am 3. Mai kam Angst."


def test_playback_starts_at_the_last_timestamp_before_the_word():
    assert get_playback_start(build_sample_session().utterances, 0, 13) == pytest.approx(2.2)
    ends_only = [Utterance("a", end=4), Utterance("b"), Utterance("c", end=9)]
    assert [get_playback_start(ends_only, index, 0) for index in range(3)] == [0, 4, 4]

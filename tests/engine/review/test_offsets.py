"""Entity and word offsets remain valid after any edit."""

import time

from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from engine.core.session import Entity, Utterance
from engine.core.words import find_word_spans, resize_span
from engine.review.alignment import find_common_subsequence
from engine.review.text_edits import join_utterances, replace_text, split_utterance
from tests.support.sample_sessions import build_utterance, describe_entities
from tui.widgets.wrapping import sanitize_inline, wrap_text

property_settings = settings(max_examples=150, derandomize=True, deadline=None, database=None)
FILLERS = [
    "no",
    "I",
    "the",
    "[laughs]",
    "👩‍👩‍👧",
    "cafe\u0301,",
    "שלום",
    "不安",
    "don't",
    "…",
    "“so”",
    "x" * 70,
]
fillers = st.lists(st.sampled_from(FILLERS), max_size=12).map(" ".join)
arbitrary_text = st.one_of(fillers, st.text(max_size=60))


def assert_valid_spans(utterance):
    for spans in (
        [(e.start, e.end) for e in utterance.entities],
        [(w.first, w.last) for w in utterance.words],
    ):
        edges = [edge for span in spans for edge in span]
        assert edges == sorted(edges) and all(0 <= a < b <= len(utterance.text) for a, b in spans)


def tag_alternate_words(text):
    return Utterance(text, entities=tuple(Entity(a, b, "Symptom") for a, b in find_word_spans(text)[::2]))


@property_settings
@given(st.lists(st.sampled_from("abc"), max_size=12), st.lists(st.sampled_from("abc"), max_size=12))
def test_the_common_subsequence_is_the_longest(old, new):
    lengths = [0] * (len(new) + 1)
    for item in old:
        previous_lengths, lengths = lengths, [0]
        for j, other in enumerate(new):
            lengths.append(
                previous_lengths[j] + 1 if item == other else max(lengths[j], previous_lengths[j + 1])
            )
    pairs = find_common_subsequence(old, new)
    assert len(pairs) == lengths[-1] and all(old[i] == new[j] for i, j in pairs)
    assert all(list(side) == sorted(set(side)) for side in zip(*pairs, strict=True))


@property_settings
@given(fillers, fillers, fillers, fillers)
def test_entity_is_preserved_when_its_context_changes(before, after, new_before, new_after):
    old = build_utterance("P", f"{before} {{Panik attacke|Symptom|denied|accepted}} {after}", 0)
    new = replace_text(old, f"{new_before} Panik attacke {new_after}")
    assert describe_entities(new) == describe_entities(old)
    assert_valid_spans(new)


@property_settings
@given(arbitrary_text, arbitrary_text)
def test_any_correction_yields_valid_spans(old, new):
    assert_valid_spans(replace_text(tag_alternate_words(old), new))
    assert replace_text(tag_alternate_words(old), old) == tag_alternate_words(old)


@property_settings
@given(arbitrary_text, st.data())
def test_splitting_and_joining_keep_each_entity_on_its_words(text, data):
    whole = tag_alternate_words(f"one two {text}")
    offset = data.draw(st.sampled_from(find_word_spans(whole.text)[1:]))[0]
    left, right = split_utterance(whole, offset)
    assert (
        describe_entities(left) + describe_entities(right)
        == describe_entities(whole)
        == describe_entities(join_utterances(left, right))
    )
    assert "".join((left.text + right.text).split()) == "".join(whole.text.split())


@property_settings
@given(arbitrary_text, st.lists(st.sampled_from([(1, 0), (-1, 0), (0, 1), (0, -1)]), max_size=12))
def test_resized_span_stays_on_word_boundaries(text, moves):
    text = f"{text} word {text}"
    words = find_word_spans(text)
    span = words[len(words) // 2]
    for start, end in moves:
        span = resize_span(text, span, start=start, end=end)
        assert span[0] < span[1] and span[0] in dict(words) and span[1] in dict(words).values()


@property_settings
@given(arbitrary_text, st.integers(30, 90))
def test_wrapped_rows_cover_the_text_and_fit_the_width(text, width):
    text = sanitize_inline(text)
    rows = wrap_text(text, width)
    assert "".join(text[a:b] for a, b in rows) == text
    for a, b in rows:
        assert cell_len(text[a:b].strip()) <= width or len(text[a:b].split()) == 1


def test_respelled_word_keeps_its_entity_and_timestamps():
    old = build_utterance(
        "P",
        "A {panic attic|Symptom} with {Marter|Person} and {head aches|Symptom}.",
        10,
        uncertain_word="attic",
    )
    new = replace_text(old, "No, a panic attack with Marta and headaches.")
    assert [words for words, *_ in describe_entities(new)] == ["panic attack", "Marta", "headaches"]
    timed = {new.text[word.first : word.last]: word for word in new.words}
    assert (timed["attack"].start, timed["attack"].confidence) == (old.words[2].start, 1.0)
    assert (timed["headaches"].start, timed["headaches"].end) == (old.words[-2].start, old.end)


def test_an_entity_does_not_move_onto_another_word():
    assert (
        describe_entities(
            replace_text(build_utterance("P", "I am {anxious|Symptom|present|accepted}."), "I am hungry.")
        )
        == []
    )


def test_entity_inside_a_word_keeps_its_offsets():
    assert (
        describe_entities(
            replace_text(build_utterance("P", "My ex-{husband|Person} rang"), "So my ex-husband rang")
        )[0][0]
        == "husband"
    )


def test_split_takes_timestamps_only_from_words():
    left, right = split_utterance(build_utterance("P", "Yes. “Why not?”", 10), 6)
    assert (left.text, left.end, right.text, right.start) == ("Yes.", 10.4, "“Why not?”", 10.4)
    left, right = split_utterance(Utterance("Yes. Why not?", 10, 20), 5)
    assert (left.start, left.end, right.start, right.end) == (10, None, None, 20)


def test_a_long_repetitive_turn_is_corrected_quickly():
    old = build_utterance("P", "a " + "no no " * 1250 + "{sleep|Symptom} " + "no no " * 1250 + "z", 0)
    start_time = time.process_time()
    new = replace_text(old, f"b {old.text[2:-1]}y")
    assert time.process_time() - start_time < 1
    assert describe_entities(new) == describe_entities(old)

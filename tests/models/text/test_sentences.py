import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.text.sentences import find_sentence_spans, split_sentences

FRAGMENTS = [
    "Dr.",
    "Ja",
    "ok",
    ". ",
    "?",
    "…",
    "\n",
    "\r\n",
    "\n\n",
    " ",
    '"',
    "„",
    "(",
    ")",
    "😀",
    "é",
    "3.",
]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["I saw Dr. Miller 😀 today.", "Did it help?", "Yes."]),
        ("all", ["I saw Dr. Miller today.", "Did it help?"]),
        ("de", ["Frau Dr. Müller kam z. B. am 3. Mai zu mir.", "Das half."]),
    ],
)
def test_abbreviations_do_not_end_a_sentence(language, sentences):
    assert split_sentences(" ".join(sentences), language) == sentences


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join) | st.text(), st.sampled_from(["en", "de"]))
def test_spans_partition_the_text(text, language):
    parts = [text[start:end] for start, end in find_sentence_spans(text, language)]
    assert "".join(parts) == text
    assert all(part.strip() for part in parts) or text.isspace()

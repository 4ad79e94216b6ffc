"""A behaviour or talk type from a person or the input survives analysis and edits."""

import json
from types import SimpleNamespace

import pytest

from engine.core.given_labels import set_given_label
from engine.core.session import Utterance
from engine.pipeline.text import annotate_behavior, annotate_talk_types
from engine.review.entity_edits import merge_analysis
from engine.review.speakers import assign_speaker
from engine.review.text_edits import join_utterances, replace_text, split_utterance
from engine.transcripts import read_sessions
from engine.transcripts.loader import read_parsed_sessions
from engine.transcripts.session_json import parse_session
from models.errors import ModelError
from models.roles.rows import Dialogue
from models.text.rows import parse_row

PREDICTED = Utterance("You feel stuck. Is that so?", role="therapist", behaviour="question")
GIVEN = set_given_label(PREDICTED, "behaviour", "reflection")
RECORD = {
    "version": 1,
    "utterances": [
        {"text": "How are you?", "role": "therapist", "behaviour": "other"},
        {"text": "I will stop.", "role": "patient", "talk_type": "change"},
        {"text": "And then?", "role": "therapist"},
    ],
}


def test_analysis_predicts_only_the_missing_labels():
    prediction = SimpleNamespace(behavior="question")
    models = SimpleNamespace(behavior=SimpleNamespace(predict=lambda texts: [prediction] * len(texts)))
    classifier = SimpleNamespace(classify=lambda turns: ["neutral"] * len(turns))
    analyzed = annotate_talk_types(
        annotate_behavior(list(parse_session(RECORD).utterances), models), classifier
    )
    assert [u.behaviour for u in analyzed] == ["other", None, "question"]
    assert [u.talk_type for u in analyzed] == [None, "change", None]
    assert [u.given_labels for u in analyzed] == [("behaviour",), ("talk_type",), ()]


def test_predicted_labels_of_a_bundle_stay_predictions():
    assert not any(u.given_labels for u in parse_session(RECORD, is_from_bundle=True).utterances)


@pytest.mark.parametrize(
    "edit",
    [
        lambda u: replace_text(u, "You feel trapped."),
        lambda u: split_utterance(u, 16)[0],
        lambda u: split_utterance(u, 16)[1],
        lambda u: join_utterances(u, PREDICTED),
        lambda u: join_utterances(PREDICTED, u),
        lambda u: assign_speaker(assign_speaker(u, "patient", None), "therapist", None),
        lambda u: merge_analysis(u, Utterance(u.text)),
    ],
)
def test_edit_keeps_a_given_label_and_clears_a_prediction(edit):
    assert (edit(GIVEN).behaviour, edit(GIVEN).given_labels) == ("reflection", ("behaviour",))
    assert edit(PREDICTED).behaviour is None


def test_table_columns_give_labels_and_unknown_values_are_reported(tmp_path):
    path = tmp_path / "corpus.csv"
    path.write_text(
        "interlocutor,utterance_text,Main therapist behavior,client_talk_type\n"
        "therapist,Let me explain that.,Therapist input,n/a\n"
        "client,I want to stop smoking.,n/a,change\n"
        "therapist,You want to stop.,reflexion,\n"
    )
    [session] = read_sessions(path)
    labels = [(u.behaviour, u.talk_type, u.given_labels) for u in session.utterances]
    assert labels == [
        ("therapist_input", None, ("behaviour",)),
        (None, "change", ("talk_type",)),
        (None, None, ()),
    ]
    assert session.warnings == ("An unknown behaviour or talk type is not used: row 4.",)


def test_training_row_names_a_misspelled_field_and_allows_other_fields():
    turn = {"text": "How are you?", "role": "therapist", "annotator": 3}
    assert parse_row(json.dumps({"turns": [turn], "id": 7}), Dialogue, (), "rows.jsonl, line 1").turns
    with pytest.raises(ModelError, match=r"line 2: unknown field 'behavior'. Rename it to 'behaviour'"):
        parse_row(json.dumps({"turns": [turn | {"behavior": "question"}]}), Dialogue, (), "line 2")


def test_sparse_behavior_column_is_not_a_session_variable(tmp_path):
    path = tmp_path / "corpus.csv"
    path.write_text("client,speaker,text,behavior\nP1,T,How are you?,question\nP1,P,I am tired.,\n")
    (parsed,) = read_parsed_sessions(path)
    assert (parsed.table.variables, parsed.table.row_variable_names) == ({}, ["behavior"])

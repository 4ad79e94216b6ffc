"""Two raters on one vault and through a bundle, their agreement, and the final codes."""

import pytest
from msgspec.structs import replace

from engine.coding.agreement import compute_agreement
from engine.coding.codebook import Code, Codebook, Scheme
from engine.core.errors import UserError
from engine.core.ratings import iter_applied_codes
from engine.core.session import FINAL_RATER, Rating, Session, Utterance
from engine.export import ExportOptions
from engine.review.text_edits import join_utterances, replace_text, split_utterance
from engine.services.codes import import_codebook, load_codebook, measure_agreement, merge_codes, set_codes
from engine.services.exports import export_sessions
from engine.transcripts import read_sessions
from engine.vault import INSECURE_KDF, Vault
from tests.support.sample_codes import CODEBOOK_CSV, apply_code, open_coding, store_coding_session
from tests.support.sample_sessions import build_sample_session, store_session


@pytest.fixture
def session_id(vault, tmp_path):
    """Rater 1 has finished."""
    new_id = store_coding_session(vault, tmp_path)
    state = open_coding(vault, new_id, 1)
    for index, name in [(0, "Exploration"), (2, "Advice"), (4, "Exploration"), (5, "Advice")]:
        apply_code(state, index, name)
    state.finish(whole_session=True)
    return new_id


def code_as_second_rater(vault, session_id):
    state = open_coding(vault, session_id, 2)
    assert not any(map(state.list_visible_ratings, state.review.utterances)) and not state.list_pending()
    for index, name in [(0, "Exploration"), (2, "Advice"), (4, "Advice"), (5, "Advice")]:
        apply_code(state, index, name)
    apply_code(state, 1, "Withdrawal", state.review.utterances[1].text.index("rather"))
    return state


def list_final_codes(vault, session_id):
    return [
        [applied.code for applied in iter_applied_codes(utterance) if applied.is_final]
        for utterance in vault.sessions.load(session_id).utterances
    ]


def test_only_finished_codes_are_compared(vault, session_id):
    state = code_as_second_rater(vault, session_id)
    with pytest.raises(UserError, match="no finished turn in common"):
        measure_agreement(vault, None, (1, 2))
    assert not open_coding(vault, session_id, FINAL_RATER).list_pending()
    state.finish(whole_session=True)
    results = {result.code: result for result in measure_agreement(vault, None, (1, 2))}
    assert results[None] == ("Technique", None, 1, 4, 1, 0.5, 0.5333)
    assert results["Withdrawal"][3:6] == (2, 1, 0.0)
    assert results["Confrontation"][3:] == (2, 0, None, None)


def test_coefficients_equal_the_published_example():
    """Krippendorff (2011), Computing Krippendorff's Alpha-Reliability: two observers, nominal data."""
    pairs = zip("aabbdcccedda", "babbbccceddd", strict=True)
    utterances = tuple(
        Utterance("x", ratings=(Rating("s", 1, a, True), Rating("s", 2, b, True))) for a, b in pairs
    )
    codebook = Codebook((Scheme("s", "utterance", None, tuple(Code(name, name) for name in "abcde")),))
    result = compute_agreement([Session(utterances=utterances)], codebook, (1, 2))[0]
    assert (result.kappa, result.alpha) == pytest.approx((78 / 114, 0.692), abs=1e-3)


def test_finishing_a_part_leaves_the_rest_unrated(vault, session_id):
    state = open_coding(vault, session_id, 2)
    apply_code(state, 2, "Advice")
    apply_code(state, 5, "Advice")
    state.finish(whole_session=False)
    assert measure_agreement(vault, [session_id], (1, 2))[0][3:5] == (3, 1)  # turn 5 counts as "no code"


def test_disagreements_are_settled_without_changing_the_raters_codes(vault, session_id):
    code_as_second_rater(vault, session_id).finish(whole_session=True)
    agreement = measure_agreement(vault, None, (1, 2))
    assert list_final_codes(vault, session_id) == [["Exploration"], [], ["Advice"], [None], [], ["Advice"]]
    state = open_coding(vault, session_id, FINAL_RATER)
    assert state.cursor.selection.index == 1
    state.accept_candidate(1)
    assert state.cursor.selection.index == 4
    state.remove_code()
    assert not state.list_pending()
    final_codes = list_final_codes(vault, session_id)
    assert (final_codes[1], final_codes[4]) == (["Withdrawal"], [None])
    assert measure_agreement(vault, None, (1, 2)) == agreement


def test_ratings_follow_text_edits():
    rated = Utterance("One two. Three.", ratings=(Rating("s", 1, "a"), Rating("s", 2, None, True)))
    other = Utterance("Four.", ratings=(Rating("s", 1, "b"), Rating("s", 2, "b", True)))
    assert {u.ratings for u in (replace_text(rated, "New."), *split_utterance(rated, 9))} == {rated.ratings}
    assert [rating.code for rating in join_utterances(rated, other).ratings] == ["a", "b"]


def test_codes_come_back_from_a_pseudonymized_bundle(vault, session_id, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.worker.Worker.find_names", lambda self, texts: [[] for _ in texts])
    store_session(vault, build_sample_session())
    options = ExportOptions(formats=("json",), pseudonymise=True)
    passphrase = export_sessions(vault, [session_id], tmp_path / "out.zip", options)
    [copy] = read_sessions(tmp_path / "out.zip", passphrase)
    assert "Anna" not in copy.utterances[1].text and copy.utterances[0].ratings
    with Vault.create(tmp_path / "second", "Rater", "another long passphrase", kdf=INSECURE_KDF)[0] as other:
        import_codebook(other, tmp_path / "codebook.csv")
        copy_id = store_session(other, copy, name="Study")
        code_as_second_rater(other, copy_id).finish(whole_session=True)
        passphrase = export_sessions(
            other, [copy_id], tmp_path / "back.zip", ExportOptions(formats=("json",))
        )

    def merge_bundle(**options):
        return merge_codes(vault, tmp_path / "back.zip", 2, passphrase=passphrase, **options)

    assert merge_bundle() == merge_bundle() == [(session_id, 6, 0)]
    utterance = vault.sessions.load(session_id).utterances[1]
    assert [utterance.text[span.start : span.end] for span in utterance.coded_spans] == ["rather"]
    assert measure_agreement(vault, None, (1, 2))[0].kappa == 0.5
    set_codes(vault, session_id, "Technique", 2, {1: "Advice"})
    with pytest.raises(UserError, match="this rater has other codes"):
        merge_bundle()
    assert merge_bundle(overwrite=True)
    twin = vault.sessions.load(session_id)
    store_session(vault, replace(twin, utterances=twin.utterances[:-1]))
    with pytest.raises(UserError, match="several sessions have this text"):
        merge_bundle()


def test_code_in_use_is_not_dropped_silently(vault, session_id, tmp_path):
    path = tmp_path / "codebook.csv"
    path.write_text(CODEBOOK_CSV.replace("Withdrawal", "Retreat"))
    codebook = import_codebook(vault, path)
    path.write_text(CODEBOOK_CSV.replace("Advice", "Hint"))
    with pytest.raises(UserError, match=f"“Advice” of “Technique”.*{session_id}"):
        import_codebook(vault, path)
    assert load_codebook(vault) == codebook
    assert import_codebook(vault, path, overwrite=True) != codebook


@pytest.mark.parametrize(
    ("codes", "expected"),
    [({0: "Advice"}, "no utterance 0"), ({2: "Advice"}, "role of utterance 2"), ({3: "x"}, "unknown code")],
)
def test_invalid_scripted_code_stores_nothing(vault, session_id, codes, expected):
    before = vault.sessions.load(session_id)
    with pytest.raises(UserError, match=expected):
        set_codes(vault, session_id, "Technique", 2, {1: "Advice"} | codes)
    assert vault.sessions.load(session_id) == before

import datetime

import pytest

from engine import finetuning
from engine.core.errors import UserError
from engine.core.options import AnalysisOptions
from engine.core.session import Entity, Session, Utterance
from engine.finetuning import coordinator
from engine.finetuning.training_data import build_training_split, select_reviewed_utterances
from engine.maintenance.erasure import erase_session
from engine.vault import INSECURE_KDF, Vault
from engine.vault.kinds import DocumentKind
from engine.worker.trainer import build_training_rows, train_and_evaluate
from models import registry
from models.inference import TextModels
from models.text.runtime import Runtime
from tests.support import tiny_models
from tests.support.app_driver import get_setting_keys, run_app, wait_until

OPTIONS = AnalysisOptions(device="cpu")
LABELS = (
    ("walk", "Coping_Mechanism"),
    ("headache", "Symptom"),
)  # differs from the tiny tagger's training labels


def build_reviewed_session(seed, count):
    rows = tiny_models.create_tagged_rows(count, seed, LABELS)
    entities = [Entity(r.spans[0].start, r.spans[0].end, r.spans[0].label, review="accepted") for r in rows]
    return Session(
        utterances=tuple(Utterance(r.text, entities=(e,)) for r, e in zip(rows, entities, strict=True))
    )


@pytest.fixture
def vault(tmp_path):
    opened, _ = Vault.create(tmp_path / "vault", "Dr. Roe", "a long enough passphrase", kdf=INSECURE_KDF)
    with opened:
        client = opened.clients.add("Ada")
        opened.clients.set_consent(client.id, True)
        for seed, count in enumerate([60, 12, 60]):
            opened.sessions.create(
                client.id,
                datetime.date(2026, 3, 2),
                content=build_reviewed_session(seed, count),
                state="ready",
            )
        yield opened


@pytest.fixture
def in_process_worker(monkeypatch, tiny_built_in_weights):
    """Run the worker's training in this process, to avoid importing torch in a child."""
    monkeypatch.setattr("engine.worker.trainer.HEAD_LEARNING_RATE", 1e-2)
    monkeypatch.setattr(
        coordinator.Worker,
        "train",
        lambda _, request, on_update: train_and_evaluate(request, TextModels(thread_count=1), on_update),
    )


def run_finetuning(vault, on_progress=lambda *_: None, epochs=3):
    return finetuning.finetune_tagger(vault, OPTIONS, on_progress, epochs=epochs)


def test_open_entities_are_excluded_and_rejected_ones_are_negatives():
    accepted, rejected, undecided = (
        Entity(0, 3, "Emotion", review=r) for r in ("accepted", "rejected", "open")
    )
    reviewed_utterances = (
        Utterance("sad", entities=(accepted,)),
        Utterance("bad", entities=(rejected,)),
        Utterance("fine"),
    )
    mixed = Utterance("mad panic", entities=(accepted, Entity(4, 9, "Symptom")))

    def count_training_spans(*utterances):
        return {
            row.text: len(row.spans)
            for row in build_training_rows([select_reviewed_utterances(Session(utterances=utterances))])
        }

    assert count_training_spans(*reviewed_utterances) == {"sad": 1, "bad": 0, "fine": 0}
    assert count_training_spans(*reviewed_utterances, mixed, Utterance("low", entities=(undecided,))) == {
        "sad": 1,
        "bad": 0,
    }
    assert count_training_spans(Utterance("fine")) == {}


def test_split_holds_out_whole_sessions_and_requires_consent(vault):
    _, train_sessions, held_out = build_training_split(vault)
    assert (train_sessions, held_out) == (
        [build_reviewed_session(0, 60), build_reviewed_session(2, 60)],
        [build_reviewed_session(1, 12)],
    )
    vault.clients.set_consent(vault.clients.all()[0].id, False)
    with pytest.raises(UserError, match="too little to learn from"):
        build_training_split(vault)


def test_sessions_analyzed_without_signals_are_used_only_while_signals_are_off(vault):
    content = Session(utterances=build_reviewed_session(3, 5).utterances, models={"entities": "built-in"})
    session_id = vault.sessions.create(
        vault.clients.all()[0].id, datetime.date.today(), content=content, state="ready"
    )
    assert session_id not in build_training_split(vault).session_ids
    assert session_id in build_training_split(vault, signals=False).session_ids


def test_finetuning_in_a_worker_writes_only_to_the_vault(vault, tiny_weights_directory, tmp_path):
    registry.select_model(
        "entities", registry.add_model(str(tiny_weights_directory / "entities.safetensors"), Runtime())
    )

    def list_files_outside_vault():
        return {p for p in tmp_path.rglob("*") if p.is_file() and not p.is_relative_to(tmp_path / "vault")}

    before, outcome = list_files_outside_vault(), run_finetuning(vault, epochs=None)
    assert outcome.adopted
    assert outcome.after > 0.5 > outcome.before
    assert list_files_outside_vault() == before
    assert vault.documents.get(None, DocumentKind.TRAINING_CHECKPOINT) is None
    assert [entry.action for entry in vault.list_audit_entries(action="training.")] == [
        "training.start",
        "training.adopt",
    ]
    tagger, version = TextModels().get_entity_model(vault.documents.get(None, DocumentKind.ENTITY_WEIGHTS))
    predictions = tagger.tag([utterance.text for utterance in build_reviewed_session(1, 12).utterances])
    assert {span.label for spans in predictions for span in spans} == {"Coping_Mechanism", "Symptom"}
    assert version.startswith("learnt from review")
    assert finetuning.delete_finetuned_weights(vault)
    assert not finetuning.has_finetuned_weights(vault)


def test_worse_weights_are_discarded_and_adopted_ones_are_erased_with_a_training_session(
    vault, in_process_worker, monkeypatch
):
    assert run_finetuning(vault).adopted
    adopted_weights = vault.documents.get(None, DocumentKind.ENTITY_WEIGHTS)
    monkeypatch.setattr("engine.worker.trainer.HEAD_LEARNING_RATE", 0.0)
    assert not run_finetuning(vault, epochs=1).adopted
    assert vault.documents.get(None, DocumentKind.ENTITY_WEIGHTS) == adopted_weights
    assert "--from-vault" in " ".join(erase_session(vault, build_training_split(vault).session_ids[2]))
    assert not finetuning.has_finetuned_weights(vault)


def test_weights_that_outlived_an_erasure_are_dropped_before_training(vault, in_process_worker):
    vault.documents.put(None, DocumentKind.ENTITY_WEIGHTS, b"weights")
    assert not erase_session(vault, vault.sessions.create(vault.clients.all()[0].id, datetime.date.today()))
    assert finetuning.has_finetuned_weights(vault)  # no training run named that session
    run_finetuning(vault, epochs=1)
    assert vault.documents.get(None, DocumentKind.ENTITY_WEIGHTS) != b"weights"


def test_interrupted_training_resumes_from_the_checkpoint(vault, in_process_worker):
    def interrupt_training(progress):
        if progress.fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_finetuning(vault, interrupt_training, epochs=2)
    stages = []
    run_finetuning(vault, lambda progress: stages.append(progress.stage), epochs=2)
    assert stages[1].startswith("epoch 2 of 2")


def test_erasure_during_training_discards_checkpoint_and_weights(vault, in_process_worker):
    ids_to_erase = [build_training_split(vault).session_ids[0]]
    with pytest.raises(UserError, match="erased during the training"):
        run_finetuning(vault, lambda *_: ids_to_erase and erase_session(vault, ids_to_erase.pop()))
    assert vault.documents.get(None, DocumentKind.TRAINING_CHECKPOINT) is None
    assert not finetuning.has_finetuned_weights(vault)


async def test_settings_screen_finetunes_and_deletes_weights(vault, in_process_worker):
    async with run_app(vault) as pilot:
        await pilot.press("s", *get_setting_keys("learning"))
        await wait_until(pilot, "tags that I have reviewed")
        await pilot.press("1")
        await wait_until(pilot, "better and now in use", 300)
        await pilot.press("enter")
        await wait_until(pilot, "Has learnt")
        await pilot.press("enter")
        await wait_until(pilot, "Forget what")
        await pilot.press("2")
        await wait_until(pilot, "Forgotten")
    assert not finetuning.has_finetuned_weights(vault)

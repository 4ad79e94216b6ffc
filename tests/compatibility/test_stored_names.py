"""Names in vaults, backups, state files, settings and model files."""

import ast
import datetime

import msgspec
import numpy
from msgspec import inspect

from audit import chain
from engine import notes
from engine.core.options import AnalysisOptions
from engine.core.session import Change, Session, Splice, Utterance, Word
from engine.core.settings import Settings
from engine.diarization import features
from engine.export import ExportOptions, export_bundle
from engine.jobs import checkpoint
from engine.maintenance import erasure
from engine.maintenance.backup import create_backup, restore_backup
from engine.pseudonyms import normalization, terms
from engine.pseudonyms.documents import DetectedNames
from engine.review import edit_history
from engine.services.caseload import save_analysis_options
from engine.vault import (
    Client,
    SessionInfo,
    Vault,
    backup_archive,
    keys,
    search_index,
    snapshot,
    text_chunks,
    track,
    trusted_state,
)
from engine.vault.verification import verify_vault
from engine.vault.vocabulary import set_vocabulary
from models import registry
from models.conditions.rows import Passage
from models.entities.rows import TaggedText
from models.published import layouts, mentalbert, qlora, qlora_prompt
from models.roles.rows import Dialogue
from models.tasks import TASK_SPECS
from models.text import weights
from models.training import config
from models.whisper import layout as whisper_layout
from tests.support.app_driver import PASSPHRASE
from tests.support.paths import REPOSITORY_ROOT
from tests.support.sample_caseload import SECOND_SESSION, create_name_finder

# Nested structs are reached through their parents.
STORED_STRUCTS = {
    "audit entry": chain.AuditEntry,
    "audit head": chain.ChainHead,
    "backup manifest": backup_archive.BackupManifest,
    "checkpoint": checkpoint.CheckpointPart,
    "client": Client,
    "key file": keys.KeyFile,
    "names": DetectedNames,
    "note": notes.Note,
    "options": AnalysisOptions,
    "outline": text_chunks.ChunkTable,
    "pending analysis": edit_history._PendingAnalysis,
    "pseudonyms": terms.PseudonymMap,
    "revision": Change,
    "session": SessionInfo,
    "session content": Session,
    "settings": Settings,
    "snapshot": snapshot.Snapshot,
    "state file": trusted_state._SignedEnvelope,
    "track": track.AudioTrack,
    "voices": features.StoredFeatures,
    "model added": registry.RegisteredModel,
    "model adapter": qlora.AdapterConfig,
    "model adapter origin": layouts.AdapterBaseConfig,
    "model card": weights.ModelMetadata,
    "model in use": registry.ModelSelection,
    "model inference config": mentalbert.InferenceConfig,
    "model meta": layouts.TaggerMetadata,
    "model recipe": qlora_prompt.PromptConfig,
    "model whisper layout": whisper_layout.WhisperLayout,
    "training plan": config.TrainingConfig,
    "training plan qlora": config.QloraConfig,
    "training row conditions": Passage,
    "training row entities": TaggedText,
    "training row roles": Dialogue,
}


def list_encoded_names(type_info, prefix, visited):
    """Yield encoded field paths and literal values. A struct in `visited` is not expanded again."""
    match type_info:
        case inspect.StructType() if type_info.cls not in visited:
            visited.add(type_info.cls)
            for position, field in enumerate(type_info.fields):
                path = f"{prefix}.{position if type_info.array_like else field.encode_name}"
                yield path
                yield from list_encoded_names(field.type, path, visited)
        case inspect.LiteralType():
            yield from (f"{prefix}={value}" for value in type_info.values)
        case inspect.EnumType():
            yield from (f"{prefix}={member.value}" for member in type_info.cls)
        case inspect.UnionType():
            for member in type_info.types:
                yield from list_encoded_names(member, prefix, visited)
        case inspect.CollectionType():
            yield from list_encoded_names(type_info.item_type, prefix, visited)
        case inspect.DictType():
            yield from list_encoded_names(type_info.value_type, prefix, visited)


def test_struct_fields(assert_pinned):
    names = []
    for label, struct in STORED_STRUCTS.items():
        names += list_encoded_names(inspect.type_info(struct), label, set())
    assert_pinned("struct_fields", names)


def test_field_order_of_array_structs():
    word = Word(first=0, last=1, start=2, end=3, confidence=4)
    phrase = features.PhraseFeatures(
        start=0,
        end=1,
        voice_features=2,
        voice_model=3,
        channel_balance=4,
        patient_log_odds=5,
        sentence_fraction=6,
        switch_probability=7,
    )
    for struct, field_count in ((word, 5), (phrase, 8), (terms.Term(text=0, kind=1, source=2), 3)):
        assert list(msgspec.to_builtins(struct))[:field_count] == list(range(field_count))


def test_folded_forms():
    """The search index and the pseudonym map store values derived from these outputs."""
    sample = "Zoë's STRAẞE Øre Łódź æœ ıđ ﬁn a_b 42"
    assert "|".join(search_index.fold_words(sample)) == "zoe|s|strasse|ore|lodz|aeoe|id|fin|a|b|42"
    assert normalization.fold_word(sample) == "zoe's strasse ore lodz aeœ id fin a_b 42"


def test_audit_actions_record_kinds_and_schema(assert_pinned, vault, sessions, tmp_path):
    client_id, other_id = vault.sessions.get_info(sessions[0]).client_id, vault.clients.add("Other").id
    vault.clients.rename(other_id, "Renamed")
    for archived in (True, False):
        vault.clients.set_archived(other_id, archived)
    set_vocabulary(vault, client_id, ["sertraline"])
    save_analysis_options(vault, sessions[0], "en", 2)
    for state in ("queued", "failed", "cancelled"):
        vault.sessions.set_state(sessions[1], state)
    vault.sessions.store_analysis(sessions[1], SECOND_SESSION)
    vault.sessions.apply_change(
        sessions[1], Change("correct-text", (Splice(0, SECOND_SESSION.utterances, (Utterance("Hi."),)),))
    )
    vault.sessions.add_mark(sessions[1], 1)
    vault.sessions.set_date(sessions[1], datetime.date(2026, 7, 1))
    vault.sessions.move(sessions[1], other_id)
    vault.clients.merge(other_id, client_id)
    for session_id in sessions:
        vault.audio.store(session_id, [numpy.zeros((1, 3200), "int16")])
    erasure.erase_audio(vault, sessions[1])
    export_bundle(
        vault,
        sessions,
        tmp_path / "out.zip",
        ExportOptions(purpose="supervision"),
        find_names=create_name_finder(person="Tobias"),
    )
    verify_vault(vault)
    backup_path = create_backup(vault, tmp_path / "backup").path
    with vault.database.read_transaction() as reader:
        names = [f"kind {kind}" for (kind,) in reader.db.execute("SELECT kind FROM records")]
        for table in ("audit", "records", "search"):
            names += [f"column {table}.{row[1]}" for row in reader.db.execute(f"PRAGMA table_info({table})")]
        names += [
            f"index {row[1]}" for row in reader.db.execute("PRAGMA index_list(records)") if row[3] == "c"
        ]
    vault.clients.set_consent(client_id, False)
    erasure.erase_session(vault, sessions[1])
    erasure.erase_client(vault, client_id)
    erasure.erase_trained_weights(vault)
    vault.close()
    with (
        Vault.unlock(vault.directory, PASSPHRASE) as reopened,
        restore_backup(backup_path, tmp_path / "restored", PASSPHRASE) as restored,
    ):
        names += [
            f"action {entry.action}"
            for entry in reopened.list_audit_entries() + restored.list_audit_entries()
        ]
    assert_pinned("vault", names)


def test_string_literals(assert_pinned):
    """Stored names that only hardware, a model or a failure produces must remain literals in the source."""
    paths = [
        path
        for name in ("audit", "engine", "models", "tui")
        for path in (REPOSITORY_ROOT / name).rglob("*.py")
    ]
    literals = set()
    for path in paths:
        tree = ast.parse(path.read_text("utf-8"))
        # Keys of lookup tables, such as display names, do not show that a value is still written.
        lookup_keys = {
            key
            for node in ast.walk(tree)
            if isinstance(node, ast.Dict) and path.is_relative_to(REPOSITORY_ROOT / "tui")
            for key in node.keys
        }
        literals |= {
            node.value
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and node not in lookup_keys
        }
    assert_pinned("string_literals", literals)


def test_tensor_keys(assert_pinned, tmp_path):
    from transformers import BertConfig, BertModel

    from models.text.network import TaskNetwork

    config = BertConfig(
        vocab_size=8, hidden_size=8, num_hidden_layers=2, num_attention_heads=1, intermediate_size=8
    )
    BertModel(config).save_pretrained(tmp_path)
    names = []
    for task, tuning in (("roles", "none"), ("entities", "lora"), ("names", "none"), ("conditions", "full")):
        metadata = weights.ModelMetadata(
            task=task, labels=("a", "b"), base=str(tmp_path), shared_layers=1, tuning=tuning
        )
        names += [
            f"{task} {key}"
            for key in TaskNetwork(metadata, TASK_SPECS[task].create_head).get_trainable_tensors()
        ]
    assert_pinned("tensor_keys", names)

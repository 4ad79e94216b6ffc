import csv
import datetime
import errno
import hashlib
import io
import json
import os
import shutil
import subprocess

import av
import docx
import numpy
import openpyxl
import pyrage
import pytest
from lxml import etree, html

from engine.core.concepts import ConceptEdits
from engine.core.errors import UserError, describe_error
from engine.core.options import AnalysisOptions
from engine.export import FORMATS, ExportOptions, encryption, export_bundle, workbook
from engine.export.archive import SpoolStack
from engine.export.options import IDENTIFYING_FORMATS
from engine.ingest.file_import import import_file
from engine.notes import load_note_text, load_private_note_text
from engine.transcripts import PassphraseRequiredError, read_sessions
from engine.vault.document_types import CONCEPT_EDITS_DOCUMENT
from tests.support.sample_caseload import (
    FIRST_SESSION,
    INJECTION_TEXTS,
    SECOND_SESSION,
    concatenate_members,
    create_name_finder,
    read_zip_members,
)
from tests.support.vault_probes import open_with_flipped_bit

NON_IDENTIFYING_FORMATS = tuple(name for name in FORMATS if name not in IDENTIFYING_FORMATS)
TEXTS = [utterance.text for utterance in FIRST_SESSION.utterances + SECOND_SESSION.utterances]


@pytest.fixture
def bundle_factory(vault, sessions, tmp_path):
    def export_members(ids=sessions, **options):
        output_path, names = tmp_path / "out.zip", create_name_finder(person="Tobias", place="Leeds")
        return read_zip_members(
            output_path,
            export_bundle(
                vault, ids, output_path, ExportOptions(overwrite=True, **options), find_names=names
            ),
        )

    return export_members


def test_default_is_aes_zip_with_real_names_and_valid_manifest(vault, sessions, tmp_path):
    passphrase = export_bundle(vault, sessions, output_path := tmp_path / "out.zip")
    members = read_zip_members(output_path, passphrase)
    manifest = json.loads(members.pop("manifest.json"))
    assert manifest["sha256"] == {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
    assert manifest["audit_head"]["hash"] == vault.list_audit_entries(action="export")[-1].hash
    assert manifest["sessions"][0]["client"] == "Mira Okonkwo"
    assert b"Countertransference" not in concatenate_members(members)
    assert b'"rejected"' not in members["session-001/session.json"]
    assert not any(word in output_path.read_bytes() for word in (b"Mira", b"dizzy", sessions[0].encode()))
    assert list(tmp_path.iterdir()) == [output_path]


@pytest.mark.skipif(not shutil.which("7z"), reason="needs 7-Zip")
def test_7zip_verifies_bundle(vault, sessions, tmp_path):
    passphrase = export_bundle(vault, sessions, output_path := tmp_path / "out.zip")
    listing = subprocess.check_output(["7z", "l", "-slt", output_path], text=True)
    assert listing.count("Method = AES-256") == listing.count("Encrypted = ") > 5
    subprocess.run(["7z", "t", f"-p{passphrase}", output_path], check=True, capture_output=True)


def test_each_age_recipient_can_decrypt(vault, sessions, tmp_path):
    keys = [pyrage.x25519.Identity.generate() for _ in range(2)]
    options = ExportOptions(
        recipients=tuple(str(key.to_public()) for key in keys), formats=NON_IDENTIFYING_FORMATS
    )
    assert export_bundle(vault, sessions, output_path := tmp_path / "out.age", options) is None
    for key in keys:
        assert (
            b"dizzy"
            in read_zip_members(pyrage.decrypt(output_path.read_bytes(), [key]))["session-001/session.json"]
        )


def test_bundle_round_trip_preserves_reviews(vault, sessions, tmp_path):
    passphrase = export_bundle(
        vault, sessions, output_path := tmp_path / "out.zip", ExportOptions(rejected=True)
    )
    assert read_sessions(output_path, passphrase) == [FIRST_SESSION, SECOND_SESSION]
    for invalid_passphrase in (None, "wrong"):
        with pytest.raises(PassphraseRequiredError):
            read_sessions(output_path, invalid_passphrase)


def test_bundle_import_restores_dates_notes_and_audio(vault, sessions, tmp_path):
    tone = (numpy.sin(numpy.arange(32000) / 9) * 9000).astype("int16")[None]
    vault.audio.store(sessions[0], [tone])
    options = ExportOptions(purpose="client", private_notes=True)
    passphrase = export_bundle(vault, sessions, output_path := tmp_path / "2026-07-01.zip", options)
    vault.clients.set_consent(other_client_id := vault.clients.add("Elsewhere").id, True)
    first, second = (
        imported.session_id
        for imported in import_file(
            vault, output_path, other_client_id, AnalysisOptions(), None, None, passphrase
        )
    )
    assert [(info.date.day, info.has_audio) for info in vault.sessions.all(other_client_id)] == [
        (2, True),
        (9, False),
    ]
    for load_text in (load_note_text, load_private_note_text):
        assert (load_text(vault, first), load_text(vault, second)) == (load_text(vault, sessions[0]), None)
    decoded_audio = numpy.concatenate(list(vault.audio.read_blocks(first)), axis=1)
    assert numpy.corrcoef(decoded_audio[0, :31000], tone[0, :31000])[0, 1] > 0.9
    assert list(tmp_path.iterdir()) == [output_path]


def test_bundle_with_corrupt_member_name_is_rejected(vault, sessions, tmp_path):
    passphrase = export_bundle(
        vault, sessions, output_path := tmp_path / "out.zip", ExportOptions(formats=("json",))
    )
    output_path.write_bytes(output_path.read_bytes().replace(b"session-002/session", b"session-002/sessiom"))
    with pytest.raises(UserError, match="damaged"):
        read_sessions(output_path, passphrase)


def test_multi_client_bundle_warns_for_each_session(vault, sessions, tmp_path):
    vault.sessions.move(sessions[1], vault.clients.add("Someone Else").id)
    passphrase = export_bundle(
        vault, sessions, output_path := tmp_path / "out.zip", ExportOptions(formats=("json",))
    )
    first, second = read_sessions(output_path, passphrase)
    assert "client 1 of 2" in first.warnings[0] and "client 2 of 2" in second.warnings[0]


def test_tables_preserve_text_and_escape_formulas(bundle_factory):
    members = bundle_factory(formats=("csv", "xlsx", "jsonl"))
    assert [json.loads(line)["text"] for line in members["tables/utterances.jsonl"].splitlines()] == TEXTS
    rows = list(csv.DictReader(io.StringIO(members["tables/utterances.csv"].decode("utf-8-sig"))))
    assert rows[2]["text"] == "'=1+1"
    assert [row["text"].removeprefix("'") for row in rows] == TEXTS
    loaded_workbook = openpyxl.load_workbook(io.BytesIO(members["tables/tables.xlsx"]))
    [cells] = [column[1:] for column in loaded_workbook["utterances"].columns if column[0].value == "text"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in TEXTS]
    documented_columns = {row[:2] for row in loaded_workbook["codebook"].values}
    assert all(
        (name, cell.value) in documented_columns
        for name in loaded_workbook.sheetnames[:3]
        for cell in loaded_workbook[name][1]
    )


def test_rows_over_limit_continue_on_next_sheet(bundle_factory, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_SHEET_ROWS", 5)
    loaded_workbook = openpyxl.load_workbook(
        io.BytesIO(bundle_factory(formats=("xlsx",))["tables/tables.xlsx"])
    )
    assert (loaded_workbook["utterances"].max_row, loaded_workbook["utterances 2"].max_row) == (5, 4)


def test_reports_escape_text_and_show_review_state(bundle_factory):
    members = bundle_factory(formats=("html", "docx"))
    page = html.fromstring(members["session-001/report.html"])
    assert not page.xpath("//script | //link | //*[@src] | //*[@href][not(starts-with(@href, '#'))]")
    assert [p.text_content() for p in page.xpath("//div[@id]/p")] == TEXTS[:-1]
    marks = [(mark.text, mark.get("class")) for mark in page.iter("mark")]
    assert marks == [("dizzy", "Symptom accepted"), ("my brother Tobias", "Person open")]
    text = "\n".join(p.text for p in docx.Document(io.BytesIO(members["session-001/report.docx"])).paragraphs)
    assert all(
        part in text for part in (*INJECTION_TEXTS, "dizzy [Symptom ✓]", "Tobias [Person ?]", "misses Tobias")
    )


@pytest.mark.parametrize("name", ["subtitles.vtt", "transcript.txt"])
def test_vtt_and_f4_text_round_trip(bundle_factory, tmp_path, name):
    (path := tmp_path / name).write_bytes(bundle_factory(formats=("vtt", "f4"))[f"session-001/{name}"])
    [session] = read_sessions(path)
    assert " ".join(u.text for u in session.utterances).split() == " ".join(TEXTS[:-1]).split()
    assert [(u.role, u.end) for u in session.utterances[:2]] == [("therapist", 2.5), ("patient", 9)]


def test_manifest_lists_missing_files(bundle_factory):
    members = bundle_factory(formats=("vtt",))
    assert members["session-001/subtitles.vtt"].count(b"-->") == len(FIRST_SESSION.utterances)
    assert "subtitles.vtt" in json.loads(members["manifest.json"])["sessions"][1]["missing"]


def test_qda_coding_offsets_match_source_text(bundle_factory):
    project = read_zip_members(bundle_factory(formats=("qdpx",))["project.qdpx"])
    root = etree.fromstring(project["project.qde"])
    assert [etree.QName(child).localname for child in root] == [
        "Users",
        "CodeBook",
        "Variables",
        "Cases",
        "Sources",
    ]
    names = {node.get("guid"): node.get("name") for node in root.iter() if node.get("guid")}
    assert all(target in names for target in root.xpath("//@targetGUID"))
    source = root.find(".//{*}TextSource")
    text = project[source.get("plainTextPath").replace("internal://", "sources/")].decode()
    codings = {
        (
            names[selection.find(".//{*}CodeRef").get("targetGUID")],
            text[int(selection.get("startPosition")) : int(selection.get("endPosition"))],
        )
        for selection in source.iter("{*}PlainTextSelection")
    }
    assert {
        ("Symptom, accepted", "dizzy"),
        ("Person, unreviewed", "my brother Tobias"),
        ("Patient", "'quoted"),
    } <= codings


def test_pseudonymized_bundle_contains_no_identifiers(bundle_factory, sessions):
    members = bundle_factory(purpose="supervision", formats=NON_IDENTIFYING_FORMATS, private_notes=True)
    contents = concatenate_members(members).decode("latin-1")
    identifiers = [
        "Mira",
        "Okonkwo",
        "Vogel",
        "Tobias",
        "Leeds",
        "2026-06",
        "May 2026",
        "496 0123",
        *sessions,
    ]
    assert [word for word in [*identifiers, str(datetime.date.today())] if word in contents] == []
    first, second = (json.loads(members[f"session-00{n}/session.json"])["utterances"] for n in (1, 2))
    assert second[0]["text"] == "[Person 1]'s number is [Phone 1]."
    words = [first[1]["text"][entity["start"] : entity["end"]] for entity in first[1]["entities"]]
    assert words == ["dizzy", "my brother [Person 1]"]
    second_export = bundle_factory(sessions[1:], purpose="research")
    assert second_export["session-001/session.json"] == members["session-002/session.json"]


def test_client_copy_has_audio_history_and_details(vault, sessions, bundle_factory):
    tone = (numpy.sin(numpy.arange(32000) / 9) * 9000).astype("int16")[None]
    vault.audio.store(sessions[0], [tone])
    edits = ConceptEdits().rename_members(["insomnia"], "Nights")
    vault.documents.save(vault.sessions.get_info(sessions[0]).client_id, CONCEPT_EDITS_DOCUMENT, edits)
    members = bundle_factory(purpose="client")
    assert json.loads(members["clients.json"])[0]["concept_edits"]["groups"][0]["name"] == "Nights"
    with av.open(io.BytesIO(members["session-001/audio.ogg"])) as audio:
        assert audio.duration / av.time_base == pytest.approx(2, abs=0.1)
    assert json.loads(members["clients.json"])[0]["consent"] is True
    assert "Okonkwo" in json.loads(members["session-001/history.json"])["notes"][0]["note"]["text"]
    assert b"Countertransference" not in concatenate_members(members)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (ExportOptions(), "already exists"),
        (ExportOptions(purpose="research", formats=("audio",)), "cannot be pseudonymised"),
        (ExportOptions(formats=("pdf",)), "formats"),
        (ExportOptions(recipients=("AGE-SECRET-KEY-1",)), "Invalid public key"),
    ],
)
def test_rejected_export_preserves_existing_file(vault, sessions, tmp_path, options, cause):
    (output_path := tmp_path / "out.zip").write_text("mine")
    with pytest.raises(UserError, match=cause):
        export_bundle(vault, sessions, output_path, options)
    assert output_path.read_text() == "mine"


@pytest.mark.parametrize("age", [False, True])
def test_failed_export_leaves_no_file(vault, sessions, tmp_path, age):
    recipients = (str(pyrage.x25519.Identity.generate().to_public()),) * age

    def raise_disk_full(done, total):
        assert os.name == "nt" or not list(tmp_path.iterdir())  # Windows lists open temporary files
        raise OSError(errno.ENOSPC, "full")

    with pytest.raises(OSError, match="full"):
        export_bundle(
            vault,
            sessions,
            tmp_path / "out",
            ExportOptions(formats=NON_IDENTIFYING_FORMATS, recipients=recipients),
            on_progress=raise_disk_full,
        )
    assert list(tmp_path.iterdir()) == []
    assert vault.list_audit_entries(limit=1)[0].action == "export.abandon"


def test_spool_is_encrypted_on_disk(tmp_path):
    with SpoolStack(tmp_path) as spools:
        spool = spools.create_spool()
        spool.write(text := b"dizzy " * 300_000)
        assert b"".join(spool.read_chunks()) == text
        spool._file.seek(0)
        assert b"dizzy" not in spool._file.read()


def test_age_encryption_propagates_disk_full_error():
    class FullDisk(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "full")

    def write_members(archive):
        archive.add_member("noise", numpy.random.default_rng(0).bytes(1 << 20))

    with pytest.raises(OSError) as raised:
        encryption.write_age_zip(FullDisk(), write_members, [], force_zip64=False)
    assert "disk is full" in describe_error(raised.value)


def test_export_to_a_faulty_drive_is_discarded(vault, sessions, tmp_path, monkeypatch):
    monkeypatch.setattr(encryption, "open_uncached", open_with_flipped_bit)
    with pytest.raises(UserError, match="failed verification"):
        export_bundle(vault, sessions, tmp_path / "out.zip", ExportOptions(formats=("json",)))
    assert list(tmp_path.iterdir()) == []

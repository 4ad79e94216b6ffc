"""Writes the members and the manifest of a bundle."""

import datetime
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import BinaryIO, Protocol, cast

import msgspec
from msgspec.structs import replace

from audit.chain import AuditEntry
from engine.core.session_record import build_session_record
from engine.export.archive import ArchiveWriter, SpoolStack
from engine.export.note_document import render_docx_note, render_html_note
from engine.export.options import FORMATS, TABLE_FORMATS, ExportOptions
from engine.export.qda import QdaProjectWriter
from engine.export.redaction import AuditRedactor
from engine.export.report_content import MODEL_DISCLAIMER, PSEUDONYM_DISCLAIMER
from engine.export.report_docx import render_docx_report
from engine.export.report_html import render_html_report
from engine.export.session_export import SessionExport
from engine.export.table_files import TableWriter
from engine.export.table_schema import TableSchema
from engine.export.timed_text import render_f4_text, render_vtt
from engine.export.variables import StudyVariables
from engine.notes.store import list_note_records
from engine.vault import SessionInfo, Vault
from engine.vault.concept_edits import load_concept_edits
from engine.vault.kinds import DocumentKind
from engine.vault.treatment_plan import TREATMENT_PLAN_DOCUMENT
from engine.vault.vocabulary import load_vocabulary
from localization import _

BUNDLE_FORMAT = "therapy-tui/bundle"
_SESSION_FILES: dict[str, tuple[str, Callable[[SessionExport], str | bytes | None]]] = {
    "json": (
        "session.json",
        lambda export: msgspec.json.encode(build_session_record(export.session, export.written_findings)),
    ),
    "html": ("report.html", render_html_report),
    "docx": ("report.docx", render_docx_report),
    "vtt": ("subtitles.vtt", render_vtt),
    "f4": ("transcript.txt", render_f4_text),
}


class AggregateWriter(Protocol):
    """A writer for a format that combines all sessions in one file."""

    def add_session(self, session_export: SessionExport) -> None: ...

    def finish(self, archive: ArchiveWriter) -> None: ...


class BundleWriter:
    def __init__(
        self,
        vault: Vault,
        archive: ArchiveWriter,
        spools: SpoolStack,
        options: ExportOptions,
        ids: Sequence[str],
        variables: StudyVariables,
    ) -> None:
        self._vault, self._archive, self._options = vault, archive, options
        self._purpose = options.resolve_purpose()
        self._formats = self._purpose.formats
        self._audit_entries: dict[str, list[AuditEntry]] = {owner_id: [] for owner_id in ids}
        for entry in vault.list_audit_entries(*ids) if "audit" in self._formats else ():
            for owner_id in self._audit_entries.keys() & entry.ids:
                self._audit_entries[owner_id].append(entry)
        self._redactor = AuditRedactor(vault)
        self._manifest_entries: list[dict[str, object]] = []
        self._client_ids: dict[str, None] = {}
        self._treatment_plans: dict[str, dict[str, object]] = {}
        self._aggregate_writers: list[AggregateWriter] = []
        if table_formats := [name for name in TABLE_FORMATS if name in self._formats]:
            self._aggregate_writers.append(TableWriter(TableSchema(variables), table_formats, spools))
        if "qdpx" in self._formats:
            self._aggregate_writers.append(QdaProjectWriter(variables, spools))

    def add_session(self, info: SessionInfo, session_export: SessionExport) -> None:
        directory = f"session-{len(self._manifest_entries) + 1:03}"
        files = dict(self._render_files(info, session_export))
        for name, content in files.items():
            if content is not None:
                self._archive.add_member(f"{directory}/{name}", content)
        missing = {name: "the source has no times" for name, content in files.items() if content is None}
        if "audio" in self._formats and info.has_audio and info.state != "recording":
            with self._archive.open_member(f"{directory}/audio.ogg") as member:
                self._vault.audio.write_ogg(info.id, cast(BinaryIO, member))
        elif "audio" in self._formats:
            missing["audio.ogg"] = "the session has no finished recording"
        for writer in self._aggregate_writers:
            writer.add_session(session_export)
        self._client_ids[info.client_id] = None
        if (plan := session_export.treatment_plan) and plan.texts:
            goals = [
                {"text": goal.text, "status": goal.status, "created": session_export.date and goal.created}
                | ({"former_texts": goal.former_texts} if goal.former_texts else {})
                for goal in plan.goals
            ]
            self._treatment_plans[info.client_id] = {
                "client": session_export.client,
                "diagnosis": plan.diagnosis,
                "goals": goals,
            }
        self._manifest_entries.append(
            {
                "folder": directory,
                "session": session_export.id,
                "client": session_export.client,
                "number": session_export.number,
            }
            | {
                "date": session_export.date,
                "day": session_export.day,
                "review": str(session_export.review_state),
            }
            | {"models": session_export.session.models, "missing": missing}
        )

    def finish(self) -> None:
        for writer in self._aggregate_writers:
            writer.finish(self._archive)
        if "history" in self._formats:
            self._archive.add_member(
                "clients.json",
                _encode_indented_json(
                    [self._build_client_details(client_id) for client_id in self._client_ids]
                ),
            )
        if self._treatment_plans:
            self._archive.add_member(
                "treatment-plans.json", _encode_indented_json([*self._treatment_plans.values()])
            )
        self._archive.add_member("README.txt", self._render_readme())
        is_pseudonymized = self._purpose.pseudonymise
        manifest = {
            "format": BUNDLE_FORMAT,
            "version": 1,
            "program": f"therapy-tui {version('therapy-tui')}",
            "created": None
            if is_pseudonymized
            else datetime.datetime.now(datetime.UTC).replace(microsecond=0),
            "purpose": self._options.purpose,
            "pseudonymised": is_pseudonymized,
            "rejected_entities": self._purpose.rejected,
            "removed_text": self._purpose.removed_text,
            "private_notes": self._options.private_notes,
            "audit_head": self._vault.get_audit_head(),
            "sessions": self._manifest_entries,
            "sha256": self._archive.hashes,
        }
        self._archive.add_member("manifest.json", _encode_indented_json(manifest))

    def _render_files(
        self, info: SessionInfo, session_export: SessionExport
    ) -> list[tuple[str, str | bytes | None]]:
        files = [
            (name, render(session_export))
            for kind, (name, render) in _SESSION_FILES.items()
            if kind in self._formats
        ]
        if "note" in self._formats and session_export.note_blocks:
            files += [
                ("note.docx", render_docx_note(session_export)),
                ("note.html", render_html_note(session_export)),
            ]
        notes = {"note.txt": session_export.note, "private-note.txt": session_export.private_note}
        files += [(name, text + "\n") for name, text in notes.items() if text]
        if session_export.completed_homework and "json" in self._formats:
            files.append(("completed-homework.json", msgspec.json.encode(session_export.completed_homework)))
        if "audit" in self._formats:
            entries = self._redactor.redact_entries(self._audit_entries[info.id], info.client_id)
            files.append(("audit.jsonl", msgspec.json.Encoder().encode_lines(entries)))
        if "history" in self._formats:
            files.append(("history.json", msgspec.json.encode(self._build_history(info.id))))
        return files

    def _build_history(self, session_id: str) -> dict[str, object]:
        corrections = self._vault.sessions.list_revisions(session_id)
        if not self._purpose.removed_text:
            corrections = [
                replace(revision, change=replace(revision.change, splices=())) for revision in corrections
            ]
        return {
            "version": 1,
            "corrections": corrections,
            "typed_scores": [
                {"time": version.time, "user": version.user, "scores": msgspec.Raw(version.data)}
                for version in self._vault.documents.list_versions(session_id, DocumentKind.SCORE_HISTORY)
            ],
            "notes": list_note_records(self._vault, session_id) if self._purpose.notes else [],
        }

    def _build_client_details(self, client_id: str) -> dict[str, object]:
        client = self._vault.clients.get(client_id)
        return {
            "id": client.id,
            "name": client.name,
            "consent": client.consent,
            "archived": client.archived,
            "vocabulary": load_vocabulary(self._vault, client_id),
            "concept_edits": load_concept_edits(self._vault, client_id),
            "treatment_plans": self._vault.documents.load_all(client_id, TREATMENT_PLAN_DOCUMENT)
            if self._purpose.notes
            else [],
            "audit": self._redactor.redact_entries(self._audit_entries[client_id], client_id),
        }

    def _render_readme(self) -> str:
        lines = [
            _("An export from therapy-tui. It is confidential, and unpacked it is no longer encrypted."),
            "",
        ]
        lines += [_(PSEUDONYM_DISCLAIMER), ""] if self._purpose.pseudonymise else []
        lines += [
            _(MODEL_DISCLAIMER),
            "",
            _("Contents:"),
            *(f"  {_(FORMATS[name].title)}: {_(FORMATS[name].help)}" for name in self._formats),
            "",
        ]
        lines += [
            _("Each session has a folder. manifest.json lists them, with model versions and file hashes.")
        ]
        return "\n".join(lines) + "\n"


def _encode_indented_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"

import io
from zipfile import ZipFile

from engine.export import ExportOptions, export_bundle
from localization import use_language
from tests.support.sample_caseload import read_zip_members

REPORT_NAMES = {"README.txt", "session-001/report.html", "session-001/report.docx"}


def export_members(vault, session_id, output_path, language):
    options = ExportOptions(formats=("json", "html", "docx", "csv", "vtt", "f4", "qdpx"))
    with use_language(language):
        members = read_zip_members(output_path, export_bundle(vault, [session_id], output_path, options))
    for name, part in (("session-001/report.docx", "word/document.xml"), ("project.qdpx", "project.qde")):
        members[name] = ZipFile(io.BytesIO(members[name])).read(part)
    return {name: content.decode() for name, content in members.items()}


def test_only_the_reports_follow_the_language(vault, sessions, tmp_path):
    english, german = (export_members(vault, sessions[0], tmp_path / f"{x}.zip", x) for x in ("en", "de"))
    # The manifest and the QDA project have a new hash or new ids in each export.
    assert {name for name in english if english[name] != german[name]} == REPORT_NAMES | {
        "manifest.json",
        "project.qdpx",
    }
    assert "tags reviewed" in german["manifest.json"] and 'name="Patient"' in german["project.qdpx"]
    assert "Patient: " in german["session-001/transcript.txt"]
    date = vault.sessions.get_info(sessions[0]).date
    for name in ("session-001/report.html", "session-001/report.docx"):
        for text in ("Sitzung 1", f"{date:%d.%m.%Y}", "Klient:in", "Transkript", "zum Thema „Angst“"):
            assert text in german[name]
        for text in (
            "Session 1",
            f"· {date}",
            "Client",
            "Transcript",
            "the topic “anxiety”",
            "reviewed",
        ):
            assert text in english[name] and text not in german[name]

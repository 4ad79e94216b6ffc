"""Filing by tables and manifests, and importing corrected files. No model runs."""

import datetime
import os

import pytest

from engine.core.atomic_files import compute_file_digest
from engine.core.errors import UserError
from engine.core.options import AnalysisOptions
from engine.core.session import Change, Session, Splice, Utterance
from engine.ingest import study
from engine.services.batch_import import create_importer, describe_unconfirmed_dates
from engine.services.sessions import set_session_date
from engine.vault.session_source import SOURCE_DOCUMENT

TABLE = """client,session,date,arm,speaker,text
P01,1,2026-03-02,CBT,T,How was your week at home?
P01,1,2026-03-02,CBT,P,I slept badly every single night this week.
P02,1,2026-03-05,TAU,T,What brings you here today?
P02,1,2026-03-05,TAU,P,I drink too much at weekends.
P01,2,2026-03-09,CBT,T,What has changed since last time?
P01,2,2026-03-09,CBT,P,The headaches are gone.
"""
FILED = [("P01", "2026-03-02"), ("P02", "2026-03-05"), ("P01", "2026-03-09")]
TRANSCRIPT = "T: How have you been sleeping?\nP: I lie awake every night until four.\n"


def run_import(vault, items, **options):
    importer = create_importer(vault, AnalysisOptions(), consent=True, **options)
    return [session for item in items for session in importer.import_item(item)]


def list_filed(vault):
    return [(vault.clients.get(info.client_id).name, str(info.date)) for info in vault.sessions.all()]


def list_statuses(sessions):
    return [session.status for session in sessions]


@pytest.fixture
def import_table(vault, tmp_path):
    def import_text(text=TABLE, name="corpus.csv", **options):
        (tmp_path / name).write_text(text)
        return run_import(vault, study.plan_by_table([tmp_path / name]), **options)

    return import_text


@pytest.fixture
def import_manifest(vault, tmp_path):
    (tmp_path / "s1.txt").write_text(TRANSCRIPT)

    def import_row(row, header="Datei;Klient;Sitzungsdatum", **options):
        (tmp_path / "list.csv").write_text(f"{header}\n{row}\n")
        items = study.plan_by_manifest([tmp_path / "s1.txt"], tmp_path / "list.csv")
        return run_import(vault, items, **options)[0]

    return import_row


def test_table_is_filed_by_its_columns_after_a_dry_run_that_writes_nothing(vault, import_table):
    audit_head = vault.get_audit_head()
    planned = import_table(dry_run=True)
    assert [(session.client, str(session.date)) for session in planned] == FILED
    assert vault.get_audit_head() == audit_head
    assert list_statuses(import_table()) == ["new"] * 3
    assert list_filed(vault) == FILED
    audit_head = vault.get_audit_head()
    assert list_statuses(import_table()) == ["known"] * 3
    assert vault.get_audit_head() == audit_head


def test_invalid_table_stores_nothing(vault, import_table, tmp_path):
    with pytest.raises(UserError, match=r"corpus\.csv, row 6: .*future"):
        import_table(TABLE.replace("2026-03-09", "2926-03-09"))
    with pytest.raises(UserError, match="has 2 clients"):
        run_import(vault, study.plan_for_client([tmp_path / "corpus.csv"], "Ann"))
    assert not vault.sessions.all() and not vault.clients.all()


def test_client_who_withdrew_is_left_out(vault, import_table):
    vault.clients.set_consent(vault.clients.add("P02").id, False)
    assert list_statuses(import_table()) == ["new", "refused", "new"]


@pytest.mark.parametrize("name", ["corpus.csv", "corpus-v2.csv"])
@pytest.mark.parametrize(
    ("old", "new"),
    [("03-02", "03-01"), ("badly", "poorly"), ("P01,1,2026-03-02,CBT", "P01,0,2026-03-02,TAU")],
)
def test_correction_updates_only_its_session(vault, import_table, name, old, new):
    ids = [session.session_id for session in import_table()]
    corrected = import_table(TABLE.replace(old, new), name)
    assert [session.session_id for session in corrected] == ids
    assert list_statuses(corrected) == ["updated", "known", "known"]
    source = vault.documents.load(ids[0], SOURCE_DOCUMENT)
    stored = f"P01,{source.label},{vault.sessions.get_info(ids[0]).date},{source.variables['arm']}"
    assert new in stored + vault.sessions.load(ids[0]).utterances[1].text
    assert vault.sessions.get_info(ids[0]).state == "queued"


def test_corrected_client_is_a_conflict_until_overwritten(vault, import_table):
    import_table()
    assert list_statuses(import_table(TABLE.replace("P02", "P03"))) == ["known", "conflict", "known"]
    assert list_filed(vault) == FILED and not vault.clients.find("P03")
    import_table(TABLE.replace("P02", "P03"), overwrite=True)
    assert [name for name, _ in list_filed(vault)] == ["P01", "P03", "P01"]


def test_reviewed_text_is_not_replaced(vault, import_table):
    session_id = import_table()[0].session_id
    first = vault.sessions.load(session_id).utterances[:1]
    vault.sessions.apply_change(
        session_id, Change("correct-text", (Splice(0, first, (Utterance("How was your week at work?"),)),))
    )
    reviewed = vault.sessions.load(session_id)
    assert "has a review" in import_table(TABLE.replace("badly", "poorly"))[0].error
    assert vault.sessions.load(session_id) == reviewed


def test_sessions_with_equal_text_stay_separate_when_rows_are_inserted(vault, import_table):
    def build_table(*numbers):
        return "client,session,speaker,text\n" + "".join(f"A,{n},P,I feel fine.\n" for n in numbers)

    import_table(build_table(2, 3))
    assert list_statuses(import_table(build_table(1, 2, 3))) == ["new", "known", "known"]


def test_manifest_corrects_date_and_reports_another_client(vault, import_manifest):
    session_id = import_manifest("s1;M01;02.03.2026").session_id
    assert import_manifest("s1;M01;09.03.2026").status == "updated"
    assert f"{session_id}, under another client" in import_manifest("s1;M02;09.03.2026").error
    assert list_filed(vault) == [("M01", "2026-03-09")]


def test_date_set_in_the_app_survives_a_repeated_import(vault, import_manifest):
    set_session_date(vault, import_manifest("s1;M01;02.03.2026").session_id, "2026-03-04")
    assert import_manifest("s1;M01;02.03.2026").status == "known"
    assert import_manifest("s1;M01;09.03.2026").status == "conflict"
    assert list_filed(vault) == [("M01", "2026-03-04")]


def test_modification_time_is_reported_and_never_replaces_a_date(vault, import_manifest, tmp_path):
    os.utime(tmp_path / "s1.txt", (1e9, 1e9))
    assert "modification time" in describe_unconfirmed_dates([import_manifest("s1;M01;")])[0]
    import_manifest("s1;M01;02.03.2026")
    assert not describe_unconfirmed_dates([import_manifest("s1;M01;")])
    assert list_filed(vault) == [("M01", "2026-03-02")]
    with pytest.raises(UserError, match=r"list\.csv, row 1: column 3 holds dates"):
        import_manifest("s1;M01;02.03.2026", "file;client;when")


def test_reused_file_name_is_a_new_session_but_a_conflict_in_a_study(vault, import_manifest, tmp_path):
    import_manifest("s1;M01;02.03.2026")
    (tmp_path / "s1.txt").write_text("T: How have you been sleeping?\nP: Much better since the move.\n")
    assert "largely different" in import_manifest("s1;M01;02.03.2026").error
    assert list_statuses(run_import(vault, study.plan_for_client([tmp_path / "s1.txt"], "M01"))) == ["new"]


def test_session_without_a_stored_source_is_matched_by_fingerprint(vault, client, import_manifest, tmp_path):
    session_id = vault.sessions.create(
        client,
        datetime.date.today(),
        fingerprint=f"{compute_file_digest(tmp_path / 's1.txt')}/0",
        content=Session(utterances=(Utterance("As 0.1.0 read it."),)),
    )
    assert import_manifest("s1;M02;02.03.2026").status == "conflict"
    assert import_manifest("s1;Robin Example;02.03.2026").session_id == session_id
    assert list_filed(vault) == [("Robin Example", "2026-03-02")]


def test_warnings_of_a_stored_session_omit_its_file_name(import_table):
    [session] = import_table("client,speaker,text\nA,P,I sleep badly.\nA,T,\n", "Quillfeather.csv")
    assert session.session_id in session.warnings[0]
    assert "Quillfeather" not in "".join([*session.warnings, *describe_unconfirmed_dates([session])])

import json
import random

import pytest

from engine.core.errors import UserError
from engine.transcripts import read_parsed_sessions

TURNS = ["T,How was your week?", "P,I slept badly."]


@pytest.fixture
def read_table(tmp_path):
    def read_lines(*lines, name="table.csv"):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
        return read_parsed_sessions(tmp_path / name)

    return read_lines


def build_rows(*prefixes):
    return [f"{prefix},{turn}" for prefix in prefixes for turn in TURNS]


def list_keys(sessions):
    return [(s.table.client, s.table.label, s.table.date and str(s.table.date)) for s in sessions]


@pytest.mark.parametrize(
    "heading",
    ["participant_id", "Chiffre", "dyad", "Participant", "Patienten-Nr.", "subjectID", "Name der Klientin"],
)
def test_client_heading_separates_clients(read_table, heading):
    sessions = read_table(f"{heading},speaker,text", *build_rows("P01", "P02"))
    assert list_keys(sessions) == [("P01", "", None), ("P02", "", None)]
    assert [u.role for u in sessions[1].session.utterances] == ["therapist", "patient"]


@pytest.mark.parametrize("heading", ["Sitzung Nr.", "visit", "Session #", "Gespräch", "transcript_id"])
def test_session_heading_separates_sessions(read_table, heading):
    sessions = read_table(f"{heading},speaker,text", *build_rows("01", "2.0", "1"))
    assert list_keys(sessions) == [("", "1", None), ("", "2", None)]


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [
        ("date", "2026-03-02", "2026/3/19"),
        ("Sitzungsdatum", "2.3.26", "19. März 2026"),
        ("Date of session", "03/02/2026", "03/19/2026 2:30 PM"),
        ("Termin", "02/03/2026", "19/03/2026"),
        ("timestamp", "2026-03-02T10:00:00", "19-Mar-26"),
    ],
)
def test_dates_separate_sessions(read_table, heading, first, second):
    sessions = read_table(f"{heading},speaker,text", *build_rows(first, second))
    assert list_keys(sessions) == [("", "", "2026-03-02"), ("", "", "2026-03-19")]


def test_row_order_does_not_change_the_grouping(read_table):
    rows = build_rows(*(f"P0{c},{n},2026-03-0{c + n}" for c in (1, 2, 3) for n in (1, 2)))
    expected = list_keys(read_table("participant,session,date,speaker,text", *rows))
    assert len(expected) == 6
    for seed in range(10):
        random.Random(seed).shuffle(rows)
        assert sorted(list_keys(read_table("participant,session,date,speaker,text", *rows))) == expected


def test_empty_cells_inherit_the_client_but_not_another_sessions_date(read_table):
    sessions = read_table(
        "client,session,date,arm,speaker,text",
        *(
            f"{keys},{turn}"
            for keys, turn in zip(["A,1,2026-03-02,x", ",,,", ",2,,y", ",,,"], TURNS * 2, strict=True)
        ),
    )
    assert list_keys(sessions) == [("A", "1", "2026-03-02"), ("A", "2", None)]
    assert [s.table.variables for s in sessions] == [{"arm": "x"}, {"arm": "y"}]


@pytest.mark.parametrize(
    "lines",
    [
        ["participant,text", "Anna,How are you?", "Ben,Tired."],
        ["participant_id,text", "17,How are you?", "18,Tired.", "17,Why?"],
        ["participant_id,role,text", "17,therapist,How are you?", "18,client,Tired."],
    ],
)
def test_participant_column_may_name_the_speaker(read_table, lines):
    [parsed] = read_table(*lines)
    assert not parsed.table.client
    assert len({utterance.speaker for utterance in parsed.session.utterances}) == 2


@pytest.mark.parametrize(
    ("header", "prefixes", "cause"),
    [
        ("sujet,speaker,text", ["A1", "A2"], "column 1 changes in row 4"),
        ("week,speaker,text", ["1", "2"], "column 1 changes in row 4"),
        ("name,role,text", ["Anna", "Ben"], "column 1 changes in row 4"),
        ("session,code,speaker,text", ["1,A1", "2,A2"], "column 2 changes in row 4"),
        ("session,date,speaker,text", ["1,2026-03-02", "1,2026-03-09"], "row 4 has another date than row 2"),
        ("client,speaker,text", ["", "A"], "row 2 has no client"),
    ],
)
def test_ambiguous_grouping_is_refused_by_row(read_table, header, prefixes, cause):
    with pytest.raises(UserError, match=f"table.csv: {cause}"):
        read_table(header, *build_rows(*prefixes))


def test_invalid_dates_still_separate_sessions(read_table):
    sessions = read_table("date,speaker,text", *build_rows("03/04/2026", "03/05/2026"))
    assert [s.table.date_error[:5] for s in sessions] == ["row 2", "row 4"]


def test_other_columns_become_session_or_row_variables(read_table):
    [parsed] = read_table(
        "arm,var_week,rupture,speaker,text",
        *build_rows("CBT,1,"),
        f"CBT,2,yes,{TURNS[0]}",
        f"CBT,2,,{TURNS[1]}",
    )
    assert parsed.table.variables == {"arm": "CBT"}
    assert parsed.table.row_variable_names == ["week", "rupture"]
    assert parsed.table.row_values[2] == ("How was your week?", ["2", "yes"])


def test_json_lines_have_keys_but_a_tools_fields_are_no_variables(read_table):
    records = [{"patient_id": client, "arm": "x", "speaker": "P", "text": "Fine."} for client in "AB"]
    sessions = read_table(*map(json.dumps, records), name="a.jsonl")
    assert [(s.table.client, s.table.variables) for s in sessions] == [(c, {"arm": "x"}) for c in "AB"]
    segments = [{"id": n, "seek": n // 2 * 3000, "start": n, "text": "Fine."} for n in range(4)]
    [parsed] = read_table(json.dumps({"segments": segments}), name="b.json")
    assert not parsed.table.variables and not parsed.table.row_variable_names


def test_typing_error_in_a_session_variable_is_reported(read_table):
    def read_with_last_arm(arm):
        rows = [*build_rows("1,CBT", "2,CBT", "3,CBT"), f"3,{arm},{TURNS[0]}"]
        return read_table("session,arm,speaker,text", *rows)[2].table

    assert read_with_last_arm("cbt.").variables == {"arm": "CBT"}
    assert "Column 2 varies" in read_with_last_arm("CTB").warnings[0]


@pytest.mark.parametrize("heading", ["user_id", "Code", "Nachname", "ppt", "Zeitpunkt"])
def test_numbers_under_a_heading_like_a_key_are_rejected(read_table, heading):
    with pytest.raises(UserError, match="column 1 changes in row 4"):
        read_table(f"{heading},speaker,text", *build_rows(101, 102))


def test_any_other_column_that_changes_in_blocks_is_reported(read_table):
    [session] = read_table("zq,speaker,text", *build_rows(101, 102))
    assert "Column 1 changes in row 4" in session.table.warnings[0]


def test_weekday_before_a_date_is_ignored(read_table):
    sessions = read_table("date,speaker,text", *build_rows('"Montag, 2. März 2026"', "Mon 9 Mar 2026"))
    assert [date for *_, date in list_keys(sessions)] == ["2026-03-02", "2026-03-09"]

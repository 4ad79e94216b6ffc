import io
import json
import textwrap
import time
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.errors import UserError
from engine.transcripts import is_transcript, read_sessions
from models.entities.rows import LabeledSpan
from models.training.config import read_row_files
from tests.support.transcript_formats import (
    NAMES,
    ROWS,
    SAMPLE_FILES,
    TURNS,
    build_csv,
    build_docx,
    build_xlsx,
    format_turns,
)

TEXTS = [text for *_, text in TURNS]


@pytest.fixture
def transcript_reader(tmp_path):
    def read_content(content, name="talk.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_sessions(path)

    return read_content


def list_turns(session):
    return [(utterance.speaker, utterance.text) for utterance in session.utterances]


@pytest.mark.parametrize("name", SAMPLE_FILES)
def test_each_format_yields_turns_and_only_its_timestamps(transcript_reader, tmp_path, name):
    [session] = transcript_reader(SAMPLE_FILES[name], name)
    assert is_transcript(tmp_path / name)
    assert [u.text for u in session.utterances] == TEXTS
    first, second = (u.speaker for u in session.utterances[:2])
    assert first and second and first != second
    assert [u.speaker for u in session.utterances] == [first, second] * 3
    times = name.split(".")[0].split("-")[-1]
    for utterance, (speaker_index, start, end, _) in zip(session.utterances, TURNS, strict=True):
        assert utterance.start == (start if times in ("start", "both") else None)
        assert utterance.end == (end if times in ("end", "both") else None)
        assert utterance.role in (None, ("therapist", "patient")[speaker_index])
    assert len(session.warnings) == name.startswith(("meet-none", "durations"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
@pytest.mark.parametrize("name", ["plain-none.txt", "titled-start.csv", "whisperx-both.srt"])
def test_result_is_independent_of_encoding_and_line_ending(transcript_reader, name, encoding, ending):
    text = SAMPLE_FILES[name].replace("\r\n", "\n")
    assert transcript_reader(text.replace("\n", ending).encode(encoding), name) == transcript_reader(
        text, name
    )


@pytest.mark.parametrize(
    ("labels", "roles"),
    [
        (("T", "P"), ["therapist", "patient"]),
        (("TH.", "Kl."), ["therapist", "patient"]),
        (("T", "C"), ["therapist", "patient"]),
        (("I", "B"), ["therapist", "patient"]),
        (("Therapeutin Holt", "Klient 2"), ["therapist", "patient"]),
        (("A", "B"), [None, None]),
        (("Maren", "Pat"), [None, None]),
        (("Doctor", "Patient's Mother"), ["therapist", None]),
        (NAMES, [None, None]),
    ],
)
def test_role_is_inferred_only_from_role_labels(transcript_reader, labels, roles):
    [session] = transcript_reader(format_turns("{speaker}: {text}\n", labels))
    assert [u.role for u in session.utterances[:2]] == roles


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("T: Ready?", [("T", "Ready?")]),
        ("Ann: Ready?\nBo: Yes.", [("Ann", "Ready?"), ("Bo", "Yes.")]),
        ("Therapist: Hello\nClient: Hi", [("Therapist", "Hello"), ("Client", "Hi")]),
        (
            "T: And?\nP: Well.\nShe said: go.\nShe said: now.",
            [("T", "And?"), ("P", "Well. She said: go. She said: now.")],
        ),
        (
            "T: And?\n\nP: Well.\nProblem: sleep.\n\nT: So.",
            [("T", "And?"), ("P", "Well. Problem: sleep."), ("T", "So.")],
        ),
        (
            "T: And?\nMother: He won't.\nP: I will.",
            [("T", "And?"), ("Mother", "He won't."), ("P", "I will.")],
        ),
        ("T: When?\nP: On\nMonday 10:30\nI think.", [("T", "When?"), ("P", "On Monday 10:30 I think.")]),
        (
            "T: When?\nP: I woke at\n3:00\nand lay there.",
            [("T", "When?"), ("P", "I woke at 3:00 and lay there.")],
        ),
        ("T: When?\nP: 10:30, I think.", [("T", "When?"), ("P", "10:30, I think.")]),
        (
            "T: And?\nP: Well.\nTime: that is it.\nT: So.\nI see.",
            [("T", "And?"), ("P", "Well. Time: that is it."), ("T", "So. I see.")],
        ),
        (
            "S00: So I //S01: Mhm.// left.\nS01: Why?",
            [("S00", "So I"), ("S01", "Mhm."), ("S00", "left."), ("S01", "Why?")],
        ),
        ("S00\n[00:00:01] - Well. [00:00:02] - And?", [("S00", "Well. And?")]),
        (
            "How are you?\n[00:05:00]\nTired. Very tired, and cross.",
            [(None, "How are you?"), (None, "Tired. Very tired, and cross.")],
        ),
        (
            "Ann: We need a\nPlan: rest.\nBo: What, a\nPlan: sleep?\nAnn: Yes.\nBo: Good.",
            [
                ("Ann", "We need a Plan: rest."),
                ("Bo", "What, a Plan: sleep?"),
                ("Ann", "Yes."),
                ("Bo", "Good."),
            ],
        ),
        ("P: See https://a.example/x.", [("P", "See https://a.example/x.")]),
        (
            "How are you?\nOne thing: tired.\nOkay\nOkay",
            [(None, t) for t in ("How are you?", "One thing: tired.", "Okay", "Okay")],
        ),
        (
            "How are\nyou?\n\nTired.\n\nOf what?",
            [(None, "How are you?"), (None, "Tired."), (None, "Of what?")],
        ),
        (
            "1\n00:00:01,000 --> 00:00:02,000\n42\n\n2\n00:00:09,000 --> 00:00:10,000\n7\n",
            [(None, "42"), (None, "7")],
        ),
        (
            "WEBVTT\n\n00:01.000 --> 00:02.000\n<v A>I was\n\n00:02.000 --> 00:03.000\n<v A>ill.",
            [("A", "I was ill.")],
        ),
        ("P: A\x1b[31m\u202e b\x00c\x07." + " Fine." * 9, [("P", "A bc." + " Fine." * 9)]),
    ],
)
def test_text_is_separated_from_labels_and_timestamps(transcript_reader, text, expected):
    assert list_turns(transcript_reader(text)[0]) == expected


@pytest.mark.parametrize("width", range(36, 80, 3))
def test_wrapped_word_with_colon_is_not_a_speaker(transcript_reader, width):
    speech = "Wir sprachen am Abend über die Woche, lange. Fazit: Schlaf fehlt, Ruhe auch. " * 2
    turns = [(name, "Ja, " * n + speech.strip()) for n, name in enumerate(["Ann", "Bo"] * 5)]
    assert (
        list_turns(transcript_reader("\n".join(textwrap.fill(": ".join(turn), width) for turn in turns))[0])
        == turns
    )


def test_warnings_report_omissions_without_quoting_text(transcript_reader):
    [session] = transcript_reader(
        format_turns("{speaker}: {text}\n", header="Week 3\nIlya came late and was upset.\n\n")
    )
    assert session.warnings == ("Text above the first turn is left out: line 2.",)
    [session] = transcript_reader(format_turns("[{speaker}] 14:0{n}:00\n{text}\n\n", NAMES))
    assert "times of day" in session.warnings[0] and session.utterances[0].start is None


@pytest.mark.parametrize("build_file", [build_csv, build_xlsx])
def test_table_is_split_by_client_and_session(transcript_reader, build_file):
    rows = [("Client ID", "Session", "Time", "Speaker", "Text")]
    rows += [(client, session, *row) for client in "ab" for session in (1, 2) for row in ROWS]
    sessions = transcript_reader(build_file(rows), "study.csv")
    assert [[u.text for u in s.utterances] for s in sessions] == [TEXTS] * 4


def test_unquoted_commas_are_preserved(transcript_reader):
    assert list_turns(transcript_reader("speaker,text\nT,Well, then?\nP,Fine", "a.csv")[0]) == [
        ("T", "Well, then?"),
        ("P", "Fine"),
    ]


def build_session_json(*utterances, **fields):
    return json.dumps({"format": "therapy-tui/session", "version": 1, "utterances": utterances, **fields})


def test_session_json_preserves_utterances_and_offsets(transcript_reader):
    entity = {"start": 5, "end": 9, "label": "Symptom", "review": "accepted"}
    utterances = [
        {"text": " \x1b😀  pain\n", "entities": [entity], "role": "Client"},
        {"text": "", "entities": None},
    ]
    [session] = transcript_reader(build_session_json(*utterances, language="en-GB"))
    first, second = session.utterances
    assert (first.text, first.role, first.entities[0].review) == ("  😀  pain\n", "patient", "accepted")
    assert (second.text, second.role, session.language) == ("", None, "en")


def test_training_rows_accept_float_and_string_offsets(tmp_path):
    row = {"text": "No pain", "spans": [{"start": 3.0, "end": "7", "label": "Symptom"}]}
    (path := tmp_path / "rows").write_text(json.dumps(row))
    assert read_row_files("entities", [path])[0].spans == (LabeledSpan(3, 7, "Symptom"),)


def modify_zip_member(content, name, transform):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w", 8) as new:
        for member in old.namelist():
            new.writestr(member, transform(old.read(member)) if member == name else old.read(member))
    return buffer.getvalue()


def create_docx_factory(transform):
    return lambda: modify_zip_member(build_docx("T: Hello."), "word/document.xml", transform)


DTD = b'?><!DOCTYPE d [<!ENTITY x SYSTEM "neighbour.txt">]>'
INVALID_FILES = {
    "empty": (lambda: "", "no speech"),
    "pdf": (lambda: b"%PDF-1.7", "PDF"),
    "truncated": (lambda: build_docx("T: Hello.")[:900], "damaged"),
    "zip bomb": (create_docx_factory(lambda xml: xml + b" " * (20 << 20)), "would unpack"),
    "entity": (create_docx_factory(lambda xml: xml.replace(b"?>", DTD, 1)), "DTD"),
    "sheet entity": (
        lambda: modify_zip_member(build_xlsx(ROWS), "xl/workbook.xml", lambda xml: DTD[2:] + xml),
        "DTD",
    ),
    "huge row index": (
        lambda: modify_zip_member(
            build_xlsx(ROWS),
            "xl/worksheets/sheet2.xml",
            lambda xml: xml.replace(b'<row r="6"', b'<row r="999999999"'),
        ),
        "more than",
    ),
    "deep docx": (create_docx_factory(lambda xml: b"<a>" * 999 + b"</a>" * 999), "nested"),
    "deep html": (lambda: "<html>" + "<div>" * 999 + "T: Hello.", "nested"),
    "deep json": (lambda: "[" * 100_000, "nested"),
    "broken json": (lambda: '{"segments": [', "line 1"),
    "newer version": (lambda: build_session_json(version=2), "version"),
    "no text": (lambda: build_session_json({"role": "patient"}), "lacks `text`"),
    "name as role": (
        lambda: build_session_json({"text": "a", "role": "Ilya"}),
        r"utterances\[0\].role has a value",
    ),
    "offsets": (
        lambda: build_session_json({"text": "a", "entities": [{"start": 0, "end": 2, "label": "Person"}]}),
        "offsets",
    ),
    "nan": (lambda: build_session_json({"text": "a", "start": float("nan")}), "time"),
    "open quote": (lambda: 'speaker,text\nT,"Well\nP,Fine\n', "quotation mark"),
    "headings only": (lambda: "speaker,text\n", "no speech"),
    "xml": (lambda: "<?xml version='1.0'?><a/>", "XML"),
    "numbers": (lambda: "a,b\n1,2\n3,4\n", "no column of speech"),
}


@pytest.mark.parametrize("case", INVALID_FILES)
def test_invalid_file_error_has_filename_and_cause(transcript_reader, case):
    build_content, cause = INVALID_FILES[case]
    with pytest.raises(UserError, match=f"^bad.csv: .*{cause}") as raised:
        transcript_reader(build_content(), "bad.csv")
    assert "Ilya" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.wav", b"RIFF\0\0\0\0WAVE"),
        ("a.mp3", b""),
        ("a.wav", b"not found"),
        ("a", b"ffconcat version 1.0\n"),
    ],
)
def test_recordings_and_playlists_are_not_transcripts(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert not is_transcript(tmp_path / name)


@pytest.mark.parametrize(
    "unit", ["a", " ", "1:", "(", "[0:0", "<v ", "//", "&", "A: ", "<b", "a\n", "A: b\n"]
)
def test_repetition_takes_linear_time(transcript_reader, unit):
    start_time = time.process_time()
    for prefix in ("T: Well.\nP: ", "WEBVTT\n\n00:01.000 --> 00:02.000\nx"):
        assert transcript_reader(prefix + unit * (30_000 // len(unit)) + "end")
    assert time.process_time() - start_time < 3


TOKENS = [
    "T:",
    "Ann",
    " ",
    "\n",
    "\t",
    ",",
    '"',
    "0:04",
    "-->",
    "<v A>",
    "#0:0:1-2#",
    "//",
    "text",
    "(",
    ")",
    "1",
    "|",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(["", "WEBVTT\n", "speaker,text\n", "<p>", "{\\rtf1 "]), st.lists(st.sampled_from(TOKENS))
)
def test_arbitrary_text_is_parsed_or_rejected(tmp_path_factory, prefix, tokens):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text(prefix + "".join(tokens))
    try:
        assert all(u.text.strip() for session in read_sessions(path) for u in session.utterances)
    except UserError as error:
        assert str(error).startswith("any.txt: ")


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("labels", [("T", "P"), NAMES])
@pytest.mark.parametrize("column_slice", [slice(0, 3), slice(1, 3)])
def test_headerless_table_is_read_under_any_suffix(transcript_reader, name, delimiter, labels, column_slice):
    rows = [(f"0:{int(start):02}", labels[speaker], text) for speaker, start, _, text in TURNS]
    [session] = transcript_reader(build_csv([row[column_slice] for row in rows], delimiter), name)
    assert (list_turns(session), session.warnings) == ([row[1:] for row in rows], ())


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_unquoted_commas_in_a_headerless_table_are_speech_or_reported(transcript_reader, name):
    turns = [("T", "Well, how have you been lately?"), ("P", "Tired, most of the time."), ("T", "I see.")]
    assert list_turns(transcript_reader("\n".join(map(",".join, turns)), name)[0]) == turns
    [session] = transcript_reader("\n".join(map(",".join, turns[:2])), name)
    assert session.warnings == ("Not read as speech, speaker or time: column 2.",)


@pytest.mark.parametrize(
    ("template", "speakers"),
    [
        ("{speaker}: Well, that is so.", ["T", "P"]),
        ("00:00:0{index},200 {speaker}: Well, that is so.", ["T", "P"]),
        ("{name}, that is so.", [None, None]),
    ],
)
def test_commas_in_plain_text_do_not_make_a_table(transcript_reader, template, speakers):
    lines = [template.format(index=i, speaker="TP"[i % 2], name=("Anna", "Tom")[i % 2]) for i in range(4)]
    [session] = transcript_reader("\n".join(lines))
    assert [utterance.speaker for utterance in session.utterances] == speakers * 2
    assert all(utterance.text.endswith(", that is so.") for utterance in session.utterances)


def test_numbered_line_without_a_label_continues_its_turn(transcript_reader):
    content = "1\tT:\tand what then\n2\tP:\tI took my coat\n3\t\tand went out\n4\tT:\tyou went out\n"
    assert list_turns(transcript_reader(content)[0])[1] == ("P", "I took my coat and went out")

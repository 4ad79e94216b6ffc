import pytest

from engine.core.errors import UserError
from engine.transcripts.boilerplate import TIMES_OF_DAY_WARNING
from tests.support.transcript_dialogues import DIALOGUES, list_expected_turns, list_turns, read_content
from tests.support.transcript_formats import build_docx, format_hms, format_turns

NAMES = ("Runa Falk", "Timo Eckert")
VTT_HEADER = "WEBVTT\n\n"


@pytest.fixture(params=DIALOGUES)
def turns(request):
    return DIALOGUES[request.param]


@pytest.fixture
def assert_dialogue(tmp_path, turns):
    def assert_content(content, labels=NAMES, name="talk.txt", warnings=()):
        session = read_content(tmp_path, content, name)
        assert list_turns(session) == list_expected_turns(turns, labels)
        assert session.warnings == warnings
        return session

    return assert_content


@pytest.mark.parametrize(
    "labels",
    [
        ("Runa Falk, PhD, LCSW, CGP, RPT", "Timo Eckert, he/him"),
        ("Dipl.-Psych. Runa Falk, M.Sc.", "Eckert, Timo (er/ihm)"),
        ("Dr. rer. nat. Runa Falk | Praxis am Stadtpark, Psychotherapie und Beratung", "iPhone von Timo"),
        ("Runa Falk [she/they]", "timo's iPad"),
        ("Runa Falk - Lakeside Counselling, LLC", "+49 151 5550 1234"),
        ("🌻 Runa", "(202) 555-0143"),
        ("runa.falk@example.org", "1202****143"),
        ("Falk, Runa, she / her", "Call-in User_1"),
        ("runa falk, sie/ihr", "0151 55501234"),
    ],
)
def test_display_name_is_a_speaker(assert_dialogue, turns, labels):
    for template in [
        "{n}\n{srt}\n{speaker}: {text}\n\n",
        "{speaker}: {text}\n",
        "[{hms}] {speaker}: {text}\n\n",
        "{speaker}   {short}\n{text}\n\n",
        "{vtt}\n{speaker}\n{text}\n\n",
    ]:
        assert_dialogue(format_turns(template, labels, turns=turns), labels)


@pytest.mark.parametrize("label", ["+442079460123", "Ada Moss, she/her", "mum's tablet"])
def test_participant_who_speaks_once_is_a_speaker(tmp_path, turns, label):
    turns, labels = [*turns[:4], (2, 19.0, 21.0, "Sorry!"), *turns[5:]], (*NAMES, label)
    session = read_content(
        tmp_path, format_turns("{vtt}\n{speaker}: {text}\n\n", labels, VTT_HEADER, "", turns)
    )
    assert list_turns(session) == list_expected_turns(turns, labels)


@pytest.mark.parametrize(
    "labels", [("runa", "t.eckert91"), ("4f3a", "user_2207"), ("@runa", "P-017"), ("1", "2")]
)
def test_bracketed_identifier_is_a_speaker(assert_dialogue, turns, labels):
    for template in [
        "[{speaker}] {text}\n",
        "<{speaker}> {text}\n\n",
        "[{hms}] [{speaker}] {text}\n",
        "[{speaker} {hms}] {text}\n",
        "{srt}\n[{speaker}] {text}\n\n",
    ]:
        assert_dialogue(format_turns(template, labels, turns=turns), labels)


@pytest.mark.parametrize(
    "template",
    [
        "[{short}] **{speaker}:** {text}\n\n",
        "- ({hms}) **{speaker}**: {text}\n",
        "**{short}** __{speaker}:__ {text}\n\n",
        "`{hms}` *{speaker}:* {text}\n\n",
        "*[{hms}]* **{speaker}:** {text}\n\n",
        "**{speaker}** [{short}]: {text}\n\n",
        "**{speaker}** *({short})*\n{text}\n\n",
        "[{short}] **{speaker}**\n{text}\n\n",
        "[{short}] **{speaker}** {text}\n\n",
        "### {speaker} ({short})\n\n{text}\n\n",
        "> \\[{hms}\\] ***{speaker}:*** {text}\n\n",
        "[{short}](https://example.org/v?t={n}) **{speaker}:** {text}\n\n## Part {n}\n\n",
        "{speaker}  {hms}:17\n{text}\n\n",
        "[{hms};29] {speaker}: {text}\n",
        "{speaker} ({hms}:03): {text}\n",
        "{speaker}: [{hms}:03] {text}\n",
        "{hms}:05 - {hms}:24\n{speaker}\n{text}\n\n",
        "{hms}:05\t{speaker}\t{text}\n",
        "{hms}:05 {hms}:24 {speaker}: {text}\n",
    ],
)
def test_markdown_and_frame_timecodes_are_not_speech(assert_dialogue, turns, template):
    session = assert_dialogue(format_turns(template, NAMES, "# Week 2\n\n", turns=turns))
    assert [utterance.start for utterance in session.utterances] == [start for _, start, _, _ in turns]


@pytest.mark.parametrize(
    "settings",
    [
        "align: start",
        "line: 80 % vertical : rl wide",
        "line:90% position: 50%,center size:",
        "X1:40 X2:600 Y1:20 Y2:50",
        "D:vertical A:end",
    ],
)
@pytest.mark.parametrize("header", [VTT_HEADER, ""])
def test_cue_settings_are_not_speech(assert_dialogue, turns, header, settings):
    template = "{n}\n{vtt} " + settings + "\n{speaker}: {text}\n\n"
    assert assert_dialogue(format_turns(template, NAMES, header, turns=turns)).utterances[-1].end == 71


def test_chat_log_with_annotations_and_long_messages_is_read(tmp_path):
    content = "[runa] Hi.\n[laughs]\n[t91] So.\nAnd.\nThen.\n[runa] Yes.\n[pause] Go on.\n[t91] No."
    expected = [
        ("runa", "Hi. [laughs]"),
        ("t91", "So. And. Then."),
        ("runa", "Yes. [pause] Go on."),
        ("t91", "No."),
    ]
    assert list_turns(read_content(tmp_path, content)) == expected


def test_cue_that_ends_with_a_colon_is_speech(tmp_path):
    bodies = ["Fazit:", "Nichts hilft.", "Fazit:", "Wir machen weiter."]
    assert list_turns(read_content(tmp_path, build_cues(bodies))) == [(None, " ".join(bodies))]


@pytest.mark.parametrize("header", [VTT_HEADER, ""])
def test_speech_on_a_timing_line_is_kept(assert_dialogue, turns, header):
    assert_dialogue(format_turns("{vtt} {speaker}: {text}\n\n", NAMES, header, turns=turns))


def test_unreadable_cue_time_is_reported(assert_dialogue, turns):
    content = format_turns("{vtt}\n{speaker}: {text}\n\n", NAMES, VTT_HEADER, turns=turns)
    warnings = ("Times that cannot be read are left out: line 6.",)
    assert_dialogue(content.replace("00:00:05.000", "00:0o:05.000"), warnings=warnings)


@pytest.mark.parametrize(
    "content",
    [
        "WEBVTT",
        "WEBVTT\n\nNo speech was detected.\n",
        "\ufeffWEBVTT - Sitzung 4\nX-TIMESTAMP-MAP=LOCAL:00:00.000,MPEGTS:0\n\nNOTE Kein Ton.\n",
        "WEBVTT\n\nKind: captions\nLanguage: de\n\nREGION\nid:left\nwidth:40%\n",
        "1\n00:00:01,000 --> 00:00:02,000\n\n2\n00:00:03,000 --> 00:00:04,000\n",
    ],
)
def test_subtitles_without_speech_are_rejected(tmp_path, content):
    with pytest.raises(UserError, match="no speech"):
        read_content(tmp_path, content)


@pytest.mark.parametrize(
    ("header", "footer"),
    [
        ("[Beginning of recorded material]", "[End of recorded material]"),
        ("START OF TRANSCRIPT", "END OF FILE"),
        ("Beginn der Aufnahme", "Ende der Aufnahme."),
        ("AUFNAHME GESTARTET", "(Transkriptende 00:48:10)"),
        ("Recording started", "[Audio ends]"),
        ("*** START ***", "- Ende -"),
        ("(Transcribed by Scribe.example. Go Unlimited to remove this message.)", "END"),
        ("Week 2", "[00:48:10] END OF INTERVIEW"),
    ],
)
def test_start_and_end_markers_are_not_speech(assert_dialogue, turns, header, footer):
    for template in ["{speaker}:\t{text}\n\n", "{speaker}: {text}\n", "{speaker}\n{text}\n\n"]:
        assert_dialogue(format_turns(template, NAMES, f"{header}\n\n", footer, turns))


def test_footer_is_left_out_and_reported_unless_it_is_known(assert_dialogue, turns):
    content = format_turns("{speaker}: {text}\n\n", NAMES, turns=turns)
    assert_dialogue(content + "END AUDIO\n\nDuration: 48 minutes\n\nTranscribed by Quill Typing Ltd.")
    assert_dialogue(content + "Quill Typing", warnings=("Taken for a footer and left out: line 17.",))


def format_pane_duration(seconds, units):
    values = seconds // 3600, seconds // 60 % 60, seconds % 60
    return " ".join(
        f"{value} {unit[value != 1]}"
        for value, unit in zip(values, units, strict=True)
        if value or unit is units[1]
    )


@pytest.mark.parametrize(
    "units",
    [
        (("hour", "hours"), ("minute", "minutes"), ("second", "seconds")),
        (("Stunde", "Stunden"), ("Minute", "Minuten"), ("Sekunde", "Sekunden")),
        (("heure", "heures"), ("minute", "minutes"), ("seconde", "secondes")),
    ],
)
@pytest.mark.parametrize(
    "template",
    [
        "{name}\n{duration}{clock}\n{name} {duration}\n{text}\n\n",
        "{initials}\n{name}\n{duration}{clock}\n{name} {duration}\n{text}\n",
        "{name}\n\n{duration} {clock}\n\n{initials}\n\n{text}\n\n",
        "{name} {duration}\n{text}\n",
    ],
)
def test_teams_pane_is_read(assert_dialogue, turns, template, units):
    starts = [int(start) + 3590 for _, start, _, _ in turns]
    entries = (
        template.format(
            name=NAMES[speaker_index],
            initials=("RF", "TE")[speaker_index],
            duration=format_pane_duration(start, units),
            clock=format_hms(start).removeprefix("00:"),
            text=text,
        )
        for start, (speaker_index, _, _, text) in zip(starts, turns, strict=True)
    )
    header, footer = "Runa Falk hat die Transkription gestartet\n\n", "Runa Falk stopped transcription"
    session = assert_dialogue(header + "".join(entries) + footer)
    assert [utterance.start for utterance in session.utterances] == starts


@pytest.mark.parametrize("turns_per_line", [2, 3, 8])
@pytest.mark.parametrize("prefix", ["{speaker}: ", "[{hms}] {speaker}: "])
def test_labels_inside_a_line_start_turns(tmp_path, turns, prefix, turns_per_line):
    for labels in [("T", "P"), ("Therapeutin", "Klient"), ("Speaker 1", "Speaker 2"), ("Dr. Falk", "Timo")]:
        turns = [turn for turn in turns if turn[3][-1] in ".?"]
        content = "\n\n".join(
            format_turns(prefix + "{text} ", labels, turns=turns[index : index + turns_per_line])
            for index in range(0, len(turns), turns_per_line)
        )
        session = read_content(tmp_path, content)
        assert (list_turns(session), session.warnings) == (list_expected_turns(turns, labels), ())
        assert [u.start for u in session.utterances] == [
            start if "hms" in prefix else None for _, start, _, _ in turns
        ]


def test_label_inside_a_sentence_is_speech_and_reported(tmp_path):
    session = read_content(tmp_path, "D: And the test?\nP: It is my vitamin D: too low.\nD: I see.")
    assert list_turns(session)[1] == ("P", "It is my vitamin D: too low.")
    assert session.warnings == ("Read as speech, though it contains a speaker's label: line 2.",)


@pytest.mark.parametrize(
    ("labels", "typo"),
    [
        *((("T", "P"), typo) for typo in ("P; ", "P;", "p; ", "P. ", "P, ", "P ", "P - ", "P\t", "P ; ")),
        (("T", "P"), "PL "),
        (("T", "P"), "PL: "),
        (("Therapist", "Client"), "ClientL "),
        (("Therapist", "Client"), "C: "),
        (("Counsellor", "Client"), "C: "),
        (("Therapist", "Client"), "Clinet: "),
        (("Therapeutin", "Patientin"), "Patietin: "),
        (("Therapist", "Client"), "Client. "),
        (NAMES, "Timo Ekcert: "),
        (NAMES, "Timo Eckert; "),
    ],
)
def test_mistyped_label_is_corrected_and_reported(assert_dialogue, turns, labels, typo):
    for ending in ["\n", "\n\n"]:
        content = format_turns("{speaker}: {text}" + ending, labels, turns=turns)
        content = content.replace(f"{labels[1]}: {turns[6][3]}", typo + turns[6][3])
        warning = f"Read as a mistyped speaker label: line {6 * len(ending) + 1}."
        assert_dialogue(content, labels, warnings=(warning,))


def test_ambiguous_abbreviation_is_reported(tmp_path):
    session = read_content(
        tmp_path, "Counsellor: Well?\nClient: No.\nC: Me too.\nCounsellor: Why?\nClient: So."
    )
    assert session.utterances[2].speaker == "C"
    assert session.warnings == (
        "Read as another speaker, though the label may be short for a known one: line 3.",
    )


def test_doubled_colon_is_not_speech(assert_dialogue, turns):
    assert_dialogue(format_turns("{speaker}: {text}\n", turns=turns).replace("P:", "P::", 1), ("T", "P"))


@pytest.mark.parametrize(
    ("content", "speakers"),
    [
        ("Maria: Well?\nMario: No.\nMaria: Why?\nMaria: Say it.", ["Maria", "Mario", "Maria"]),
        ("Klientin: Ja.\nKlient: Nein.\nKlientin: Doch.\nKlientin: Oft.", ["Klientin", "Klient", "Klientin"]),
        ("Ann: Well?\nBo: No.\nAnn, I mean it.\nAnn: Fine.\nBo: Good.", ["Ann", "Bo", "Ann", "Bo"]),
        ("Counsellor: Well?\nC: No.\nCounsellor: Why?", ["Counsellor", "C", "Counsellor"]),
        ("I: Well?\nB: No.\nI think not.\nI: Fine.\nB: Good.", ["I", "B", "I", "B"]),
    ],
)
def test_similar_text_is_not_a_mistyped_label(tmp_path, content, speakers):
    session = read_content(tmp_path, content)
    assert ([speaker for speaker, _ in list_turns(session)], session.warnings) == (speakers, ())


@pytest.mark.parametrize(
    "continuation",
    ["a:nd then", "so:: we left", "we:ll", "u:nd dann", "I:'m not", "also: gut", "NE::IN", "Kolleg:innen"],
)
@pytest.mark.parametrize("prefix", ["", "{n:02}\t"])
def test_lengthening_colon_is_not_a_label(tmp_path, prefix, continuation):
    rows = [
        "Th:\tmm:.",
        "Kl:\tja: (0.4)",
        continuation,
        "Th:\tye:s,",
        "Kl:\tno (.)",
        continuation,
        "Th:\tokay.",
    ]
    session = read_content(tmp_path, "\n".join(prefix.format(n=n) + row for n, row in enumerate(rows, 1)))
    assert [speaker for speaker, _ in list_turns(session)] == ["Th", "Kl", "Th", "Kl", "Th"]
    assert (list_turns(session)[1][1], session.warnings) == (f"ja: (0.4) {continuation}", ())


@pytest.mark.parametrize(
    ("name", "header", "template"),
    [
        ("a.tsv", "start\tend\ttext\n", "{ms}\t{end_ms}\t{text}\n"),
        ("a.srt", "", "{n}\n{srt}\n{text}\n\n"),
        ("a.txt", "", "[{vtt}]  {text}\n"),
        ("a.txt", "", "{hms}\n{text}\n"),
        ("a.txt", "", "{text}\n"),
        ("a.jsonl", "", '{{"start": {start}, "end": {end}, "text": "{text}"}}\n'),
    ],
)
def test_lone_word_is_not_a_speaker(tmp_path, name, header, template):
    for word in ["Nothing", "Angst", "I", "B", "Mama", "Doctor", "[Music]", "Monday 10:30"]:
        texts = ["What comes to mind?", word, "And at night?", word, "Tell me more.", word]
        turns = [(0, 4.0 * n, 4.0 * n + 1, text) for n, text in enumerate(texts)]
        session = read_content(tmp_path, format_turns(template, header=header, turns=turns), name)
        assert (list_turns(session), session.warnings) == ([(None, " ".join(texts))], ())


@pytest.mark.parametrize(
    "template",
    [
        "{speaker}\n{text}\n\n",
        "{speaker}\n{text}\n",
        "{speaker}  {short}\n{text}\n\n",
        "{speaker}\n\n{text}\n\n",
    ],
)
def test_single_word_line_inside_a_turn_is_speech(tmp_path, turns, template):
    dialogue = turns
    for speech in [
        "Mein Vitamin\nD\nist zu niedrig.",
        "It was hard.\nI\nwent home.",
        "B",
        "Angst",
        "Plan\nB",
    ]:
        turns = [(*turn[:3], speech) if index in (1, 6) else turn for index, turn in enumerate(dialogue)]
        content = format_turns(template, NAMES, turns=turns)
        expected = [(name, " ".join(text.split())) for name, text in list_expected_turns(turns, NAMES)]
        assert list_turns(read_content(tmp_path, content)) == expected


def test_word_document_keeps_a_single_letter_paragraph(tmp_path):
    paragraphs = [NAMES[0], "And?", NAMES[1], "A plan", "B", "would help.", NAMES[0], "So.", NAMES[1], "Yes."]
    content = "\n\n".join(paragraphs)
    assert list_turns(read_content(tmp_path, build_docx(content)))[1] == (NAMES[1], "A plan B would help.")


def test_labels_of_very_long_turns_are_speakers(tmp_path):
    turns = [(n % 2, 0, 0, "It goes on and on.\n" * 30) for n in range(4)]
    session = read_content(tmp_path, format_turns("{speaker}\n{text}", NAMES, turns=turns))
    assert [utterance.speaker for utterance in session.utterances] == [*NAMES, *NAMES]


def test_signature_is_speech(tmp_path):
    content = "Runa\nWell?\nTimo\nFine.\nBuster\nRuna\nAnd?\nTimo\nGood.\nBuster\nRuna\nBye."
    assert list_turns(read_content(tmp_path, content))[1] == ("Timo", "Fine. Buster")


def build_cues(bodies):
    turns = [(0, 2.0 * n, 2.0 * n + 2, body) for n, body in enumerate(bodies)]
    return format_turns("{n}\n{srt}\n{text}\n\n", turns=turns)


ROLLING_LAYOUTS = {
    "two lines": lambda lines: ["\n".join(lines[max(n - 1, 0) : n + 1]) for n in range(len(lines))],
    "three lines": lambda lines: ["\n".join(lines[max(n - 2, 0) : n + 1]) for n in range(len(lines))],
    "with transitions": lambda lines: [
        body for n in range(len(lines)) for body in ("\n".join(lines[max(n - 1, 0) : n + 1]), lines[n])
    ],
    "growing": lambda lines: [
        " ".join(line.split()[:count]) for line in lines for count in range(3, len(line.split()) + 1)
    ],
}


@pytest.mark.parametrize("layout", ROLLING_LAYOUTS)
@pytest.mark.parametrize("template", ["{text}", "{speaker}: {text}", "<v {speaker}>{text}</v>"])
def test_rolling_captions_are_read_once(assert_dialogue, turns, template, layout):
    lines = format_turns(template + "\n", NAMES, turns=turns).splitlines()
    assert_dialogue(
        build_cues(ROLLING_LAYOUTS[layout](lines)), NAMES if "speaker" in template else (None, None)
    )


def test_spoken_repetition_in_cues_is_kept(tmp_path):
    bodies = [
        "No, no.",
        "No, no.",
        "I said no.",
        "Say it again.",
        "I am safe.",
        "I am safe.",
        "Good.",
        "Yes.",
    ]
    assert list_turns(read_content(tmp_path, build_cues(bodies))) == [(None, " ".join(bodies))]


@pytest.mark.parametrize(
    ("start", "seconds"),
    [("1e-1", 0.1), ("1.5E+00", 1.5), ("１．５", 1.5), ("０：０１", 1), ("00:00:01:12", 1)],
)
@pytest.mark.parametrize("header", ["", "start,speaker,text\n"])
def test_start_time_notations_are_read(tmp_path, header, start, seconds):
    rows = f"{start},T,Come in.\n" + "".join(f"{n}.5,{'TP'[n % 2]},Thank you so much.\n" for n in range(3, 9))
    session = read_content(tmp_path, header + rows, "a.csv")
    assert (session.utterances[0].start, session.warnings) == (seconds, ())


def test_seconds_before_a_label_are_its_start(assert_dialogue, turns):
    session = assert_dialogue(format_turns("{start}\t{speaker}:\t{text}\n", NAMES, turns=turns))
    assert session.utterances[1].start == 5


def test_milliseconds_may_have_a_thousands_space(tmp_path):
    session = read_content(tmp_path, "start (ms);text\n12\u00a0500;Come in.\n", "a.csv")
    assert session.utterances[0].start == 12.5


def test_first_row_with_unreadable_time_is_kept_and_reported(tmp_path):
    rows = "1e99,T,Come in\n" + "".join(f"{n}.5,{'TP'[n % 2]},Thank you so much.\n" for n in range(3, 9))
    session = read_content(tmp_path, rows, "a.csv")
    assert session.utterances[0].text == "Come in"
    assert session.warnings == ("Times that cannot be read are left out: row 1.",)


@pytest.mark.parametrize(
    "label",
    [
        "Falk, Runa (UKE) [Extern]",
        "Runa Falk, she/her/hers, LPC #4471",
        "Falk, Runa, Ph.D., she, her, hers",
        "María-José de la Cruz y Ortega, MSW",
    ],
)
def test_long_display_name_is_a_speaker_below_a_meeting_header(assert_dialogue, turns, label):
    header = f"Weekly call\n\nMarch 2, 2026\n\n48m 12s\n\n{label} started transcription\n\n"
    text = format_turns(
        "{speaker}   {hms}\n{text}\n\n", labels := (label, "Timo"), header=header, turns=turns
    )
    assert_dialogue(build_docx(f"{text}{label} stopped transcription"), labels, "talk.docx")


@pytest.mark.parametrize(
    ("template", "header", "footer"),
    [
        ('{n} "{speaker}" (1234567)\n{vtt}\n{text}\n\n', VTT_HEADER, ""),
        ("{vtt}\nalign:start position:0%\n{speaker}: {text}\n\n", VTT_HEADER, ""),
        ("> **{speaker}:** {text}\n>\n", "<!-- exported -->\n", ""),
        ("{speaker}\n1 minute {n} seconds\n1:0{n}\n{speaker} 1 minute {n} seconds\n{text}\n\n", "", ""),
        ("{speaker}: {text}\n", "", "Transkribiert mit f4x"),
        ("{speaker}: {text}\n", "", "Duration: 48 minutes\nSTOP AUDIO"),
        ("{speaker}: {text}\n", "", "Die Videokonferenz wurde nach 00:48:10 beendet 👋"),
        ("{speaker}: {text}\n\n", "", "[0:48:10]\n\nThis transcript was generated automatically."),
    ],
)
def test_tool_markup_around_turns_is_not_speech(assert_dialogue, turns, template, header, footer):
    assert_dialogue(format_turns(template, NAMES, header=header, turns=turns) + footer)


@pytest.mark.parametrize(
    "prefix", ["3/2/26, 10:0{n} AM - ", "[02.03.26, 10:0{n}:15] ", "2026-03-02 10:0{n} "]
)
def test_date_of_a_chat_message_is_neither_speech_nor_a_time(assert_dialogue, turns, prefix):
    content = format_turns(prefix + "{speaker}: {text}\n", NAMES, turns=turns)
    assert assert_dialogue(content, warnings=(TIMES_OF_DAY_WARNING,)).utterances[0].start is None


def test_one_word_answers_in_unlabeled_text_are_speech(tmp_path):
    lines = ["What do you feel?", "Anger", "Towards whom?", "Peter", "And now?", "Anger", "At whom?", "Peter"]
    session = read_content(tmp_path, "\n".join([*lines, "Go on."]))
    assert list_turns(session) == [(None, " ".join([*lines, "Go on."]))]

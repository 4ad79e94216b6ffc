"""One synthetic conversation in each supported transcript format."""

import csv
import datetime
import html
import io
import json

import docx
import openpyxl

# speaker index, start, end, text
TURNS = [
    (0, 3.0, 6.5, "Where would you like to begin today?"),
    (1, 7.0, 14.2, "With José, I suppose. He rang at 9:15 and said: you’re late again."),
    (0, 15.0, 15.8, "Mhm."),
    (1, 16.0, 22.4, '"Late" is his word for everything; I froze [sighs] & hung up.'),
    (0, 23.0, 26.0, "What happened in your body, just then?"),
    (1, 67.0, 69.9, "Größte Mühe, to be honest."),
]
NAMES = ("Dr. Maren Holt", "Ilya van Dijk")


def format_hms(seconds, decimal_separator=""):
    clock_time = f"{int(seconds // 3600):02}:{int(seconds // 60 % 60):02}:{int(seconds % 60):02}"
    return clock_time + (f"{decimal_separator}{round(seconds % 1 * 1000):03}" if decimal_separator else "")


def format_turns(template, labels=("T", "P"), header="", footer="", turns=TURNS):
    formatted = (
        template.format(
            speaker=labels[speaker_index],
            text=text,
            html=html.escape(text, quote=False),
            n=n,
            hms=format_hms(start),
            short=f"{int(start // 60)}:{int(start % 60):02}",
            vtt=f"{format_hms(start, '.')} --> {format_hms(end, '.')}",
            srt=f"{format_hms(start, ',')} --> {format_hms(end, ',')}",
            f4=f"#{format_hms(end)}-{int(round(end * 10) % 10)}#",
            start=start,
            end=end,
            ms=round(start * 1000),
            end_ms=round(end * 1000),
        )
        for n, (speaker_index, start, end, text) in enumerate(turns, 1)
    )
    return header + "".join(formatted) + footer


def build_docx(text, rows=()):
    """Return a DOCX file. Blank lines in `text` separate paragraphs; other line breaks are preserved."""
    document = docx.Document()
    for paragraph in text.split("\n\n"):
        document.add_paragraph(paragraph)
    if rows:
        table = document.add_table(0, len(rows[0]))
        for row in rows:
            for cell, value in zip(table.add_row().cells, row, strict=True):
                cell.text = str(value)
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def build_xlsx(*sheets):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def build_csv(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def build_rtf(text):
    escaped = "".join(c if c.isascii() else f"\\u{ord(c)}?" for c in text).replace("\n", "\\par\n")
    return "{\\rtf1\\ansi\\ansicpg1252{\\fonttbl{\\f0 Arial;}}\\f0 " + escaped + "}"


def build_segments(turns=TURNS):
    return [{"start": s, "end": e, "text": f" {t}", "speaker": f"SPEAKER_0{w}"} for w, s, e, t in turns]


def wrap_lines(text):
    return text.replace(" rang at ", " rang at\n").replace("; I", ";\nI").replace("suppose. ", "suppose.\n")


NUMBERED_LABELS = ("SPEAKER_00", "SPEAKER_01")
ROWS = [(format_hms(start), "TP"[speaker_index], text) for speaker_index, start, _, text in TURNS]
NOSCRIBE_HEADER = (
    "week\n\nTranscribed with noScribe vers. 0.6\nAudio file: C:/week.wav\n(Language: en | Pause: 1)\n\n"
)
MEET_FOOTER = (
    "Transcription ended after 00:01:10\n\nThis editable transcript was computer generated and may err."
)

# The suffix after the last dash gives the timestamps that the file contains: none, start, end or both.
SAMPLE_FILES = {
    "plain-none.txt": format_turns("{speaker}: {text}\n"),
    "tight-none.txt": format_turns("{speaker}:{text}\n", ("t", "p")),
    "wrapped-none.txt": wrap_lines(format_turns("{speaker}: {text}\n", ("Th.", "Pat."))),
    "wrapped-names-none.txt": wrap_lines(format_turns("{speaker}: {text}\n\n", NAMES, "Week three\n\n")),
    "lower-names-none.txt": format_turns("{speaker}: {text}\n", ("maren", "ilya")),
    "tabs-none.txt": format_turns("{speaker}\t{text}\n", ("Therapeutin", "Klient")),
    "dashes-none.txt": format_turns("{speaker} – {text}\n", ("Counsellor", "Client")),
    "brackets-none.txt": format_turns("[{speaker}] {text}\n", ("Therapist", "Client")),
    "script-none.txt": format_turns("{speaker}\n{text}\n\n", ("THERAPIST", "CLIENT")),
    "script-names-none.txt": format_turns("{speaker}\n{text}\n\n", NAMES),
    "label-line-none.txt": format_turns("{speaker}:\n{text}\n\n", NAMES),
    "markdown-none.md": format_turns("**{speaker}:** {text}\n\n", ("Therapist", "Client"), "# Session 3\n\n"),
    "line-numbers-none.txt": format_turns("{n}  {speaker}: {text}\n", header="Session three\n"),
    "list-none.txt": format_turns("{n}. {speaker}: {text}\n\n", ("I", "B")),
    "turn-numbers-none.txt": format_turns("{speaker}{n}: {text}\n", ("T", "C")),
    "header-none.txt": format_turns(
        "{speaker}: {text}\n",
        header="Client: Ilya van Dijk\nDate: 3 May 2026, 10:00\nTherapist: Dr. Holt\n\n",
    ),
    "title-with-colon-none.txt": format_turns("{speaker}: {text}\n\n", header="Week 3: Being late\n\n"),
    "gendered-none.txt": format_turns("{speaker}: {text}\n", ("Therapeut:in", "Klient*in")),
    "short-names-none.txt": format_turns("{speaker}: {text}\n", ("So-yeon", "He Wei")),
    "numbers-none.txt": format_turns("{speaker}: {text}\n", ("1", "2")),
    "wrapped-tabs-none.txt": wrap_lines(format_turns("{speaker}:\t{text}\n")),
    "stamp-after-colon-start.txt": format_turns("{speaker}: {hms} {text}\n"),
    "fenced-both.json": f"```json\n{json.dumps(build_segments())}\n```\n",
    "numbered-table-start.docx": build_docx(
        "", [(n, f"[{t}.0] {w}: {x}") for n, (t, w, x) in enumerate(ROWS, 1)]
    ),
    "asides-none.txt": format_turns("{speaker}: {text}\n", ("Maren (therapist)", "Ilya (client)")),
    "stamp-first-start.txt": format_turns("[{hms}] {speaker}: {text}\n"),
    "bare-stamp-start.txt": format_turns("{hms} {speaker}: {text}\n", NAMES),
    "stamp-in-label-start.txt": format_turns("{speaker} [{hms}]: {text}\n", NAMES),
    "stamp-after-label-start.txt": format_turns("{speaker}: ({short}) {text}\n"),
    "stamp-above-start.txt": format_turns("{hms}\n{speaker}: {text}\n\n"),
    "stamp-below-start.txt": format_turns("{speaker}\n{short}\n{text}\n\n", NAMES),
    "rev-start.txt": format_turns("{speaker} ({short}):\n{text}\n\n", NAMES),
    "zoom-start.txt": format_turns("[{speaker}] {hms}\n{text}\n\n", NAMES),
    "zoom-both.vtt": format_turns("{n}\n{vtt}\n{speaker}: {text}\n\n", NAMES, "WEBVTT\n\n"),
    "zoom-both.txt": format_turns("{vtt}\n{speaker}: {text}\n\n", NAMES),
    "otter-start.txt": format_turns(
        "{speaker}  {short}  \n{text}\n\n",
        NAMES,
        "Week 3\nMon, May 4, 2026 10:00AM • 1:10\n\n"
        "SUMMARY KEYWORDS\nlate, body\n\nSPEAKERS\nMaren, Ilya\n\n",
        "Transcribed by https://otter.ai\n",
    ),
    "teams-start.docx": build_docx(
        format_turns(
            "\n{speaker}   {short}\n{text}\n\n",
            ("Holt, Maren", "Ilya (Guest)"),
            "Transcript\n\nMay 4, 2026, 10:00AM\n\n1m 10s\n\nHolt, Maren started transcription\n\n",
            "Holt, Maren stopped transcription",
        )
    ),
    "teams-old-both.docx": build_docx(
        format_turns("0:0:{start} --> 0:0:{end}\n{speaker}\n{text}\n\n", NAMES)
    ),
    "teams-old-loose-both.docx": build_docx(format_turns("{vtt}\n\n{speaker}\n\n{text}\n\n", NAMES)),
    "teams-both.vtt": wrap_lines(
        format_turns("cue-{n}\n{vtt}\n<v {speaker}>{html}</v>\n\n", NAMES, "WEBVTT\n\n")
    ),
    "meet-none.docx": build_docx(
        format_turns(
            "{speaker}: {text}\n\n",
            NAMES,
            "📝 Notes\n\nSummary\n\nThey spoke.\n\nLateness: A call came up.\n\n"
            "📖 Transcript\n\nWeek 3 - Transcript\n\n",
            MEET_FOOTER,
        )
    ),
    "meet-old-none.txt": format_turns(
        "{speaker}: {text}\n",
        NAMES,
        "abc-defg (2026-05-04 10:00 GMT+2) - Transcript\nAttendees\nMaren, Ilya\nTranscript\n",
    ),
    "word-transcribe-start.docx": build_docx(
        format_turns(
            "{hms} {speaker}\n\n{text}\n\n",
            ("Speaker 1", "Speaker 2"),
            "Audio file\n\nweek.mp3\n\nTranscript\n\n",
        )
    ),
    "noscribe-start.txt": format_turns(
        "{speaker}: [{hms}] {text}\n\n", ("S00", "S01"), NOSCRIBE_HEADER + "(3 seconds pause)\n\n"
    ),
    "noscribe-both.vtt": format_turns(
        "{n}\n{vtt}\n<v {speaker}>{html}\n\nNOTE checked\n\n",
        ("S00", "S01"),
        "WEBVTT week\n\nNOTE\nmedia: a.wav\n\n",
    ),
    "noscribe-both.html": format_turns(
        '<p><a name="ts_{ms}_{end_ms}_{speaker}">{speaker}: <span>[{hms}]</span> {html}</a></p>',
        ("S00", "S01"),
        "<!DOCTYPE HTML><html><head><style>p {}</style></head><body>"
        "<p>week</p><p>Transcribed with noScribe</p>",
    ),
    "atrain-none.txt": format_turns("{speaker}\n{text}\n\n", NUMBERED_LABELS, "Transcription for week\n\n"),
    "atrain-maxqda-start.txt": format_turns("{speaker}\n[{hms}] - {text}\n", NUMBERED_LABELS),
    "whisperx-none.txt": format_turns("[{speaker}]: {text}\n", NUMBERED_LABELS),
    "whisperx-both.vtt": format_turns("{vtt}\n[{speaker}]: {text}\n\n", NUMBERED_LABELS, "WEBVTT\n\n"),
    "whisperx-both.srt": wrap_lines(format_turns("{n}\n{srt}\n[{speaker}]: {text}\n\n", NUMBERED_LABELS)),
    "whisperx-both.tsv": format_turns(
        "{ms}\t{end_ms}\t{speaker}\t{text}\n", NUMBERED_LABELS, "start\tend\tspeaker\ttext\n"
    ),
    "whisperx-both.json": json.dumps({"segments": build_segments(), "word_segments": [{"word": "9:15"}]}),
    "list-both.json": json.dumps(build_segments()),
    "lines-both.jsonl": "\n".join(map(json.dumps, build_segments())),
    "console-both.txt": format_turns("[{vtt}]  {speaker}: {text}\n", NUMBERED_LABELS),
    "f4-end.txt": format_turns("{speaker}: {text} {f4}\n\n", ("I", "B1")),
    "f4-end.rtf": build_rtf(format_turns("{speaker}: {text} {f4}\n\n", ("I", "B"))),
    "f4-end.docx": build_docx(format_turns("{n}\t{speaker}: {text} {f4}\n\n")),
    "maxqda-start.rtf": build_rtf(format_turns("[{hms}.0] {speaker}: {text}\n", ("Interviewer", "Befragte"))),
    "maxqda-both.xlsx": build_xlsx(
        [("Beginn", "Ende", "Sprecher", "Transkript")]
        + [(format_hms(s, "."), format_hms(e, "."), NAMES[w], t) for w, s, e, t in TURNS]
    ),
    "durations-start.xlsx": build_xlsx(
        [["About this file"]],
        [["Week 3"], [], ("Time", "Who", "Text")]
        + [(datetime.timedelta(seconds=s), "TP"[w], t) for w, s, _, t in TURNS],
    ),
    "one-column-none.xlsx": build_xlsx([[f"{speaker}: {text}"] for _, speaker, text in ROWS]),
    "table-start.docx": build_docx("Week 3", [("Zeit", "Person", "Aussage"), *ROWS]),
    "headless-table-start.docx": build_docx("", ROWS),
    "two-column-table-none.docx": build_docx("", [(f"{NAMES[w]}:", t) for w, _, _, t in TURNS]),
    "table-start.html": "<table><tr><th>Time<th>Speaker<th>Text"
    + "".join(f"<tr><td>{a}<td>{b}<td><p>{html.escape(c)}</p>" for a, b, c in ROWS),
    "paragraphs-none.html": format_turns(
        "<p><b>{speaker}:</b>\n {html}</p>\n", header="<html><h1>Week 3</h1>"
    ),
    "pipes-start.md": "| Time | Speaker | Text |\n|---|---|---|\n"
    + format_turns("| {hms} | {speaker} | {text} |\n"),
    "titled-start.csv": build_csv([["Week 3"], [], ("TIME", "SPEAKER", "TEXT"), *ROWS], ";"),
    "headless-start.csv": build_csv(ROWS),
    "columns-none.csv": build_csv(
        [("Therapist", "Client")] + [("", t) if w else (t, "") for w, _, _, t in TURNS]
    ),
    "other-headings-both.csv": build_csv(
        [("Onset (ms)", "Offset (ms)", "Rolle", "Was gesagt wurde")]
        + [(round(s * 1000), round(e * 1000), "TP"[w], t) for w, s, e, t in TURNS]
    ),
}

import json
from xml.sax.saxutils import escape

import pytest

from engine.core.errors import UserError
from tests.support.transcript_dialogues import DIALOGUES, list_expected_turns, list_turns, read_content
from tests.support.transcript_formats import format_hms, format_turns


@pytest.fixture(params=DIALOGUES)
def turns(request):
    return DIALOGUES[request.param]


def list_words(turns):
    """Return (speaker index, start, end, word) for each word."""
    return [
        (speaker_index, round(start + n * step, 2), round(start + (n + 1) * step, 2), word)
        for speaker_index, start, end, text in turns
        for step in [(end - start) / len(text.split())]
        for n, word in enumerate(text.split())
    ]


def join_text(turns):
    return " ".join(text for *_, text in turns)


def list_tokens(turns, build_word, build_punctuation):
    tokens = []
    for speaker_index, start, end, word in list_words(turns):
        tokens.append(build_word(speaker_index, start, end, word.rstrip(".,?:")))
        tokens += [build_punctuation(word[-1])] * (word[-1] in ".,?:")
    return tokens


def build_amazon(turns, layout):
    def build_item(speaker_index, start, end, word):
        item = {"start_time": str(start), "end_time": str(end), "alternatives": [{"content": word}]}
        return item | ({} if layout == "timeline" else {layout: f"spk_{speaker_index}"})

    items = list_tokens(turns, build_item, lambda mark: {"alternatives": [{"content": mark}]})
    timeline = [
        {"start_time": str(s), "end_time": str(e), "speaker_label": f"spk_{w}"} for w, s, e, _ in turns
    ]
    results = {"transcripts": [{"transcript": join_text(turns)}], "items": items}
    return {"results": results | ({"speaker_labels": {"segments": timeline}} if layout == "timeline" else {})}


def build_deepgram(turns, layout):
    def build_channel(turns):
        words = [
            {"word": word.lower().strip(".,?:"), "punctuated_word": word, "start": start, "end": end}
            | ({} if layout == "channels" else {"speaker": speaker_index})
            for speaker_index, start, end, word in list_words(turns)
        ]
        paragraphs = [
            {"sentences": [{"text": t, "start": s, "end": e}], "speaker": w} for w, s, e, t in turns
        ]
        best = {"transcript": join_text(turns), "words": words}
        best |= {"paragraphs": {"paragraphs": paragraphs}} if layout == "paragraphs" else {}
        return {"alternatives": [best, {"transcript": "A worse guess.", "words": words[:3]}]}

    groups = [[t for t in turns if t[0] == n] for n in (0, 1)] if layout == "channels" else [turns]
    utterances = [{"start": s, "end": e, "transcript": t, "speaker": w} for w, s, e, t in turns]
    results = {"channels": list(map(build_channel, groups))}
    return {"results": results | ({"utterances": utterances} if layout == "utterances" else {})}


def build_google(turns, layout):
    def build_words(turns, has_speakers):
        return [
            {"word": word, "startTime": f"{start}s", "endTime": f"{end}s"}
            | ({"speakerTag": speaker_index + 1.0 if has_speakers else 0.0})
            if layout == "v1"
            else {
                "word": word,
                "startOffset": f"{start}s",
                "endOffset": f"{end}s",
                "speakerLabel": str(speaker_index),
            }
            for speaker_index, start, end, word in list_words(turns)
        ]

    parts = [{"transcript": join_text(p), "words": build_words(p, False)} for p in (turns[:3], turns[3:])]
    parts += [{"words": build_words(turns, True)}] * (layout == "v1")
    return {"response": {"results": [{"alternatives": [part]} for part in parts]}}


SERVICE_BUILDERS = {
    "amazon timeline": lambda turns: build_amazon(turns, "timeline"),
    "amazon labels": lambda turns: build_amazon(turns, "speaker_label"),
    "amazon channels": lambda turns: build_amazon(turns, "channel_label"),
    "deepgram words": lambda turns: build_deepgram(turns, "words"),
    "deepgram paragraphs": lambda turns: build_deepgram(turns, "paragraphs"),
    "deepgram utterances": lambda turns: build_deepgram(turns, "utterances"),
    "deepgram channels": lambda turns: build_deepgram(turns, "channels"),
    "google v1": lambda turns: build_google(turns, "v1"),
    "google v2": lambda turns: build_google(turns, "v2"),
    "assemblyai": lambda turns: {
        "text": join_text(turns),
        "words": [
            {"text": word, "start": round(s * 1000), "end": round(e * 1000), "speaker": "AB"[w]}
            for w, s, e, word in list_words(turns)
        ],
    },
    "speechmatics": lambda turns: {
        "results": list_tokens(
            turns,
            lambda w, s, e, word: {
                "start_time": s,
                "end_time": e,
                "alternatives": [{"content": word, "speaker": f"S{w}"}],
            },
            lambda mark: {"alternatives": [{"content": mark}]},
        )
    },
    "rev": lambda turns: {
        "monologues": [
            {
                "speaker": turn[0],
                "elements": list_tokens(
                    [turn],
                    lambda _, s, e, word: {"value": word, "ts": s, "end_ts": e},
                    lambda mark: {"value": mark},
                ),
            }
            for turn in turns
        ]
    },
    "azure": lambda turns: {
        "combinedRecognizedPhrases": [{"display": join_text(turns)}],
        "recognizedPhrases": [
            {
                "speaker": w + 1,
                "offsetInTicks": s * 1e7,
                "durationInTicks": (e - s) * 1e7,
                "nBest": [{"display": t}],
            }
            for w, s, e, t in turns
        ],
    },
    "bare words": lambda turns: [
        {"word": word, "start": s, "end": e, "speaker": w} for w, s, e, word in list_words(turns)
    ],
}


def assert_dialogue(session, turns, warnings=()):
    labels = [utterance.speaker for utterance in session.utterances[:2]]
    assert all(labels) and list_turns(session) == list_expected_turns(turns, labels)
    assert (session.utterances[1].start, session.utterances[-1].end) == (turns[1][1], turns[-1][2])
    assert session.warnings == warnings


@pytest.mark.parametrize("service", SERVICE_BUILDERS)
def test_service_json_keeps_speakers_and_times(tmp_path, turns, service):
    assert_dialogue(read_content(tmp_path, json.dumps(SERVICE_BUILDERS[service](turns)), "a.json"), turns)


def test_results_without_words_are_one_session(tmp_path, turns):
    results = [
        {"alternatives": [{"transcript": text}, {"transcript": "A worse guess."}]} for *_, text in turns
    ]
    session = read_content(tmp_path, json.dumps({"results": results}), "a.json")
    assert (list_turns(session), session.warnings) == ([(None, join_text(turns))], ())


def test_json_text_outside_the_segments_is_reported(tmp_path, turns):
    segments = [{"start": s, "end": e, "speaker": w, "text": t} for w, s, e, t in turns]
    record = {"chapters": [{"start": 0, "text": "A machine's summary."}], "segments": segments}
    warning = "Text outside the JSON's list of speech is left out. Number of fields: 1."
    assert_dialogue(read_content(tmp_path, json.dumps(record), "a.json"), turns, (warning,))


def build_chat(turns):
    header = "@UTF8\n@Begin\n@Participants:\tTHE Runa Therapist,\n\tTIM Patient\n@Comment:\tA cold day.\n"
    template = "*{speaker}:\t{text} \x15{ms}_{end_ms}\x15\n%mor:\tn|word\n\tv|wrap\n"
    return (
        format_turns(template, ("THE", "TIM"), header, "@End\n", turns)
        .replace("? ", " ? ")
        .replace(", ", " ,\n\t")
    )


def list_tiers(turns):
    return [(name, [turn[1:] for turn in turns if turn[0] == n]) for n, name in [(1, "Timo"), (0, "Runa")]]


def build_textgrid(tiers, is_short=False):
    def format_fields(**fields):
        values = {
            k: '"{}"'.format(v.replace('"', '""')) if isinstance(v, str) else v for k, v in fields.items()
        }
        return "".join(f"{value}\n" if is_short else f"  {key} = {value} \n" for key, value in values.items())

    text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + format_fields(xmin=0, xmax=80)
    text += "<exists>\n" + format_fields(size=len(tiers))
    for number, (name, intervals) in enumerate(tiers, 1):
        text += "" if is_short else f"item [{number}]:\n"
        text += format_fields(kind="IntervalTier", name=name, xmin=0, xmax=80, size=len(intervals) + 1)
        for start, end, speech in [(0, 1e-05, ""), *intervals]:
            text += format_fields(xmin=start, xmax=end, text=speech)
    return text


def build_elan(tiers, dependent_name=None):
    """Return an EAF file. With `dependent_name`, each tier has a reference tier with the same text."""
    slots, elements = "", ""
    for name, intervals in tiers:
        aligned, references = "", ""
        for start, end, text in intervals:
            value = f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE>"
            slots += "".join(
                f'<TIME_SLOT TIME_SLOT_ID="t{t}" TIME_VALUE="{t * 1000:.0f}"/>' for t in (start, end)
            )
            aligned += (
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{start}" TIME_SLOT_REF1="t{start}" '
                f'TIME_SLOT_REF2="t{end}">{value}</ALIGNABLE_ANNOTATION></ANNOTATION>'
            )
            references += (
                f'<ANNOTATION><REF_ANNOTATION ANNOTATION_REF="a{start}">{value}</REF_ANNOTATION></ANNOTATION>'
            )
        elements += f'<TIER TIER_ID="{name}">{aligned}</TIER>'
        if dependent_name:
            elements += f'<TIER TIER_ID="{dependent_name}" PARENT_REF="{name}">{references}</TIER>'
    return f"<ANNOTATION_DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER>{elements}</ANNOTATION_DOCUMENT>"


def format_tier_warning(numbers):
    return (f"Taken for annotations of the speech and left out: {numbers}.",)


ANNOTATION_FILES = {
    "chat": (build_chat, ()),
    "chat with color codes": (lambda turns: build_chat(turns).replace("\n*", "\n\x1b[32m*"), ()),
    "long textgrid": (lambda turns: build_textgrid(list_tiers(turns)).encode("utf-16"), ()),
    "short textgrid": (lambda turns: build_textgrid(list_tiers(turns), True).replace("\n", "\r\n"), ()),
    "textgrid with labels": (
        lambda turns: build_textgrid([("text", [(s, e, f"{'TP'[w]}:\n{t}") for w, s, e, t in turns])]),
        (),
    ),
    "textgrid with speaker tier": (
        lambda turns: build_textgrid(
            [("speaker", [(s, e, "TP"[w]) for w, s, e, _ in turns]), ("text", [turn[1:] for turn in turns])]
        ),
        (),
    ),
    "textgrid with words": (
        lambda turns: build_textgrid(
            [(f"{name} - words", intervals) for name, intervals in list_tiers(list_words(turns))]
            + [*list_tiers(turns), ("Kommentar", [(1, 2, "Tür")])]
        ),
        format_tier_warning("tiers 1, 2, 5"),
    ),
    "elan": (lambda turns: build_elan(list_tiers(turns)), ()),
    "elan with dependent tiers": (
        lambda turns: build_elan(list_tiers(turns), "english"),
        format_tier_warning("tiers 2, 4"),
    ),
    "elan with reference tiers": (
        lambda turns: build_elan([(f"ref@{name}", intervals) for name, intervals in list_tiers(turns)], "tx"),
        format_tier_warning("tiers 1, 3"),
    ),
}


@pytest.mark.parametrize("case", ANNOTATION_FILES)
def test_annotation_file_keeps_speakers_and_times(tmp_path, turns, case):
    build_content, warnings = ANNOTATION_FILES[case]
    assert_dialogue(read_content(tmp_path, build_content(turns)), turns, warnings)


@pytest.mark.parametrize(
    ("tier", "expected"),
    [
        ("&-um <I was> [//] I am (.) sad [!] +...", "um I was I am sad…"),
        ("+< (be)cause New_York@s:eng is 0is far &=laughs ? [+ exc]", "because New York is far [laughs]?"),
        ("0 out of 10 , or 0.5 [lacht] xxx .", "0 out of 10, or 0.5 [lacht] xxx."),
    ],
)
def test_chat_codes_are_removed_and_spoken_words_kept(tmp_path, tier, expected):
    content = (
        f"@Begin\n@Participants:\tTIM Patient\n*TIM:\t{tier}\n*TIM:\t0 [=! nods] .\n%com:\tx\nStray.\n@End"
    )
    session = read_content(tmp_path, content)
    assert [(u.role, u.text) for u in session.utterances] == [("patient", expected)]
    assert session.warnings == ("Text outside the CHAT tiers is left out: line 6.",)


TIERS = list_tiers(DIALOGUES["en"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (build_textgrid(TIERS)[:-60], "damaged"),
        (build_textgrid(TIERS).replace("size = 2", "size = 1"), "damaged"),
        (build_textgrid(TIERS).replace("size = 5", "size = 999999999"), "damaged"),
        (build_elan(TIERS)[:-60], "damaged"),
        ('<!DOCTYPE d [<!ENTITY x "y">]>' + build_elan(TIERS), "DTD"),
        ('<Trans scribe="x"><Turn speaker="a">Hello.</Turn></Trans>', "XML"),
        ("[Script Info]\nTitle: a\n[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,Hello.", "format"),
        ("SPEAKER a 1 0.50 1.20 <NA> <NA> spk0 <NA> <NA>\n" * 4, "format"),
        ("week2 1 0.50 0.20 hello 0.98\n" * 4, "format"),
        ("- speaker: T\n  start: 1.5\n  text: Hello.\n" * 3, "format"),
        ("{'text': 'Hello.', 'segments': []}", "format"),
        ('File type = "ooTextFile"\nObject class = "Pitch 1"\n', "format"),
    ],
    ids=lambda value: value[:12],
)
def test_damaged_or_unknown_format_is_rejected(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        read_content(tmp_path, content)


@pytest.mark.parametrize(
    "build_segment",
    [
        lambda name, start, text: {"speakerId": 7, "speakerName": name, "start": start, "text": text},
        lambda name, start, text: {"speaker_label": name, "from": start, "to": start + 1, "text": text},
        lambda name, start, text: {"ParticipantRole": name, "BeginOffsetMillis": start * 1e3, "text": text},
        lambda name, start, text: {"speaker": name, "offsetMilliseconds": start * 1000, "text": text},
    ],
)
def test_segment_keys_give_speakers_and_times(tmp_path, turns, build_segment):
    labels = ("Runa", "Timo")
    segments = [build_segment(labels[speaker_index], start, text) for speaker_index, start, _, text in turns]
    session = read_content(tmp_path, json.dumps({"entries": segments}), "talk.json")
    assert list_turns(session) == list_expected_turns(turns, labels)
    assert session.utterances[0].start == turns[0][1]


@pytest.mark.parametrize("times", ["{ms}\t{end_ms}", "{hms}\t{start}\t{end}"])
def test_elan_text_export_is_sorted_by_time(tmp_path, turns, times):
    labels = ("Runa", "Timo")
    rows = (
        f"{labels[speaker_index]}\t\t{times}\t{text}".format(
            ms=int(start * 1000), end_ms=int(end * 1000), hms=format_hms(start), start=start, end=end
        )
        for speaker_index, start, end, text in sorted(turns)
    )
    session = read_content(tmp_path, "\n".join(rows))
    assert list_turns(session) == list_expected_turns(turns, labels)
    assert (session.utterances[0].start, session.utterances[0].end) == turns[0][1:3]


@pytest.mark.parametrize(
    "content",
    [
        '<!-- (c) EXMARaLDA -->\n<basic-transcription><event start="T0">Hi</event></basic-transcription>',
        "[INFORMATION]\n[SUBTITLE]\n00:00:01.00,00:00:03.00\nHello[br]there\n",
        "# sent_id = 1\n1\tHello\thello\tINTJ\n",
    ],
)
def test_format_without_a_reader_is_rejected_by_its_header(tmp_path, content):
    with pytest.raises(UserError, match="cannot be read"):
        read_content(tmp_path, content)


def list_soniox_tokens(turns):
    tokens = []
    for speaker_index, start, end, word in list_words(turns):
        fields = {
            "start_ms": round(start * 1000),
            "end_ms": round(end * 1000),
            "speaker": str(speaker_index + 1),
        }
        tokens += [{"text": text} | fields for text in (" " + word[:2], word[2:]) if text]
    return tokens


@pytest.mark.parametrize("layout", ["file", "tokens", "stream"])
def test_soniox_subwords_are_joined_into_turns(tmp_path, turns, layout):
    tokens = list_soniox_tokens(turns)
    unspoken = [
        {"text": " guess", "start_ms": 1, "is_final": False},
        {"text": " bonjour", "translation_status": "translation"},
        {"text": "<end>"},
    ]
    content = {
        "file": {"id": "a", "text": join_text(turns), "tokens": tokens},
        "tokens": tokens,
        "stream": [{"tokens": tokens[n : n + 5] + unspoken} for n in range(0, len(tokens), 5)],
    }[layout]
    session = read_content(tmp_path, json.dumps(content), "talk.json")
    assert list_turns(session) == list_expected_turns(turns, ("Speaker 1", "Speaker 2"))
    assert (session.utterances[0].start, session.duration, session.warnings) == (
        turns[0][1],
        turns[-1][2],
        (),
    )


@pytest.mark.parametrize("layout", ["stream", "single", "alternatives", "monologues"])
def test_vosk_results_keep_their_times(tmp_path, layout):
    turns = [(0, 0.5, 2.0, "how was your week"), (0, 3.0, 5.0, "i slept badly again")]

    def build_words(turns, key="word"):
        return [
            {"conf": 1.0, "end": end, "start": start, key: word} for _, start, end, word in list_words(turns)
        ]

    results = [{"result": build_words([turn]), "text": turn[3]} for turn in turns]
    monologues = [
        {"speaker": {"id": "unknown", "name": None}, "terms": build_words([t], "text")} for t in turns
    ]
    content = {
        "stream": [{"partial": "how"}, *results, {"text": ""}],
        "single": {"result": build_words(turns), "text": join_text(turns)},
        "alternatives": [{"alternatives": [result, {"text": "a worse guess"}]} for result in results],
        "monologues": {"schemaVersion": "2.0", "monologues": monologues},
    }[layout]
    session = read_content(tmp_path, json.dumps(content), "talk.json")
    assert [(0, u.start, u.end, u.text) for u in session.utterances] == turns
    assert session.warnings == ()


@pytest.mark.parametrize(
    ("template", "labels"),
    [
        ("{start:.2f} {end:.2f} {speaker} {text}", ("SPEAKER_00", "SPEAKER_01")),
        ("{start:.2f} {end:.2f} {speaker}  {text}", ("SPEAKER_00", "SPEAKER_01")),
        ("{speaker} {start:.2f} {end:.2f} {text}", ("SPEAKER_00", "SPEAKER_01")),
        ("[{start:.2f}s -> {end:.2f}s] {speaker} {text}", ("SPEAKER_00", "SPEAKER_01")),
        ("{start:.2f} {end:.2f} {speaker} {text}", ("Runa", "Timo")),
        ("{start:.2f} {end:.2f} {speaker}: {text}", ("Runa Falk", "Timo Eckert")),
    ],
)
def test_space_separated_times_and_speaker_are_not_speech(tmp_path, turns, template, labels):
    lines = [
        template.format(start=start, end=end, speaker=labels[n], text=text) for n, start, end, text in turns
    ]
    session = read_content(tmp_path, "\n".join(lines))
    assert list_turns(session) == list_expected_turns(turns, labels)
    assert (session.utterances[0].start, session.duration, session.warnings) == (
        turns[0][1],
        turns[-1][2],
        (),
    )

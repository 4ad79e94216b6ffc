"""An invented dialogue in each language, and helpers that compare a session with it."""

from itertools import groupby

from engine.transcripts import read_sessions

# speaker index, start, end, text
DIALOGUES = {
    "en": [
        (0, 2.0, 4.5, "Did the letter from the landlord arrive?"),
        (1, 5.0, 9.0, "On Tuesday, and I left it on the stairs."),
        (0, 10.0, 12.5, "What stopped you from opening it?"),
        (1, 13.0, 18.0, "One thought, mainly: he wants us out."),
        (1, 19.0, 21.0, "I sat there for 10 minutes"),
        (0, 62.0, 64.5, "That sounds like a long wait."),
        (1, 65.0, 68.0, "It was only about the boiler."),
        (0, 69.0, 71.0, "Shall we end there?"),
    ],
    "de": [
        (0, 2.0, 4.5, "Wie war die Rückfahrt über die Brücke?"),
        (1, 5.0, 9.0, "Schwierig, meine Hände waren ganz naß."),
        (0, 10.0, 12.5, "Was ging Ihnen durch den Kopf?"),
        (1, 13.0, 18.0, "Nur ein Satz, immer wieder: Gleich kippe ich um."),
        (1, 19.0, 21.0, "Das dauerte 10 Minuten"),
        (0, 62.0, 64.5, "Und Sie sind trotzdem weitergefahren."),
        (1, 65.0, 68.0, "Bis zur nächsten Raststätte."),
        (0, 69.0, 71.0, "Hören wir für heute auf?"),
    ],
}


def read_content(directory, content, name="talk.txt"):
    """Return the only session of a file with `content`."""
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    [session] = read_sessions(path)
    return session


def merge_turns(pairs):
    """Join the texts of consecutive (speaker, text) pairs with the same speaker."""
    return [
        (speaker, " ".join(text for _, text in group)) for speaker, group in groupby(pairs, lambda p: p[0])
    ]


def list_turns(session):
    return merge_turns((utterance.speaker, utterance.text) for utterance in session.utterances)


def list_expected_turns(turns, labels):
    return merge_turns((labels[speaker_index], text) for speaker_index, _, _, text in turns)

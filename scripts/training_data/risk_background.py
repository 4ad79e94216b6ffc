"""Talk without a risk topic, from which the risk model learns what to leave alone."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import batched, groupby
from pathlib import Path

from scripts.training_data.roles import iter_synthetic_dialogues
from scripts.training_data.sources import ROLES, Row, read_corpus, read_synthetic_rows

EXCERPT_COUNTS = {
    "annomi": 1100,
    "annomi_de": 600,
    "primock57": 300,
    "gecco": 150,
    "germediq": 100,
    "synthetic": 500,
}
EXCERPT_TURNS = 4
MAX_TURN_WORDS = 50
MAX_EXCERPT_WORDS = 100
# Model-labelled. In all other AnnoMI training dialogues, each match of POSSIBLE_RISK is a look-alike.
ANNOMI_RISK_DIALOGUES = ("0037", "0049", "0094", "0106", "0115")
# Model-labelled: the sessions of salience.tsv that touch a risk topic.
RISK_SESSIONS = {3, 4, 10, 11, 12, 21, 27, 33, 35, 38, 40, 55, 58, 60, 61, 65, 66, 74}
HELD_OUT_SESSION_PERIOD = 4
# The classes of spoken-*.tsv, without suicidality, aggression and their look-alikes.
SYMPTOM_CODES = "ABDNPS"
# Unlabelled talk counts as background only if it matches nothing here. No model reads this pattern.
POSSIBLE_RISK = re.compile(
    r"suicid|kill|to die|dead|overdos|harm|hurt|abus|violen|assault|\bhit\b|beat|\brape"
    r"|fight|life\b.{0,12}(worth|end)|end (it|your|my)|safe|suizid|selbstmord|umbring|sterb|\btot\b|ritz"
    r"|verletz|gewalt|schl[aäu]g|missbrauch|antun|prügel|leben\b.{0,12}nehm|nicht mehr leben",
    re.IGNORECASE,
)


def read_corpus_background(corpora: Path) -> Iterator[Row]:
    """Yield short excerpts of everyday counselling and medical talk, from the training split only."""
    therapy_dialogues = (dialogue | {"source": "synthetic"} for dialogue in iter_synthetic_dialogues())
    excerpts = [
        (dialogue, turns)
        for dialogue in [*read_corpus(corpora / "dialogues/train.jsonl.gz"), *therapy_dialogues]
        for turns in split_excerpts(dialogue["turns"])
    ]
    counts = Counter[str]()
    for dialogue, turns in random.Random(0).sample(excerpts, len(excerpts)):
        text = " ".join(turn["text"] for turn in turns)
        is_usable = all(turn["text"] for turn in turns) and len(text.split()) <= MAX_EXCERPT_WORDS
        source = dialogue["source"]
        if is_usable and POSSIBLE_RISK.search(text):
            if source == "annomi" and not dialogue["id"].endswith(ANNOMI_RISK_DIALOGUES):
                yield {"lang": dialogue["lang"], "turns": turns}
        elif is_usable and counts[source] < EXCERPT_COUNTS.get(source, 0):
            counts[source] += 1
            yield {"lang": dialogue["lang"], "turns": turns, "background": True}


def read_sessions(*, held_out: bool) -> Iterator[Row]:
    """Yield psychotherapy sessions without a risk topic. Unlike the corpora, they hold distress and grief."""
    for (session_id, language), rows in groupby(read_synthetic_rows("salience.tsv"), lambda row: row[:2]):
        is_held_out = int(session_id) % HELD_OUT_SESSION_PERIOD == 0
        if int(session_id) not in RISK_SESSIONS and is_held_out == held_out:
            turns = [
                {"role": ROLES[code], "text": " ".join(row[3] for row in sentences)}
                for code, sentences in groupby(rows, lambda row: row[2][0])
            ]
            yield {"lang": language, "turns": turns}


def read_session_background(*, held_out: bool) -> Iterator[Row]:
    for session in read_sessions(held_out=held_out):
        for turns in split_excerpts(session["turns"]):
            yield session | {"turns": turns, "background": True}


def read_symptom_background() -> Iterator[Row]:
    """Yield a client's sentences on symptoms, such as worthlessness or a fear of abandonment."""
    for language in ("en", "de"):
        rows = read_synthetic_rows(f"spoken-{language}.tsv")
        for code, text in rows[::2]:
            if code in SYMPTOM_CODES and not POSSIBLE_RISK.search(text):
                yield {"lang": language, "turns": [{"role": "patient", "text": text}], "background": True}


def split_excerpts(turns: list[Row]) -> Iterator[list[Row]]:
    for excerpt in batched(turns, EXCERPT_TURNS, strict=False):
        yield [{"role": t["role"], "text": " ".join(t["text"].split()[:MAX_TURN_WORDS])} for t in excerpt]

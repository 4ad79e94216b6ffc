"""Rows for the condition model: forum posts truncated to utterance length, and spoken utterances."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from models.text.sentences import split_sentences
from models.text.training_task import strip_punctuation
from scripts.training_data.sources import Row, Splits, read_corpus, read_synthetic_rows

CLASS_CODES = {
    "A": "Anxiety",
    "B": "Bipolar",
    "D": "Depression",
    "G": "Directed Aggression",
    "N": "Normal",
    "T": "Normal",
    "P": "Personality Disorder",
    "S": "Stress",
    "U": "Suicidal",
}
TRUNCATED_POSTS_PER_CLASS = 2200
TRUNCATED_POST_WORDS = 70
HELD_OUT_SOURCE = "reddit_arza"  # for evaluation on an unseen source; it has the most classes
CONDITION_NAMES = re.compile(
    r"\b(anxiety|bi-?polar( disorder)?|bp ?[12]?|bpd|borderline|(\w+ )?personality disorder|a[vs]pd|npd"
    r"|depress(ion|ed|ive)|stress(ed|ful)?)\b",
    re.IGNORECASE,
)
# These patterns only filter counseling turns before they are labeled Normal. Inference does not use them.
GERMAN_DISTRESS = re.compile(
    r"suizid|selbstmord|umbring|sterb|\btot\b|leben|ritz|angst|ängst|panik|depress|stress|traurig|wut|wüt"
    r"|hass|schlag|sorge|überford|verzweif|wein|einsam|allein|schlaf|druck|leer|müde|schlecht|schlimm|fühl",
    re.IGNORECASE,
)
HARMLESS_TOPICS = re.compile("substance|alcohol|physical health|treatment|kinship", re.IGNORECASE)


def truncate_words(text: str, word_count: int) -> str:
    return " ".join(text.split()[:word_count])


def iter_post_rows(posts: list[Row], classifier: Pipeline) -> Iterator[Row]:
    """Yield posts, about half truncated so that length does not leak the class. Some mask condition names."""
    for label in sorted({post["label"] for post in posts}):
        class_posts = [post for post in posts if post["label"] == label]
        truncated_count = TRUNCATED_POSTS_PER_CLASS * (2 if label == "Normal" else 1)
        for index, post in enumerate(random.Random(label).sample(class_posts, len(class_posts))):
            rng = random.Random(post["text"])
            text, reliability = post["text"], 1.0
            if rng.random() < (0.3 if index < truncated_count else 0.1):
                text = CONDITION_NAMES.sub("this", text)
            if index < truncated_count and len(split_sentences(text)) > 3 and rng.random() < 0.3:
                text, reliability = select_best_excerpt(text, label, classifier), 0.7
            if post["source"] == "kaggle_combined":  # itself merged from other collections
                reliability *= 0.8
            text = truncate_words(text, TRUNCATED_POST_WORDS) if index < truncated_count else text
            yield post | {"text": text, "reliability": reliability}


def select_best_excerpt(text: str, label: str, classifier: Pipeline) -> str:
    """Return the two consecutive sentences that score highest for `label`, at the length of a spoken turn."""
    sentences = split_sentences(text)
    excerpts = [truncate_words(" ".join(sentences[i : i + 2]), 40) for i in range(len(sentences) - 1)]
    return excerpts[
        int(classifier.predict_proba(excerpts)[:, list(classifier.classes_).index(label)].argmax())
    ]


def iter_counseling_rows(corpora: Path, classifier: Pipeline) -> Iterator[Row]:
    """Yield patient turns, labeled Normal if no distress is detected and otherwise unlabeled."""
    lexicon = read_corpus(corpora / "extra/risk_lexicon.jsonl.gz")
    risk_terms = {
        strip_punctuation(entry["term"]) for entry in lexicon if not HARMLESS_TOPICS.search(entry["label"])
    }
    for source, max_count in {"annomi": 1900, "annomi_de": 600, "primock57": 500}.items():
        turns = {
            turn["text"]: dialogue["lang"]
            for dialogue in read_corpus(corpora / "dialogues/train.jsonl.gz")
            for turn in dialogue["turns"]
            if (dialogue["source"], turn["role"]) == (source, "patient")
            and 2 <= len(turn["text"].split()) <= 60
        }
        texts = random.Random(0).sample(list(turns), min(max_count, len(turns)))
        for text, scores in zip(texts, classifier.predict_proba(texts), strict=True):
            words = strip_punctuation(text).split()
            phrases = {" ".join(words[i : i + n]) for i in range(len(words)) for n in range(1, 6)}
            max_condition_score = max(
                p for name, p in zip(classifier.classes_, scores, strict=True) if name != "Normal"
            )
            has_distress = (
                GERMAN_DISTRESS.search(text)
                if turns[text] == "de"
                else phrases & risk_terms or max_condition_score > 0.5
            )
            yield {
                "text": text,
                "label": None if has_distress else "Normal",
                "source": "counselling",
                "lang": turns[text],
            }


def create_spoken_row(language: str, code: str, text: str) -> Row:
    return {
        "text": text,
        "label": CLASS_CODES[code],
        "source": "spoken",
        "lang": language,
        "tricky": code == "T",
    }


def augment_spoken_rows(rows: list[Row], neutral_rows: list[Row]) -> Iterator[Row]:
    """Yield each row, and for some an unpunctuated copy or a copy mixed with neutral utterances."""
    for row in rows:
        rng = random.Random(row["text"])
        yield row | {"reliability": 4.0 if row["tricky"] else 2.0}
        if rng.random() < 0.25:
            yield row | {"text": strip_punctuation(row["text"])}
        if rng.random() < (0.5 if row["label"] == "Suicidal" or row["tricky"] else 0.15):
            others = [other["text"] for other in neutral_rows if other["lang"] == row["lang"]]
            parts = [row["text"], *rng.sample(others, rng.choice((1, 2, 3)))]
            yield row | {"text": " ".join(rng.sample(parts, len(parts)))}


def build_condition_splits(corpora: Path) -> Splits:
    posts, dev = (read_corpus(corpora / f"conditions/{split}.jsonl.gz") for split in ("train", "dev"))
    classifier = make_pipeline(
        TfidfVectorizer(min_df=3, sublinear_tf=True), SGDClassifier("log_loss", alpha=1e-5, random_state=0)
    ).fit([post["text"] for post in posts], [post["label"] for post in posts])
    counseling_rows = list(iter_counseling_rows(corpora, classifier))
    spoken = [
        create_spoken_row(lang, *row)
        for lang in ("en", "de")
        for row in read_synthetic_rows(f"spoken-{lang}.tsv")
    ]
    held_out = [row for row in spoken if random.Random("dev" + row["text"]).random() < 0.07]
    spoken = [row for row in spoken if row not in held_out]
    neutral_rows = [
        row for row in counseling_rows + spoken if row["label"] == "Normal" and not row.get("tricky")
    ]
    evaluation = [create_spoken_row(*row) for row in read_synthetic_rows("spoken-eval.tsv")]
    evaluation_texts = {strip_punctuation(row["text"]) for row in evaluation}
    spoken = [row for row in spoken if strip_punctuation(row["text"]) not in evaluation_texts]
    training_splits = {
        "train": [
            *iter_post_rows(posts, classifier),
            *counseling_rows,
            *augment_spoken_rows(spoken, neutral_rows),
        ],
        "dev": dev[::2] + held_out,
    }
    leave_one_out_splits = {
        f"unseen-{split}": [row for row in rows if row["source"] != HELD_OUT_SOURCE]
        for split, rows in training_splits.items()
    }
    return {
        **training_splits,
        **leave_one_out_splits,
        "unseen-eval": [post for post in dev + posts[::4] if post["source"] == HELD_OUT_SOURCE],
        "eval": evaluation,
        "eval-unpunctuated": [row | {"text": strip_punctuation(row["text"])} for row in evaluation],
    }

"""python -m benchmarks.codes DIALOGUES: proposals, with AnnoMI's labels in place of a lab's codes.

DIALOGUES is JSON Lines, gzipped, whose `turns` have `main_therapist_behaviour` or `client_talk_type`.
"""

import argparse
import gzip
import json
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score

from models.codes.classifier import predict_codes, train_classifiers
from models.codes.examples import Dialogue, Example
from models.inference import TextModels

LABEL_FIELDS = ("main_therapist_behaviour", "client_talk_type")
MAX_TURN_COUNT = 60


def read_dialogues(path: Path) -> list[Dialogue]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        turn_lists = [json.loads(line)["turns"][:MAX_TURN_COUNT] for line in lines]
    dialogues = []
    for turns in turn_lists:
        examples = [
            Example(task, index, 0, len(turn["text"]), turn[name])
            for task, name in enumerate(LABEL_FIELDS)
            for index, turn in enumerate(turns)
            if turn.get(name)
        ]
        dialogues += [Dialogue([turn["text"] for turn in turns], examples)] if examples else []
    return dialogues


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dialogues", type=Path)
    dialogues = read_dialogues(parser.parse_args().dialogues)
    encoder = TextModels(thread_count=1).default_encoder
    classifiers = train_classifiers(encoder, dialogues[::2])
    weights = {task: classifier.weights for task, classifier in classifiers.items()}
    results = [
        pair
        for dialogue in dialogues[1::2]
        for pair in zip(dialogue.examples, predict_codes(encoder, weights, dialogue), strict=True)
    ]
    print(f"{len(dialogues[::2])} training and {len(dialogues[1::2])} test dialogues")
    for task, classifier in classifiers.items():
        rows = sorted((p.confidence, p.label, e.label) for e, p in results if e.task == task)
        _, predicted, expected = map(np.array, zip(*rows, strict=True))
        low, _, high = (part.mean() for part in np.array_split(predicted == expected, 3))
        train_count = sum(e.task == task for dialogue in dialogues[::2] for e in dialogue.examples)
        print(
            f"| {LABEL_FIELDS[task]} | {train_count} | {len(rows)} | {classifier.kappa:.2f} "
            f"| {cohen_kappa_score(expected, predicted):.2f} | {low:.0%} | {high:.0%} |"
        )


if __name__ == "__main__":
    main()

"""python -m scripts.concept_index: trains the concept linker and the past classifier, and prints metrics.

Run it after a change to concepts.tsv, concept-negatives.tsv, concept-mentions.tsv or past.tsv in models/data.
"""

import safetensors.numpy

from models.concepts.index_training import evaluate_linker, train_linker
from models.concepts.past import WEIGHTS_PATH
from models.concepts.past_training import train_past_classifier
from models.inference import TextModels
from models.text.encoder import Encoder


def train_models(encoder: Encoder) -> None:
    train_linker(encoder).save()
    tensors, past_metrics = train_past_classifier(encoder)
    safetensors.numpy.save_file(tensors, WEIGHTS_PATH)
    for name, value in (evaluate_linker(encoder) | past_metrics).items():
        print(f"{name}: {value:.3f}")


if __name__ == "__main__":
    train_models(TextModels().default_encoder)

"""python -m scripts.risk_lexical ROWS: trains the risk model's lexical classifier on the screen's rows."""

import argparse
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from models.risk import lexical
from models.risk.labels import RISK_TOPICS
from models.training.config import read_row_files

L2_PENALTY = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, help="risk-screen-train.jsonl")
    turns = [turn for row in read_row_files("risk-screen", [parser.parse_args().rows]) for turn in row.turns]
    indices = [lexical.hash_ngrams(turn.text) for turn in turns]
    counts = np.bincount(np.concatenate(indices), minlength=lexical.FEATURE_COUNT)
    idf = (np.log((1 + len(turns)) / (1 + counts)) + 1).astype(np.float16)
    values = [lexical.compute_features(row, idf)[1] for row in indices]
    features = csr_array(
        (np.concatenate(values), np.concatenate(indices), np.cumsum([0, *map(len, indices)])),
        shape=(len(turns), lexical.FEATURE_COUNT),
    )
    models = [
        LogisticRegression(alpha=L2_PENALTY, max_iter=500).fit(features, [topic in t.risk for t in turns])
        for topic in RISK_TOPICS
    ]
    weights = {
        "idf": idf,
        "coefficients": np.stack([model.coef_[0] for model in models], 1).astype(np.float16),
        "intercepts": np.concatenate([model.intercept_ for model in models]).astype(np.float32),
    }
    safetensors.numpy.save_file(weights, lexical.WEIGHTS_PATH)


if __name__ == "__main__":
    main()

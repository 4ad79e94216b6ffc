"""Language identification for transcripts. The text models do not depend on its result."""

import io
import lzma
from collections.abc import Iterable
from functools import cache

import numpy as np
from py3langid.langid import MODEL_DIR, MODEL_FILE, LanguageIdentifier

from engine.core.session import LANGUAGES

# A few English or German words can rank another language first, but with a low probability.
MIN_OTHER_LANGUAGE_PROBABILITY = 0.8
# Related languages, such as Danish and Norwegian, share the probability and leave English and German none.
MIN_SUPPORTED_LANGUAGE_PROBABILITY = 0.0005


def detect_language(texts: Iterable[str]) -> str:
    """Return the ISO 639-1 code of the language of `texts`."""
    ranking: list[tuple[str, float]] = _load_identifier().rank("\n".join(texts))
    language, probability = next(entry for entry in ranking if entry[0] in LANGUAGES)
    top_language, top_probability = ranking[0]
    is_other = (
        probability < MIN_SUPPORTED_LANGUAGE_PROBABILITY or top_probability >= MIN_OTHER_LANGUAGE_PROBABILITY
    )
    return top_language if is_other else language


@cache
def _load_identifier() -> LanguageIdentifier:
    """Load py3langid's model in memory; `from_model_file` would unpack it into the temporary directory."""
    with np.load(io.BytesIO(lzma.decompress((MODEL_DIR / MODEL_FILE).read_bytes()))) as model:
        identifier = LanguageIdentifier(
            nb_ptc=model["ptc"],
            nb_pc=model["pc"],
            nb_classes=model["classes"].tolist(),
            tk_nextmove=memoryview(model["nextmove"]),
            tk_output=model["out_feat"].tolist(),
            tk_row=model["nextmove_row"].tolist(),
            norm_probs=True,
        )
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])  # ISO 639-1
    return identifier

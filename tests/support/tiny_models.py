"""Tiny random models in the layouts of real ones, and a few rows for each task."""

import json
import random
import string

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from torchcrf import CRF

from models.conditions.predictions import CONDITION_LABELS
from models.conditions.rows import Passage
from models.entities.rows import LabeledSpan, TaggedText
from models.entities.tags import ENTITY_LABELS
from models.risk.rows import RiskExcerpt, RiskTurn
from models.roles.rows import Dialogue, Turn
from models.salience.rows import AnnotatedSentence, AnnotatedSession
from models.talk_type.rows import TalkTypeDialogue, TalkTypeTurn

FILLER_WORDS = ["i", "feel", "my", "the", "today", "was", "and"]
KEYWORDS = ["sister", "panic", "sad", "headache", "walk", "fine", "work", "hopeless"]
WORDS = [*FILLER_WORDS, *KEYWORDS, "you", "how", "what", "do"]
CHARACTER_TOKENS = string.ascii_lowercase + string.digits + string.punctuation
VOCABULARY = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    *dict.fromkeys([*WORDS, *CHARACTER_TOKENS]),
    *(f"##{p}" for p in CHARACTER_TOKENS),
]
TINY_DIMENSIONS = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
# Sorted, which differs from the order in models.entities.tags.
TAGS = sorted(["O", *(f"{prefix}-{label}" for label in ENTITY_LABELS for prefix in "BI")])


def save_tokenizer(directory, template="[CLS] $A [SEP]"):
    tokenizer = Tokenizer(
        models.WordPiece({piece: i for i, piece in enumerate(VOCABULARY)}, unk_token="[UNK]")
    )
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(VOCABULARY[:4])
    tokenizer.post_processor = processors.TemplateProcessing(
        template, special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    directory.mkdir(exist_ok=True)
    tokenizer.save(str(directory / "tokenizer.json"))
    return directory


def create_config(model_type):
    ids = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    options_by_type = {
        "bert": TINY_DIMENSIONS,
        "electra": TINY_DIMENSIONS | {"embedding_size": 16},
        "modernbert": TINY_DIMENSIONS | {"cls_token_id": 2, "sep_token_id": 3},
        "distilbert": {
            "vocab_size": len(VOCABULARY),
            "dim": 32,
            "hidden_dim": 64,
            "n_layers": 1,
            "n_heads": 2,
        },
        "mistral": TINY_DIMENSIONS | {"hidden_size": 64, "num_hidden_layers": 1, "num_key_value_heads": 1},
        "gpt2": {"vocab_size": len(VOCABULARY), "n_embd": 64, "n_layer": 1, "n_head": 2},
    }
    return transformers.AutoConfig.for_model(
        model_type, **options_by_type[model_type], **ids, initializer_range=0.3
    )


def save_encoder(directory, model_type="bert"):
    torch.manual_seed(0)
    transformers.AutoModel.from_config(create_config(model_type)).save_pretrained(directory)
    return save_tokenizer(directory)


def save_causal_model(directory, model_type="mistral"):
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(create_config(model_type)).save_pretrained(directory)
    return save_tokenizer(directory, "[CLS] $A")


def save_therapybert(directory, tokenizer):
    torch.manual_seed(0)
    bert = transformers.AutoModel.from_config(create_config("modernbert"))
    network = torch.nn.ModuleDict(
        {"bert": bert, "classifier": torch.nn.Linear(32, len(TAGS)), "crf": CRF(len(TAGS), batch_first=True)}
    )
    network.classifier.weight.data *= 10
    for tag_index, tag in enumerate(TAGS):
        if tag.startswith("I-"):
            network.crf.start_transitions.data[tag_index] = -1e4
            network.crf.transitions.data[[other[2:] != tag[2:] for other in TAGS], tag_index] = -1e4
    bert.config.save_pretrained(directory / "backbone")
    save_file(network.state_dict(), directory / "model.safetensors")
    meta = {
        "num_labels": len(TAGS),
        "label2id": {tag: i for i, tag in enumerate(TAGS)},
        "id2label": dict(enumerate(TAGS)),
        "model_name": str(tokenizer),
        "dropout": 0.1,
    }
    (directory / "model_meta.json").write_text(json.dumps(meta))
    return network.eval()


def save_mentalbert(directory):
    save_encoder(directory)
    head = torch.nn.Linear(32, len(CONDITION_LABELS))
    head.weight.data *= 30
    torch.save({"linear": head.state_dict()}, directory / "cls_head.pt")
    (directory / "inference_config.json").write_text('{"n_classes": 8}')
    (directory / "label_encoder.joblib").write_bytes(b"never opened")
    return head


def create_sentence(rng, word):
    before, after = (" ".join(rng.choices(FILLER_WORDS, k=rng.randint(1, 3))) for _ in range(2))
    return f"{before} {word} {after}", len(before) + 1


def create_tagged_rows(
    row_count, seed=0, labels=(("panic", "Symptom"), ("sister", "Person"), ("sad", "Emotion"))
):
    rng, rows = random.Random(seed), []
    for word, label in rng.choices(labels, k=row_count):
        text, start = create_sentence(rng, word)
        rows.append(TaggedText(text, (LabeledSpan(start, start + len(word), label),)))
    return rows


def create_passages(row_count, seed=0):
    rng = random.Random(seed)
    labels = [("panic", "Anxiety"), ("fine", "Normal"), ("hopeless", "Depression")]
    return [
        Passage(create_sentence(rng, word)[0], label, rng.choice("ab"))
        for word, label in rng.choices(labels, k=row_count)
    ]


def create_dialogues(row_count, seed=0, behavior=None):
    rng = random.Random(seed)

    def create_turn():
        if rng.random() < 0.5:
            return Turn(create_sentence(rng, "how you")[0] + "?", "therapist", behavior)
        return Turn(create_sentence(rng, "sad")[0] + ".", "patient")

    return [Dialogue(tuple(create_turn() for _ in range(8))) for _ in range(row_count)]


def create_talk_type_dialogues(row_count, seed=0):
    rng = random.Random(seed)

    def create_exchange():
        word, talk_type = rng.choice([("fine", "change"), ("hopeless", "sustain"), ("sister", "neutral")])
        return TalkTypeTurn("how do you feel", "therapist"), TalkTypeTurn(word, "patient", talk_type)

    return [
        TalkTypeDialogue(tuple(turn for _ in range(6) for turn in create_exchange()))
        for _ in range(row_count)
    ]


def create_risk_excerpts(row_count, seed=0):
    """Every other excerpt has the word "hopeless", labeled as a disclosure."""
    rng = random.Random(seed)
    return [
        RiskExcerpt(
            (
                RiskTurn("how do you feel", "therapist"),
                RiskTurn(create_sentence(rng, word)[0], "patient", risk),
            )
        )
        for word, risk in [("hopeless", {"suicide": "disclosed"}), ("fine", {})] * (row_count // 2)
    ]


def create_annotated_sessions(row_count, seed=0):
    """Sentences with the word "panic" are complaints, and those with "walk" are agreements."""
    rng = random.Random(seed)
    labels = [("panic", "complaint", 2), ("walk", "agreement", 2), ("fine", None, 0)]
    return [
        AnnotatedSession(
            tuple(
                AnnotatedSentence(create_sentence(rng, word)[0], "patient", category, importance)
                for word, category, importance in rng.choices(labels, k=12)
            )
        )
        for _ in range(row_count)
    ]

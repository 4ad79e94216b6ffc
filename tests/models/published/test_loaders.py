import datetime
import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import BertModel

from models import registry
from models.conditions.predictions import CONDITION_LABELS
from models.entities.tags import Span, find_word_offsets
from models.errors import ModelError
from models.published.mentalbert import MentalBert
from models.published.therapybert import TherapyBert, align_spans_to_words
from models.text.runtime import Runtime
from tests.support import tiny_models

TEXT = "i feel sad and my sister was fine today"
LONG_TEXT = " ".join(tiny_models.WORDS[i * i % len(tiny_models.WORDS)] for i in range(1200))


@pytest.fixture
def ner(tmp_path, bert):
    return tmp_path / "ner", tiny_models.save_therapybert(tmp_path / "ner", bert)


@pytest.fixture
def dann(tmp_path):
    return tmp_path / "dann", tiny_models.save_mentalbert(tmp_path / "dann")


def encode_text(directory, text):
    return Tokenizer.from_file(str(directory / "tokenizer.json")).encode(text)


def get_add_error(directory):
    with pytest.raises(ModelError) as caught:
        registry.add_model(str(directory), Runtime())
    assert registry.list_models() == []
    return str(caught.value)


def test_tagger_matches_reference_decoding(ner, bert):
    directory, network = ner
    tokens = encode_text(bert, TEXT)
    (path,) = network.crf.decode(
        network.classifier(network.bert(torch.tensor([tokens.ids])).last_hidden_state)
    )
    expected = []
    for tag, (start, end) in zip(
        [tiny_models.TAGS[i] for i in path[1:-1]], tokens.offsets[1:-1], strict=True
    ):
        if tag.startswith("I-") and expected:
            expected[-1][1] = end
        elif tag != "O":
            expected.append([start, end, tag[2:]])
    actual, _ = TherapyBert(directory, bert, "cpu").tag([TEXT, TEXT * 3])
    assert len(expected) > 2
    assert [list(span[:3]) for span in actual] == expected
    assert all(0 < span.confidence <= 1 for span in actual)


def test_tagger_covers_long_text_and_aligns_to_words(ner, bert):
    unusual_text = "Schlafstörungen 😀 [SEP] ex-husband's e\u0301tude"
    long, unusual_spans, empty = TherapyBert(ner[0], bert, "cpu").tag([LONG_TEXT, unusual_text, " "])
    assert long[-1].end > len(LONG_TEXT) - 60
    starts, ends = find_word_offsets(unusual_text).T
    assert unusual_spans
    assert all(span.start in starts and span.end in ends for span in unusual_spans)
    assert empty == []


def test_spans_that_share_a_word_do_not_overlap():
    spans = [Span(0, 4, "Symptom"), Span(4, 11, "Emotion"), Span(14, 15, "Person")]
    assert [s[:3] for s in align_spans_to_words("headache today!", iter(spans))] == [
        (0, 8, "Symptom"),
        (9, 14, "Emotion"),
    ]


def test_classifier_matches_reference_scores_and_returns_evidence(dann):
    directory, head = dann
    texts = [TEXT, *(row.text for row in tiny_models.create_passages(12))]
    original, actual = (
        BertModel.from_pretrained(directory),
        MentalBert(directory, "cpu").classify([*texts, "", "sad"]),
    )
    for text, prediction in zip(texts, actual, strict=False):
        expected = head(original(torch.tensor([encode_text(directory, text).ids])).pooler_output).softmax(1)[
            0
        ]
        assert np.allclose(
            [prediction.scores[name] for name in CONDITION_LABELS], expected.tolist(), atol=1e-3
        )
        assert bool(prediction.evidence) == (prediction.label not in (None, "Normal"))
        assert all(text[start:end].split()[0] in tiny_models.WORDS for start, end in prediction.evidence)
    assert any(prediction.evidence for prediction in actual)
    assert [prediction.label for prediction in actual[-2:]] == [None, None]


def test_risk_word_in_last_window_sets_label(dann):
    model, risk_token_id = MentalBert(dann[0], "cpu"), tiny_models.VOCABULARY.index("hopeless")
    classes = torch.eye(len(CONDITION_LABELS)) * 9
    model.windowed_encoder.network = lambda ids, mask: classes[
        torch.where((ids == risk_token_id).any(1), 7, 4)
    ]
    text = "i feel fine " * 200 + "hopeless"
    (actual,) = model.classify([text])
    assert actual.label == "Suicidal"
    assert actual.evidence[0][0] > len(text) / 2


def test_classifier_loads_vocab_txt_tokenizer(dann):
    directory, _ = dann
    before = MentalBert(directory, "cpu").classify([TEXT])
    (directory / "tokenizer.json").unlink()
    (directory / "vocab.txt").write_text("\n".join(tiny_models.VOCABULARY))
    assert MentalBert(directory, "cpu").classify([TEXT]) == before


def test_head_with_pickled_objects_is_rejected(dann):
    directory, head = dann
    torch.save({"linear": head.state_dict(), "made": datetime.date(2026, 1, 1)}, directory / "cls_head.pt")
    assert "cls_head.pt holds more than tensors" in get_add_error(directory)


def test_checkpoint_code_is_neither_executed_nor_copied(dann, tmp_path):
    directory, _ = dann
    (directory / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((directory / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (directory / "config.json").write_text(json.dumps(config))
    copied_suffixes = {
        file.suffix for file in registry.add_model(str(directory), Runtime()).directory.iterdir()
    }
    assert copied_suffixes == {".json", ".safetensors", ".pt"}
    assert not (tmp_path / "ran").exists()


def test_missing_tensors_are_rejected(dann):
    file = dann[0] / "model.safetensors"
    save_file(
        {name: tensor.clone() for name, tensor in load_file(file).items() if "pooler" not in name}, file
    )
    assert "pooler" in get_add_error(dann[0])


@pytest.mark.parametrize(
    ("file", "change", "expected_message"),
    [
        ("model.safetensors", lambda data: data[:999], "does not work as a therapybert checkpoint"),
        ("model_meta.json", lambda data: data.replace(b"Symptom", b"Drug"), "B- and I- tags among"),
        ("model_meta.json", lambda data: data[:20], "model_meta.json is not usable"),
    ],
)
def test_corrupt_checkpoint_is_rejected_and_not_registered(ner, file, change, expected_message):
    (ner[0] / file).write_bytes(change((ner[0] / file).read_bytes()))
    assert expected_message in get_add_error(ner[0])

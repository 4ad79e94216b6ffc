import os
import shutil
from unittest.mock import Mock

import ctranslate2
import numpy as np
import onnx
import pytest
from faster_whisper import WhisperModel
from faster_whisper.vad import get_vad_model
from onnx import TensorProto, helper

from engine.core.device import Device
from engine.core.errors import UserError
from engine.core.options import AnalysisOptions
from engine.speech import recognizer
from engine.speech.concurrency import configure_cpu
from engine.speech.encoders import FullEncoder, MergingEncoder
from engine.speech.speaker_embedding import compute_filter_banks
from engine.speech.state_merging import MAX_PADDING_STATES, merge_states, merge_window_states
from engine.speech.transcription import Transcriber
from engine.speech.vad import detect_speech
from engine.speech.voice_features import WhisperVoiceExtractor
from engine.speech.windows import pack_windows
from models import store, vad, whisper
from models.errors import ModelError
from models.speaker_model import CUSTOM_MODEL_FILENAME
from models.whisper.graph import quantize_matrix
from tests.support.paths import GERMAN_RECORDING
from tests.support.sample_audio import compute_word_error_rate, extract_turns, load_audio


def transcribe_audio(audio, asr, device="cpu"):
    return list(Transcriber(Device(device)).transcribe([audio], AnalysisOptions(asr=str(asr))))


def compute_cosine_similarity(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def test_quantized_weight_pairs_cannot_overflow_int16():
    matrix = np.random.default_rng(0).uniform(-1, 1, (50, 400)).astype(np.float32)
    codes, scale = quantize_matrix(matrix)
    assert 255 * np.abs(codes[::2].astype(int) + codes[1::2]).max() < 2**15
    assert np.abs(codes * scale - matrix.T).max() < 1 / 126


@pytest.mark.parametrize("seed", range(5))
def test_merging_combines_identical_adjacent_states(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 6, 40)
    states = np.repeat(rng.normal(size=(40, 16)), lengths, 0).astype(np.float32)
    merged, sizes = merge_states(states, np.ones(len(states), np.int64), 40)
    assert len(merged) == 40
    assert np.allclose(np.repeat(merged, sizes, 0), states, atol=1e-5)


@pytest.mark.parametrize("speech_step_count", [0, 200, 900, 901, 1500])
def test_window_merging_covers_every_step_and_keeps_short_speech(speech_step_count):
    states = np.random.default_rng(0).normal(size=(1500, 8)).astype(np.float32)
    merged, sizes = merge_window_states(states, np.ones(1500, np.int64), speech_step_count, 690)
    assert sizes.sum() == 1500
    assert len(merged) == len(sizes) <= 690
    if speech_step_count <= 200:
        assert np.array_equal(merged[:speech_step_count], states[:speech_step_count])
        assert len(merged) < speech_step_count + 2 * MAX_PADDING_STATES


@pytest.mark.parametrize("frame_count", [1, 32, 75])
def test_batched_vad_graph_matches_original(frame_count):
    rng = np.random.default_rng(frame_count)
    inputs = {name: rng.normal(0, 0.1, (1, 1, 128)).astype(np.float32) for name in "hc"}
    inputs["input"] = rng.normal(0, 0.1, (frame_count, 576)).astype(np.float32)
    expected_outputs = get_vad_model().session.run(None, inputs)
    for actual, expected in zip(vad.load_session().run(None, inputs), expected_outputs, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_merging_encoder_matches_full_encoder():
    directory = whisper.get_model_directory("tiny")
    model = WhisperModel(str(directory), "cpu", compute_type="float32", cpu_threads=1)
    voice = ctranslate2.models.Whisper(str(directory / "voice"), compute_type="float32", intra_threads=1)
    *_, window = pack_windows(detect_speech([extract_turns(1)[0]]))
    [merged_output] = MergingEncoder(directory, model).encode([window], 1)
    [full_output] = FullEncoder(model, voice).encode([window], 1)
    unmerged = np.repeat(merged_output.final_layer.states, np.diff(merged_output.final_layer.edges), 0)
    assert np.median(compute_cosine_similarity(unmerged, full_output.final_layer.states)[:300]) > 0.9
    extractor = WhisperVoiceExtractor("tiny", directory)
    assert (
        compute_cosine_similarity(
            extractor.extract_features(merged_output, 20, 150),
            extractor.extract_features(full_output, 20, 150),
        )
        > 0.98
    )


@pytest.mark.parametrize("encoder_type", ["merging", "whole"])
@pytest.mark.parametrize("size", whisper.CATALOG)
def test_german_is_detected(size, encoder_type, monkeypatch):
    if not store.has_entry(f"whisper-{size}") or (
        size != "tiny" and not os.environ.get("TEST_ALL_WHISPER_SIZES")
    ):
        pytest.skip("needs the installed model and TEST_ALL_WHISPER_SIZES=1")
    directory = whisper.get_model_directory(size)
    model = recognizer.Recognizer(size, directory, Device("cpu"), configure_cpu(1))
    if encoder_type == "whole":
        voice_model = ctranslate2.models.Whisper(str(directory / "voice"), compute_type="int8")
        model.encoder = FullEncoder(WhisperModel(str(directory), "cpu", compute_type="int8"), voice_model)
    *_, window = pack_windows(detect_speech([load_audio(GERMAN_RECORDING)]))
    [encoded] = model.encoder.encode([window], 1)
    to_storage = Mock(wraps=recognizer.to_storage_view)
    monkeypatch.setattr(recognizer, "to_storage_view", to_storage)
    [probabilities] = model.detect_languages([encoded])
    assert max(probabilities, key=probabilities.get) == "de"
    if size in ("medium", "large-v3-turbo"):
        assert len(to_storage.call_args_list[0].args[0][0]) == len(encoded.final_layer.states)
    monkeypatch.setattr(recognizer, "MIN_SUBSAMPLE_PROBABILITY", 1.0)
    model.detect_languages([encoded])
    assert len(to_storage.call_args.args[0][0]) == len(encoded.final_layer.states)


def test_gpu_code_path_transcribes_on_cpu(monkeypatch):
    load_calls, load = [], ctranslate2.models.Whisper

    def load_on_cpu(path, device, **options):
        load_calls.append((device, options["compute_type"]))
        return load(path, "cpu", compute_type="int8", intra_threads=1)

    monkeypatch.setattr(ctranslate2.models, "Whisper", load_on_cpu)
    monkeypatch.setattr(recognizer.ctranslate2, "get_supported_compute_types", lambda *_: {"float16"})
    monkeypatch.setattr(recognizer, "load_embedding_extractor", lambda: None)
    monkeypatch.setattr("engine.speech.concurrency.get_free_megabytes", lambda _: 6000)
    monkeypatch.setattr("engine.speech.concurrency.count_model_cores", lambda: 8)
    audio, expected_text = extract_turns(1, 2)
    [segment] = transcribe_audio(audio, "tiny", "cuda")
    assert compute_word_error_rate(expected_text, segment.text) < 0.15
    assert load_calls == [("cuda", "float16")] * 2


@pytest.fixture
def tiny_directory(tmp_path, monkeypatch):
    """The installed model's directory, with the model store redirected to an empty one."""
    directory = whisper.get_model_directory("tiny")
    monkeypatch.setenv("THERAPY_TUI_MODELS", str(tmp_path))
    return directory


def test_faster_whisper_directory_is_converted_on_first_use(tiny_directory, tmp_path):
    custom_directory = shutil.copytree(
        tiny_directory, tmp_path / "own", ignore=shutil.ignore_patterns("stage*", "layout*", "voice", "dec*")
    )
    audio, expected_text = extract_turns(2)
    assert compute_word_error_rate(expected_text, transcribe_audio(audio, custom_directory)[0].text) < 0.15
    with (custom_directory / "model.bin").open("r+b") as file:
        file.truncate(1_000_000)
    with pytest.raises(ModelError, match="not a complete Whisper model"):
        whisper.get_model_directory(str(custom_directory))


def test_missing_model_fails_before_audio_is_read(tiny_directory):
    with pytest.raises(ModelError, match="models download --asr base"):
        transcribe_audio(None, "base")
    with pytest.raises(ModelError, match="not a Whisper model"):
        whisper.get_model_directory("huge")


def test_installed_embedding_model_provides_voice_features(tiny_directory, tmp_path):
    banks, voice = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("banks", "voice")
    )
    node = helper.make_node("ReduceMax", ["banks"], ["voice"], axes=[1], keepdims=0)
    graph = helper.make_graph([node], "peaks", [banks], [voice])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, tmp_path / CUSTOM_MODEL_FILENAME)
    [segment] = transcribe_audio(extract_turns(2)[0], tiny_directory)
    assert segment.voice_model.startswith("embedding@")
    assert {len(phrase.voice_features) for phrase in segment.phrases} == {80 * 2}
    (tmp_path / CUSTOM_MODEL_FILENAME).write_bytes(b"something else")
    with pytest.raises(UserError, match="not a speaker-embedding model"):
        transcribe_audio(extract_turns(2)[0], tiny_directory)


def test_filter_banks_match_kaldi():
    from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

    audio = np.random.default_rng(0).normal(0, 0.1, 4000).astype(np.float32)
    filters = mel_filter_bank(257, 80, 20, 8000, 16000, mel_scale="kaldi", triangularize_in_mel_space=True)
    kaldi = {"center": False, "preemphasis": 0.97, "remove_dc_offset": True, "log_mel": "log"}
    window = window_function(400, "povey", periodic=False)
    expected = spectrogram(audio * 32768, window, 400, 160, 512, 2.0, mel_filters=filters, **kaldi)
    assert np.allclose(compute_filter_banks(audio), expected.T, atol=0.01)

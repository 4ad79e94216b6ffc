"""Converts a Whisper model once into the optimized CPU and GPU formats."""

import re
import shutil
import struct
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.errors import ModelError
from models.onnx_session import create_cpu_session
from models.whisper import layout, weights
from models.whisper.graph import EncoderGraphBuilder
from models.whisper.weights import Weights, dequantize

AUXILIARY_FILES = ("config.json", "vocabulary.*", "tokenizer.json", "preprocessor_config.json")
LAYER_PATTERN = re.compile(r"(encoder|decoder)/layer_(\d+)/")


def convert(source: Path, target: Path) -> None:
    try:
        if (source / "model.bin").is_file():
            _copy_files(source, target, "model.bin", *AUXILIARY_FILES)
        else:
            _convert_from_transformers(source, target)
        _write_derived_models(target)
    except (KeyError, IndexError, TypeError, ValueError, struct.error) as error:
        raise ModelError(
            "{source} is not a complete Whisper model ({error_type}). Download it again.",
            source=source,
            error_type=type(error).__name__,
        ) from None


def _convert_from_transformers(source: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    if not any(source.glob("*.safetensors")):
        raise ModelError(
            "{source} has no .safetensors weights. Other formats can run code, and are not read.",
            source=source,
        )
    copied_files = ["tokenizer.json", "preprocessor_config.json"]
    converter = TransformersConverter(str(source), copy_files=copied_files, load_as_float16=True)
    converter.convert(str(target), quantization="float16", force=True)


def _write_derived_models(directory: Path) -> None:
    all_weights = weights.read_weights(directory / "model.bin")
    encoder_depth, decoder_depth = (
        len(
            {
                layer_match[2]
                for name in all_weights
                if (layer_match := LAYER_PATTERN.match(name)) and layer_match[1] == component
            }
        )
        for component in ("encoder", "decoder")
    )
    model_layout = layout.select_layout(encoder_depth, decoder_depth)
    for stage_index, (first, last) in enumerate(
        pairwise([0, *(stage.end_layer for stage in model_layout.stages)])
    ):
        graph = EncoderGraphBuilder(all_weights)
        states = "input" if first else graph.add_stem("input")
        for index in range(first, last):
            states = graph.add_layer(states, index, is_merged=first > 0)
        graph.save(
            directory / f"stage-{stage_index}.onnx",
            graph.add_layer_norm(states) if last == encoder_depth else states,
        )
    _save_model(
        directory,
        "decoder",
        _quantize_weights(_truncate_layers(all_weights, encoder=1, decoder=decoder_depth)),
    )  # CTranslate2 cannot load a model with no encoder layer
    _save_model(directory, "voice", _extract_voice_encoder(all_weights, model_layout.stages[0].end_layer))
    np.save(
        directory / layout.POSITIONS_FILE,
        compute_position_baseline(directory, all_weights["encoder/conv1/weight"].shape[1]),
    )
    (directory / layout.LAYOUT_FILE).write_bytes(msgspec.json.encode(model_layout))


def compute_position_baseline(directory: Path, mel_band_count: int) -> NDArray[np.float16]:
    """Return the voice layer's output for a constant speech-like spectrum: it depends only on position."""
    constant_mel = np.linspace(0.25, -0.35, mel_band_count, dtype=np.float32)[None, :, None].repeat(3000, 2)
    stage = create_cpu_session(directory / "stage-0.onnx", memory_pattern=True)
    [states] = stage.run(None, {"input": constant_mel})
    centered = states[0] - states[0].mean(1, keepdims=True)
    return np.asarray(centered / centered.std(1, keepdims=True), np.float16)


def _truncate_layers(all_weights: Weights, **depths: int) -> Weights:
    return {
        name: array
        for name, array in all_weights.items()
        if not (layer_match := LAYER_PATTERN.match(name)) or int(layer_match[2]) < depths[layer_match[1]]
    }


def _extract_voice_encoder(all_weights: Weights, encoder_depth: int) -> Weights:
    """Keep `encoder_depth` layers: CTranslate2 exposes no inner layer. The decoder is never run."""
    model_weights = _truncate_layers(all_weights, encoder=encoder_depth, decoder=1)
    gamma = model_weights["encoder/layer_norm/gamma"]
    model_weights |= {
        "encoder/layer_norm/gamma": np.ones_like(gamma),
        "encoder/layer_norm/beta": np.zeros_like(gamma),
    }
    return {
        name: array[:8] if name.startswith(("decoder/embeddings/", "decoder/projection/")) else array
        for name, array in model_weights.items()
    }


def _quantize_weights(model_weights: Weights) -> Weights:
    """Quantize the weights to int8, which CTranslate2 would otherwise do on every load."""
    converted: dict[int, Weights] = {}
    result: Weights = {}
    for name, array in model_weights.items():
        if id(array) not in converted:
            converted[id(array)] = {"": array.astype(np.float32) if array.dtype.kind == "f" else array}
            if name.endswith("/weight") and array.ndim == 2 and array.dtype.kind == "f":
                values = dequantize(model_weights, name)
                scale = 127 / np.maximum(np.abs(values).max(1), 1e-12)
                converted[id(array)] = {"": np.rint(values * scale[:, None]).astype(np.int8), "_scale": scale}
        result |= {name + suffix: value for suffix, value in converted[id(array)].items()}
    return result


def _save_model(directory: Path, name: str, model_weights: Weights) -> None:
    (directory / name).mkdir()
    weights.write_weights(directory / name / "model.bin", model_weights)
    _copy_files(directory, directory / name, *AUXILIARY_FILES)


def _copy_files(source: Path, target: Path, *patterns: str) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for file in (file for pattern in patterns for file in source.glob(pattern)):
        shutil.copyfile(file, target / file.name)

"""python -m benchmarks.speech.speakers AUDIO_DIRECTORY CACHE_DIRECTORY [--embedding-model FILE]

Scores diarization on recordings, and on mixtures of their turns. Each recording is transcribed once, with
no speaker-embedding model in the store; `--embedding-model` then replaces the phrases' voice features.
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, groupby, permutations, zip_longest
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.optimize import linear_sum_assignment

from audit.hardening import harden_process
from benchmarks.speech.scoring import Reference, align_words, list_recordings
from engine.audio import SAMPLE_RATE
from engine.audio.decode import AudioFile
from engine.core.options import AnalysisOptions
from engine.diarization.assignment import assign_speakers
from engine.diarization.features import PredictPatientProbabilities
from engine.pipeline.stages import Pipeline
from engine.speech.segment import Phrase, TranscribedSegment
from engine.speech.speaker_embedding import SpeakerEmbeddingExtractor

WHISPER_SIZES = {"read-pairs": "small", "meeting": "small", "emotional-pairs": "small", "interviews": "base"}
TURN_PAUSE_SECONDS = 0.5
MINOR_SPEAKER_SECONDS = 6.0


class LabeledPhrase(msgspec.Struct):
    phrase: Phrase
    voice_model: str
    word_counts: dict[str, int]  # by reference speaker


Conversation = list[LabeledPhrase]
Turn = list[LabeledPhrase]


def transcribe_recording(pipeline: Pipeline, path: Path, cache_directory: Path) -> Conversation:
    reference, segments_path = Reference.load_for_recording(path), cache_directory / f"{path.stem}.segments"
    if not segments_path.exists():
        options = AnalysisOptions(asr=WHISPER_SIZES[path.parent.name], language=reference.language)
        transcribed = pipeline.transcriber.transcribe(AudioFile(path).iter_blocks(), options)
        segments_path.write_bytes(msgspec.msgpack.encode(list(transcribed)))
    segments = msgspec.msgpack.decode(segments_path.read_bytes(), type=list[TranscribedSegment])
    phrases = [LabeledPhrase(phrase, s.voice_model, {}) for s in segments for phrase in s.phrases]
    for speaker, labeled in align_words(reference, [(labeled.phrase.text, labeled) for labeled in phrases])[
        2
    ]:
        name = f"{path.stem} {speaker}"
        labeled.word_counts[name] = labeled.word_counts.get(name, 0) + 1
    return phrases


def embed_phrases(phrases: Conversation, path: Path, extractor: SpeakerEmbeddingExtractor) -> Conversation:
    audio = np.concatenate(list(AudioFile(path).iter_blocks()), axis=1).mean(0, np.float32) / 32768

    def embed_phrase(labeled: LabeledPhrase) -> LabeledPhrase:
        start, end = (round(time * SAMPLE_RATE) for time in (labeled.phrase.start, labeled.phrase.end))
        features = extractor.embed_waveform(audio[start:end]).astype(np.float16).tobytes()
        return LabeledPhrase(
            replace(labeled.phrase, voice_features=features), extractor.name, labeled.word_counts
        )

    return list(map(embed_phrase, phrases))


def load_recordings(
    pipeline: Pipeline, audio_directory: Path, cache_directory: Path, model_path: Path | None
) -> dict[str, list[Conversation]]:
    extractor = SpeakerEmbeddingExtractor(model_path) if model_path else None
    recordings = defaultdict(list)
    for set_name in WHISPER_SIZES:
        for path in list_recordings(audio_directory / set_name):
            cache_path = cache_directory / f"{path.stem}.{extractor.name if extractor else 'whisper'}"
            if not cache_path.exists():
                phrases = transcribe_recording(pipeline, path, cache_directory)
                cache_path.write_bytes(
                    msgspec.msgpack.encode(embed_phrases(phrases, path, extractor) if extractor else phrases)
                )
            recordings[set_name].append(msgspec.msgpack.decode(cache_path.read_bytes(), type=Conversation))
    return recordings


def split_turns(conversations: Sequence[Conversation]) -> list[list[Turn]]:
    """Return each speaker's turns, without the phrases that have no reference speaker or several."""
    turns = defaultdict(list)
    for speakers, turn in groupby(chain(*conversations), lambda labeled: list(labeled.word_counts)):
        if len(speakers) == 1:
            turns[speakers[0]].append(list(turn))
    return list(turns.values())


def join_turns(turns: Sequence[Turn]) -> Conversation:
    joined: Conversation = []
    for turn in turns:
        offset = (joined[-1].phrase.end if joined else 0) + TURN_PAUSE_SECONDS - turn[0].phrase.start
        for labeled in turn:
            words = tuple(
                replace(w, start=w.start + offset, end=w.end + offset) for w in labeled.phrase.words
            )
            joined.append(replace(labeled, phrase=replace(labeled.phrase, words=words)))
    return joined


def interleave_speakers(speakers: Sequence[list[Turn]]) -> Conversation:
    return join_turns([turn for turns in zip_longest(*speakers) for turn in turns if turn])


def insert_minor_speaker(turns: list[Turn], minor_turns: list[Turn]) -> Conversation:
    def measure_excess(turn: Turn) -> float:
        return abs(turn[-1].phrase.end - turn[0].phrase.start - MINOR_SPEAKER_SECONDS)

    return join_turns(
        [*turns[: len(turns) // 2], min(minor_turns, key=measure_excess), *turns[len(turns) // 2 :]]
    )


def generate_cases(recordings: dict[str, list[Conversation]]) -> Iterator[tuple[str, list[Conversation]]]:
    yield from recordings.items()
    for set_name in ("read-pairs", "emotional-pairs", "interviews"):
        speakers = split_turns(recordings[set_name])
        yield f"{set_name}: one voice", [join_turns(turns) for turns in speakers]
        # An actor may appear in several interviews, so their voices are not mixed across recordings.
        pools = [split_turns([r]) for r in recordings[set_name]] if set_name == "interviews" else [speakers]
        pairs = [pair for pool in pools for pair in permutations(pool, 2)]
        yield f"{set_name}: one dominant voice", [insert_minor_speaker(*pair) for pair in pairs]
        for count in range(2, 7) if set_name != "interviews" else ():
            groups = list(combinations(speakers, count))
            sample = random.Random(0).sample(groups, min(15, len(groups)))
            yield f"{set_name}: {count} voices", [interleave_speakers(group) for group in sample]


def score_conversation(
    conversation: Conversation, predict_patient_probabilities: PredictPatientProbabilities
) -> Counter[str]:
    segment = TranscribedSegment(
        end=conversation[-1].phrase.end,
        phrases=tuple(labeled.phrase for labeled in conversation),
        voice_model=conversation[0].voice_model,
    )
    utterances = assign_speakers([segment], predict_patient_probabilities, None).utterances
    word_utterances = iter([utterance for utterance in utterances for _ in utterance.words])
    rows = [  # reference speaker, word count, utterance
        (speaker, count, utterance)
        for labeled in conversation
        for utterance in [next(word_utterances) for _ in labeled.phrase.words][:1]
        for speaker, count in labeled.word_counts.items()
    ]
    expected, actual = sorted({row[0] for row in rows}), sorted({u.speaker or "" for u in utterances})
    overlaps = np.zeros((len(expected), len(actual)))
    for speaker, count, utterance in rows:
        overlaps[expected.index(speaker), actual.index(utterance.speaker or "")] += count
    matching = {expected[i]: actual[j] for i, j in zip(*linear_sum_assignment(-overlaps), strict=True)}
    counts = Counter(right_count=int(len(expected) == len(actual)))
    for speaker, count, utterance in rows:
        is_wrong, is_unsure = matching.get(speaker) != utterance.speaker, utterance.is_role_uncertain
        counts.update(
            words=count,
            wrong=count * is_wrong,
            unsure=count * is_unsure,
            missed=count * (is_wrong > is_unsure),
        )
    return counts


def cache_role_model(pipeline: Pipeline, cache_path: Path) -> PredictPatientProbabilities:
    probabilities = json.loads(cache_path.read_text()) if cache_path.exists() else {}

    def predict_patient_probabilities(texts: list[str]) -> list[float]:
        if missing := [text for text in texts if text not in probabilities]:
            predicted = pipeline.text_models.roles.predict_patient_probabilities(missing)
            probabilities.update(zip(missing, map(float, predicted), strict=True))
            cache_path.write_text(json.dumps(probabilities))
        return [probabilities[text] for text in texts]

    return predict_patient_probabilities


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio_directory", type=Path)
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("--embedding-model", type=Path)
    arguments = parser.parse_args()
    harden_process()
    arguments.cache_directory.mkdir(parents=True, exist_ok=True)
    pipeline = Pipeline("cpu")
    recordings = load_recordings(
        pipeline, arguments.audio_directory, arguments.cache_directory, arguments.embedding_model
    )
    role_model = cache_role_model(pipeline, arguments.cache_directory / "roles.json")
    print("| Case | Right count | Wrong speaker | Worst case | Marked unsure | Wrong and not marked |")
    print("|---|---|---|---|---|---|")
    for name, conversations in generate_cases(recordings):
        scores = [score_conversation(conversation, role_model) for conversation in conversations]
        total = sum(scores, Counter[str]())
        wrong, unsure, missed = (total[key] / total["words"] for key in ("wrong", "unsure", "missed"))
        worst = max(score["wrong"] / score["words"] for score in scores)
        print(
            f"| {name} | {total['right_count']} of {len(scores)} | {wrong:.1%} | {worst:.1%} | {unsure:.0%} "
            f"| {missed:.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

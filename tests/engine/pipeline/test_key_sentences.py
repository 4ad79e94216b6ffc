from engine.core.session import KeySentence, Session, Utterance
from engine.pipeline.key_sentences import annotate_key_sentences
from models.salience.selector import SentenceScore
from models.text.sentences import MAX_SENTENCE_WORDS, iter_sentence_spans

TEXT = "I sleep badly. I drink a lot. Nice weather."


class StubSelector:
    def __init__(self, *importances):
        self.importances = importances

    def score(self, sentences):
        pairs = zip(sentences, self.importances, strict=True)
        return [SentenceScore(importance, {"complaint": 0.7, "goal": 0.3}) for _, importance in pairs]


def annotate_utterance(utterance, *importances):
    session = annotate_key_sentences(Session(utterances=(utterance,)), StubSelector(*importances))
    return session.utterances[0].key_sentences


def test_unimportant_sentences_are_omitted():
    expected = (KeySentence(0, 14, "complaint", 0.4, 0.7), KeySentence(15, 29, "complaint", 0.2, 0.7))
    assert annotate_utterance(Utterance(TEXT), 0.4, 0.2, 0.001) == expected


def test_reviewed_sentences_survive_reanalysis_and_open_ones_are_replaced():
    rejected = KeySentence(0, 14, "goal", 0.2, review="rejected")
    utterance = Utterance(TEXT, key_sentences=(rejected, KeySentence(30, 43, "goal", 0.9)))
    assert annotate_utterance(utterance, 1, 0.5, 0) == (rejected, KeySentence(15, 29, "complaint", 0.5, 0.7))


def test_doubtful_and_blank_utterances_are_not_scored():
    assert annotate_utterance(Utterance(TEXT, doubtful=True)) == annotate_utterance(Utterance(" ")) == ()


def test_unpunctuated_text_is_split_without_losing_words():
    text = "word " * 5000
    word_counts = [len(text[start:end].split()) for start, end in iter_sentence_spans(text, "en")]
    assert sum(word_counts) == 5000
    assert max(word_counts) <= MAX_SENTENCE_WORDS

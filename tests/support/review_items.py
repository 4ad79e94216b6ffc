"""A session with one or more review items of each kind."""

from msgspec.structs import replace

from engine.core.session import KeySentence, Measure, Medication, RiskMention
from tests.support.sample_sessions import build_session, build_utterance


def add_risk_mention(utterance, finding_id, topic, status):
    mention = RiskMention(0, len(utterance.text), finding_id, topic, status, 0.87)
    return replace(utterance, risk_mentions=(mention,))


def add_key_sentence(utterance):
    return replace(utterance, key_sentences=(KeySentence(0, len(utterance.text), "complaint", 0.9),))


def set_concept(utterance, concept):
    return replace(utterance, entities=tuple(replace(e, concept=concept) for e in utterance.entities))


def build_item_session():
    return build_session(
        set_concept(build_utterance("T", "How is your {sleep|Symptom}?", 1), "insomnia"),
        add_key_sentence(
            set_concept(build_utterance("P", "I {can't sleep|Symptom} most nights.", 3), "insomnia")
        ),
        build_utterance(
            "P",
            "I take sertralean, 50 mg.",
            6,
            medications=(Medication(7, 17, "sertralean", "50 mg", "sertraline", uncertain=True),),
        ),
        build_utterance(
            "T", "Your PHQ-9 is 15.", 9, measures=(Measure(14, 16, "PHQ-9", 15, uncertain=True),)
        ),
        add_risk_mention(
            build_utterance("T", "Any thoughts of ending your life?", 11), 0, "suicide", "disclosed"
        ),
        add_risk_mention(
            build_utterance("P", "Yes. I've been saving up [b]tablets.", 14), 0, "suicide", "disclosed"
        ),
        set_concept(build_utterance("P", "The {insomnia|Symptom} is worse.", 18), "insomnia"),
        add_risk_mention(build_utterance("P", "I have never cut myself.", 21), 1, "self_harm", "denied"),
        build_utterance("T", "I see. Do you feel safe at home?", 24),
        build_utterance("P", "I hide my {mum|Person}'s {tablets|Coping_Mechanism} from him.", 28),
    )

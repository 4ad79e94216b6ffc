"""A codebook and a session to code."""

from engine.coding.state import CodingState
from engine.review.state import ReviewState
from engine.services.codes import import_codebook, load_codebook
from tests.support.sample_sessions import build_session, build_utterance, store_session

CODEBOOK_CSV = """scheme,code,unit,role,key,definition
Technique,Exploration,utterance,therapist,e,"Asks for more, openly"
Technique,Advice,utterance,therapist,a,Suggests an action
Rupture,Withdrawal,span,patient,w,Moves away from the work
Rupture,Confrontation,span,patient,,Moves against the therapist
"""


def build_coding_session():
    return build_session(
        build_utterance("T", "What happened on the way to work?", behaviour="question"),
        build_utterance("P", "Anna Berg is not the topic. I would rather not say."),
        build_utterance("T", "Try to breathe slowly next time.", behaviour="other"),
        build_utterance("P", "That never helps me at all, and you know it."),
        build_utterance("T", "Tell me more about that feeling.", behaviour="question"),
        build_utterance("T", "Write it down every single evening.", behaviour="other"),
    )


def store_coding_session(vault, directory):
    (directory / "codebook.csv").write_text(CODEBOOK_CSV)
    import_codebook(vault, directory / "codebook.csv")
    return store_session(vault, build_coding_session())


def open_coding(vault, session_id, rater):
    state = CodingState(ReviewState(vault, session_id), load_codebook(vault), rater)
    state.move_to_start()
    return state


def apply_code(state, index, name, offset=0):
    state.cursor.move_to(index, offset)
    state.apply_code(*next(pair for pair in state.list_codes() if pair[1].name == name))

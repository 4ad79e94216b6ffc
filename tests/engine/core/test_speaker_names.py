import pytest

from engine.core.session import Utterance
from engine.core.speaker_names import format_speaker_name


@pytest.mark.parametrize(
    ("speakers", "expected_names"),
    [
        ([("therapist", "A"), ("patient", "B"), ("other", "C")], ["Therapist", "Client", "Other"]),
        ([("therapist", "A"), ("patient", "B"), ("patient", "C")], ["Therapist", "Client B", "Client C"]),
        ([("therapist", "Eva"), ("patient", "Anna"), ("other", "Tom")], ["Therapist", "Client", "Tom"]),
        ([("patient", "Anna"), ("patient", "C"), ("patient", None)], ["Anna", "Client C", "Client"]),
        ([("patient", "B"), ("patient", None), (None, "C")], ["Client", "Client", "C"]),
    ],
)
def test_name_is_shown_only_where_the_role_is_ambiguous(speakers, expected_names):
    utterances = [Utterance("Yes.", role=role, speaker=speaker) for role, speaker in speakers]
    assert [format_speaker_name(utterance, speakers) for utterance in utterances] == expected_names

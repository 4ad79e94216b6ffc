"""Display strings for labels, timestamps and signals, shared by screens and reports."""

from engine.core.session import AssertionStatus, EntityLabel, ReviewStatus, Role
from localization import N_, NP_

LABEL_NAMES: dict[EntityLabel, str] = {
    "Symptom": N_("Symptom"),
    "Trigger": N_("Trigger"),
    "Emotion": N_("Emotion"),
    "Person": N_("Person"),
    "Coping_Mechanism": N_("Coping"),
    "Life_Event": N_("Life event"),
    "Behavior": N_("Behaviour"),
}
ROLE_NAMES: dict[Role | None, str] = {
    "therapist": N_("Therapist"),
    "patient": N_("Client"),
    "other": NP_("speaker", "Other"),
    None: N_("Unknown"),
}
# Subtitles, f4 text and QDA codes are read by programs, so their speakers are the same in every language.
DATA_ROLE_NAMES: dict[Role | None, str] = {
    "therapist": "Therapist",
    "patient": "Patient",
    "other": "Other",
    None: "Unknown",
}
STATUS_NAMES: dict[AssertionStatus, str] = {
    "present": N_("present"),
    "denied": N_("denied"),
    "other": N_("of someone else"),
}
RISK_REVIEW_NAMES: dict[ReviewStatus, str] = {
    "open": N_("unread"),
    "accepted": N_("confirmed"),
    "rejected": N_("dismissed"),
}

# A signal reports similarity to posts on a topic, never a diagnosis. The class Normal has no topic.
SIGNAL_TOPICS = {
    "Suicidal": N_("suicide"),
    "Directed Aggression": N_("aggression"),
    "Depression": N_("depression"),
    "Anxiety": N_("anxiety"),
    "Stress": N_("stress"),
    "Bipolar": N_("bipolar disorder"),
    "Personality Disorder": N_("personality disorder"),
}
PRIORITY_SIGNAL_LABELS = ("Suicidal", "Directed Aggression")


def describe_signal_label(label: str) -> str:
    return N_("wording relates to the topic “{topic}”", topic=SIGNAL_TOPICS[label])


def format_timestamp(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute:02}:{second:02}"


def format_position(index: int, seconds: float | None) -> str:
    """Return the timestamp, or the 1-based turn number if `seconds` is None."""
    return f"#{index + 1}" if seconds is None else format_timestamp(seconds)

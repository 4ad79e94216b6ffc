"""The kinds of session and their display names."""

from engine.core.session import SessionKind
from localization import N_

SESSION_KINDS: tuple[SessionKind, ...] = ("session", "unrecorded")  # those that count as a therapy session
SESSION_KIND_NAMES: dict[SessionKind, str] = {
    "session": N_("Session"),
    "unrecorded": N_("Not recorded"),
    "phone_call": N_("Phone call"),
    "no_show": N_("No-show"),
    "dictation": N_("Dictation"),
    "other_contact": N_("Other contact"),
    "questionnaire": N_("Scores"),
}

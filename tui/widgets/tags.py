"""Colors and tags of entities. A tag's text repeats all that its color encodes."""

from engine.core.formatting import LABEL_NAMES
from engine.core.session import AssertionStatus, Entity, EntityLabel, ReviewStatus, Role
from localization import N_, NP_, _

LABEL_COLORS: dict[EntityLabel, tuple[str, str]] = {  # (dark theme, light theme)
    "Symptom": ("#f5979b", "#b02f35"),
    "Trigger": ("#f0b879", "#9a5310"),
    "Emotion": ("#d2a8f5", "#7b3fb0"),
    "Person": ("#8fb3f0", "#2f5aa8"),
    "Coping_Mechanism": ("#93cf8e", "#2c7031"),
    "Life_Event": ("#72d0e0", "#0b6a7d"),
    "Behavior": ("#d6d483", "#666410"),
}
SHORT_LABEL_NAMES: dict[EntityLabel, str] = LABEL_NAMES | {"Life_Event": NP_("short", "Life event")}
ROLE_STYLES: dict[Role | None, str] = {
    "therapist": "$secondary",
    "patient": "$primary",
    "other": "$accent",
    None: "$muted",
}
REVIEW_SYMBOLS: dict[ReviewStatus, str] = {"open": "?", "accepted": "✓", "rejected": "✗"}
TAG_REVIEW_NAMES: dict[ReviewStatus, str] = {
    "open": N_("open"),
    "accepted": N_("accepted"),
    "rejected": N_("rejected"),
}
_STATUS_TEMPLATES: dict[AssertionStatus, str] = {
    "denied": N_("denied {label}"),
    "other": N_("other’s {label}"),
}


def get_label_color(label: EntityLabel, dark: bool) -> str:
    return LABEL_COLORS[label][not dark]


def format_tag(entity: Entity) -> str:
    label = _(LABEL_NAMES[entity.label])
    if entity.status in _STATUS_TEMPLATES:
        label = _(_STATUS_TEMPLATES[entity.status], label=label)
    elif entity.past:
        label = _("past {label}", label=label)
    return f" ‹{label} {REVIEW_SYMBOLS[entity.review]}›"

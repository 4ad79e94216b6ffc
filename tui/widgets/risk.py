"""Display strings of risk findings. The model's confidence is never shown."""

from engine.core.formatting import RISK_REVIEW_NAMES
from engine.core.session import RiskMention, RiskStatus, RiskTopic
from localization import N_, NP_, _

RISK_TOPIC_NAMES: dict[RiskTopic, str] = {
    "suicide": N_("Suicide"),
    "self_harm": N_("Self-harm"),
    "harm_to_others": N_("Harm to others"),
    "abuse": N_("Abuse"),
}
RISK_STATUS_NAMES: dict[RiskStatus, str] = {
    "disclosed": NP_("risk status", "disclosed"),
    "denied": NP_("risk status", "denied"),
    "unclear": NP_("risk status", "unclear"),
}


def format_risk_mention(mention: RiskMention) -> str:
    topic, status = _(RISK_TOPIC_NAMES[mention.topic]), _(RISK_STATUS_NAMES[mention.status])
    return f"{topic} · {status} · {_(RISK_REVIEW_NAMES[mention.review])}"

"""Session JSON output: the fields of a `Session`, plus the top-level lists derived from its utterances."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from engine.core.risk import WrittenFinding, list_risk_findings
from engine.core.session import Session


def build_session_record(session: Session, written_findings: Sequence[WrittenFinding] = ()) -> dict[str, Any]:
    """Return the fields for `msgspec.json.encode`. The lists omit rejected medications and measures."""
    written_risk = [{"topic": f.topic, "status": f.status, "comment": f.comment} for f in written_findings]
    return asdict(session) | {
        "warnings": list(map(str, session.warnings)),
        "risk": [
            {
                "topic": finding.topic,
                "status": finding.status,
                "utterances": finding.utterances,
                "confidence": finding.confidence,
                "review": finding.review,
            }
            for finding in list_risk_findings(session.utterances)
        ],
        "medications": [
            {
                "utterance": index,
                "start": medication.start,
                "end": medication.end,
                "text": utterance.text[medication.start : medication.end],
                "name": medication.name,
                "dose": medication.dose,
            }
            for index, utterance in enumerate(session.utterances)
            for medication in utterance.medications
            if medication.review != "rejected"
        ],
        "measures": [
            {"utterance": index, "instrument": measure.instrument, "score": measure.score}
            for index, utterance in enumerate(session.utterances)
            for measure in utterance.measures
            if measure.review != "rejected"
        ],
        **({"written_risk": written_risk} if written_risk else {}),
    }

"""python -m benchmarks.risk: scores the risk model on rows that neither trained nor tuned it."""

import msgspec

from models.inference import TextModels
from models.risk.metrics import compute_finding_metrics
from models.risk.rows import RiskExcerpt
from scripts.training_data.clinical import read_risk_exchanges


def main() -> None:
    detector = TextModels("cpu", 1).risk
    rows = msgspec.convert(list(read_risk_exchanges("risk-eval.tsv")), list[RiskExcerpt])
    for language in ("en", "de"):
        exchanges = [row for row in rows if row.lang == language and not row.background]
        sessions = [row for row in rows if row.lang == language and row.background]
        exchange_findings, session_findings = (
            [detector.detect([turn.to_segment() for turn in row.turns]) for row in group]
            for group in (exchanges, sessions)
        )
        for name, value in compute_finding_metrics(exchanges, exchange_findings).items():
            print(f"{language} {name}: {value:.3f}")
        surfaced_count = sum(f.status != "denied" for findings in session_findings for f in findings)
        word_count = sum(len(turn.text.split()) for row in sessions for turn in row.turns)
        print(f"{language} findings surfaced in {word_count} words without a risk topic: {surfaced_count}")


if __name__ == "__main__":
    main()

"""python -m scripts.training_data CORPORA OUT [TASK...]; docs/models.md lists the corpora."""

import argparse
import json
from pathlib import Path

from scripts.training_data.clinical import build_risk_screen_splits, build_risk_splits
from scripts.training_data.conditions import build_condition_splits
from scripts.training_data.facts import build_fact_splits
from scripts.training_data.roles import build_role_splits, build_talk_type_splits
from scripts.training_data.salience import build_salience_splits
from scripts.training_data.spans import build_entity_splits, build_name_splits


def main() -> None:
    tasks = {
        "entities": build_entity_splits,
        "names": build_name_splits,
        "roles": build_role_splits,
        "talk-type": build_talk_type_splits,
        "conditions": build_condition_splits,
        "risk-screen": build_risk_screen_splits,
        "risk": build_risk_splits,
        "salience": build_salience_splits,
        "facts": build_fact_splits,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("tasks", nargs="*", default=list(tasks))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for task in arguments.tasks:
        for split, rows in tasks[task](arguments.corpora).items():
            lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            (arguments.out / f"{task}-{split}.jsonl").write_text(lines, "utf-8")
            print(task, split, len(rows))


if __name__ == "__main__":
    main()

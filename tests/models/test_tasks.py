import subprocess
import sys

from models.tasks import TASK_SPECS
from models.text.weights import TASKS, load_built_in_weights


def test_task_spec_labels_match_built_in_weights():
    assert {task: spec.labels for task, spec in TASK_SPECS.items()} == {
        task: load_built_in_weights(task).metadata.labels for task in TASKS
    }


def test_inference_modules_import_no_training_library():
    code = "import sys, models.inference, models.training.config; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"torch", "transformers", "sklearn"}.isdisjoint(modules)

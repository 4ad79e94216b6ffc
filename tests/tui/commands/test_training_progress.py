from engine.finetuning import TrainingProgress
from tui.commands.training import report_training_progress


def test_only_persistent_progress_is_printed_as_a_line(capsys):
    with report_training_progress() as on_progress:
        on_progress(TrainingProgress("transient: with a colon", 0.1))
        on_progress(TrainingProgress("persistent without one", 0.2, is_persistent=True))
    assert capsys.readouterr().err == "persistent without one\n"
